"""Element-wise functions."""

from typing import Annotated

from ...config.fields import DISTINCT, FILLED, WORDS, Counts, chosen, one_of
from .base import EVERY_SCALE, Context, Point, Row, Section, Suite, doubling

FUNCTIONS = ["square", "relu", "sigmoid"]
Function = Annotated[str, one_of("function", *FUNCTIONS)]


class Elementwise(Section):
    functions: Annotated[list[Function], FILLED, DISTINCT, WORDS] | None = None
    sizes: Counts | None = None


def point(function: str, size: int) -> Point:
    return Point("elementwise.Elementwise", {"name": function, "n": size}, f"{function} n={size}")


def points(context: Context, functions: str, sizes: int) -> list[Point]:
    return [point(functions, sizes)]


def from_row(row: Row) -> Point:
    return point(chosen("function", row.text("function"), FUNCTIONS), row.number("n"))


SUITE = Suite(
    name="elementwise",
    title="Element-wise",
    order=6,
    section=Elementwise,
    scales={
        "smoke": {"functions": FUNCTIONS, "sizes": doubling(2**10, 2**18, 16)},
        "quick": {"functions": FUNCTIONS, "sizes": doubling(2**10, 2**24, 4)},
        "paper": {"functions": FUNCTIONS, "sizes": doubling(2**10, 2**30)},
    },
    points=points,
    accelerated={
        "smoke": {"sizes": doubling(2**10, 2**26, 256)},
        "quick": {"sizes": doubling(2**10, 2**28, 4)},
    },
    rungs="sizes",
    in_study=True,
    default_at=EVERY_SCALE,
    from_row=from_row,
    spellings={"function": ["op", "operator"], "n": ["size", "elements", "numel"]},
    size=lambda shape: shape["n"],
    metric="gbs",
)
