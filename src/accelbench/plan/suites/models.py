"""Whole models, as the distinct calls that their steps make."""

from typing import Annotated, Any

from pydantic import AfterValidator

from ...config.fields import DISTINCT, FILLED, NAMES, Counts, Text
from ...datasets.models import configs
from ...datasets.models.collect import point
from ...worker.records.types import Shape, Step
from . import gemm, transfer
from .attention import Steps
from .base import WIDE, Context, Point, Section, Suite

FLOPS_A_BYTE = 100  # roughly, to guess which calls take longest
SENSED_SHARE, MOST_SENSED = 0.8, 6  # an energy window takes two seconds


def _network(entry: str) -> str:
    """Llama-3-8B is the built-in llama3-8b."""

    def plain(name: str) -> str:
        return name.lower().replace("-", "").replace("_", "")

    return next((name for name in configs.built_in() if plain(name) == plain(entry)), entry)


class Models(Section):
    networks: (
        Annotated[list[Annotated[Text, AfterValidator(_network)]], FILLED, DISTINCT, NAMES] | None
    ) = None
    steps: Steps | None = None
    batches: Counts | None = None
    sequences: Counts | None = None


def _heaviest(step: Step, shapes: dict[str, Shape]) -> list[str]:
    weights = {
        name: count
        * (shapes[name]["flops"] / FLOPS_A_BYTE + shapes[name]["read"] + shapes[name]["written"])
        for name, count in step["calls"].items()
    }
    chosen: list[str] = []
    for name in sorted(weights, key=lambda name: -weights[name])[:MOST_SENSED]:
        if sum(weights[other] for other in chosen) < SENSED_SHARE * sum(weights.values()):
            chosen.append(name)
    return chosen


def _label(name: str, shape: Shape) -> str:
    from ...worker.ops.calls import tensors  # loads NumPy, which most jobs do without

    sizes = ["x".join(map(str, x["sizes"])) or "scalar" for x in tensors(shape["args"])]
    backward = ["backward"] if "backward" in shape else []
    return " ".join([shape["name"].split(".")[0], *backward, *sizes[:3], f"call={name}"])


def _roof(context: Context) -> list[Point]:
    """A large product and a large copy, for the share of the roofline."""
    size = 1 if context.backend == "cpu" else 4
    both = gemm.point(*[1024 * size] * 3), transfer.point("copy", 2**28 * size)
    return [point._replace(label=f"roof: {point.label}") for point in both]


def points(context: Context, **axes: Any) -> list[Point]:
    if not context.traces:
        return []
    found = []
    for step in context.traces["steps"].get(point(**axes), []):
        shapes, precisions = context.traces["calls"], (step["precision"],)
        heaviest = _heaviest(step, shapes)
        found += [roof._replace(precisions=precisions) for roof in _roof(context)]
        for name in step["calls"]:
            call = Point("calls.Call", shapes[name], _label(name, shapes[name]))
            found.append(call._replace(precisions=precisions, sensed=name in heaviest))
    return found


def _grid(network: str, sequence: int) -> dict[str, list[Any]]:
    steps = ["forward", "decode"]
    return {"networks": [network], "steps": steps, "batches": [1], "sequences": [sequence]}


SUITE = Suite(
    name="models",
    title="Models",
    order=10,
    section=Models,
    scales={
        "smoke": _grid("smollm2-135m", 16),
        "quick": _grid("smollm2-135m", 128),
        "paper": _grid("llama3-8b", 2048),
    },
    points=points,
    precisions=WIDE,
    summed=True,
)
