"""What a suite declares: its config keys and its grid at each scale."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...config.fields import Strict
from ...config.row import Row
from ...datasets.models.collect import Traces
from ...worker.records.types import Shape

Axes = dict[str, list[Any]]

EVERY_SCALE = ("smoke", "quick", "paper")
BATCH = ["b", "bs", "batch_size", "batchsize", "batch_count", "batches"]
STEPS = ("forward", "decode", "train")
WIDE = ("fp16", "bf16", "tf32", "fp32", "fp64")  # the 8-bit types are for matrix products alone
WITHOUT_TF32 = ("fp16", "bf16", "fp32", "fp64")  # TF32 only changes dense products


class Point(NamedTuple):
    """A case before precision and variant are chosen."""

    op: str  # the operator's name
    shape: Shape
    label: str
    implementation: str = "dense"
    tunable: bool = True
    precisions: tuple[str, ...] | None = None  # if fewer than its suite's
    borrowed_from: str = ""  # the suite that it stands for
    source: str = ""  # the config's entry for the user's file, model or program behind it
    private: Shape | None = None  # identifies it too, but is not for journals
    sensed: bool = False  # its energy is measured too, if there is a sensor


class Context(NamedTuple):
    """What a grid may depend on besides the config."""

    platform: str
    backend: str
    scale: str
    matrices: Mapping[str, list[Shape]]  # by the config's entry
    layers: Mapping[str, list[Shape]]  # by model
    traces: Traces | None = None  # the models' steps in this platform's precisions


class Section(Strict):
    """A suite's config keys. Each list is an axis of the grid; None leaves it to the scale."""

    def given(self) -> Axes:
        return {name: value for name, value in self if isinstance(value, list)}


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    section: type[Section]
    scales: Mapping[str, Axes]
    # Called with a context and one value of each axis.
    points: Callable[..., Iterable[Point]]
    size: Callable[[Shape], float] | None = None  # of a case. A suite with one gets a figure
    metric: str = "tflops"  # the column that gives its speed
    in_study: bool = False  # the study measured it too
    # What replaces a scale's axes on an accelerator. `rungs` names the axis that a device climbs
    # only as far as it needs to be filled.
    accelerated: Mapping[str, Axes] = field(default_factory=dict)
    rungs: str = ""
    computes: bool = True  # else its cases need no precision or variant of the device's
    summed: bool = False  # its cases add up to a total, so none is thinned out or tuned
    metered: bool = False  # its cases' energy is measured too
    order: int = 100
    default_at: tuple[str, ...] = ("quick",)  # the scales that run it unasked
    precisions: tuple[str, ...] = WITHOUT_TF32  # if only one, it is used whatever the config says
    from_row: Callable[[Row], Point] | None = None
    spellings: Mapping[str, list[str]] = field(default_factory=dict)  # of imported columns
    # What others are compared with: {implementation: [first choice, second choice...]}
    compared_with: Mapping[str, list[str]] = field(default_factory=dict)
    tuned_implementation: str | None = None  # if tuning may leave the implementation behind

    def axes(self, scale: str, backend: str) -> Axes:
        larger = {} if backend == "cpu" else self.accelerated.get(scale, {})
        return {**self.scales[scale], **larger}


def doubling(first: int, last: int, factor: int = 2) -> list[int]:
    return [first, *doubling(first * factor, last, factor)] if first <= last else []
