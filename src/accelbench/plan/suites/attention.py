"""Fused attention: a causal pass over a sequence, one token against a cache, and training."""

from typing import Annotated, Any

from pydantic import AfterValidator

from ...config.fields import DISTINCT, FILLED, WORDS, Count, Counts, one_of, tuples
from .base import STEPS, Context, Point, Section, Suite, doubling

Steps = Annotated[list[Annotated[str, one_of("step", *STEPS)]], FILLED, DISTINCT, WORDS]
SHAPES = tuples("a shape", "heads", "key heads", "head size")


def _grouped(shape: tuple[int, int, int]) -> tuple[int, int, int]:
    if shape[0] % shape[1]:
        raise ValueError(f"{shape[0]} heads cannot share {shape[1]} key heads evenly.")
    return shape


Heads = Annotated[tuple[Count, Count, Count], AfterValidator(_grouped)]


class Attention(Section):
    shapes: Annotated[list[Heads], FILLED, DISTINCT, SHAPES] | None = None
    steps: Steps | None = None
    batches: Counts | None = None
    sequences: Counts | None = None


def points(
    context: Context, shapes: tuple[int, int, int], steps: str, batches: int, sequences: int
) -> list[Point]:
    sizes = dict(zip(("heads", "key_heads", "size"), shapes)) | {"batch": batches}
    label = " ".join([steps, f"sequence={sequences}", *(f"{k}={v}" for k, v in sizes.items())])
    decodes = steps == "decode"
    shape = {"name": steps, **sizes, "queries": 1 if decodes else sequences, "keys": sequences}
    shape |= {"causal": not decodes, "backward": steps == "train"}
    return [Point("attention.Attention", shape, label)]


def _grid(shape: tuple[int, int, int], sequences: list[int]) -> dict[str, list[Any]]:
    return {"shapes": [shape], "steps": list(STEPS), "batches": [1], "sequences": sequences}


SUITE = Suite(
    name="attention",
    title="Attention",
    order=7,
    section=Attention,
    scales={
        "smoke": _grid((4, 2, 64), [32, 64]),
        "quick": _grid((8, 2, 64), [64, 256, 512]),
        "paper": _grid((32, 8, 128), doubling(128, 16_384)),
    },
    points=points,
    accelerated={"quick": _grid((32, 8, 128), [256, 1024, 4096])},
    rungs="sequences",
    size=lambda shape: shape["keys"],
)
