"""The 5-point heat stencil."""

from ...config.fields import Counts
from .base import Context, Point, Section, Suite, doubling

STEPS = 8


class Stencil(Section):
    sizes: Counts | None = None


def points(context: Context, sizes: int) -> list[Point]:
    return [Point("grids.Heat", {"n": sizes, "steps": STEPS}, f"heat n={sizes} steps={STEPS}")]


SUITE = Suite(
    name="stencil",
    title="Heat stencil",
    order=8,
    section=Stencil,
    scales={
        "smoke": {"sizes": [64, 256]},
        "quick": {"sizes": doubling(64, 2048)},
        "paper": {"sizes": doubling(64, 8192)},
    },
    points=points,
    accelerated={"quick": {"sizes": [64, 256, 2048, 8192]}},
    rungs="sizes",
    precisions=("fp32", "fp64"),
    size=lambda shape: shape["n"],
)
