"""The 5-point heat stencil."""

from ...config.fields import Counts
from .base import Context, Plot, Point, Section, Suite, doubling

STEPS = 8


class Stencil(Section):
    sizes: Counts | None = None


def points(context: Context, sizes: int) -> list[Point]:
    return [Point("grids.Heat", {"n": sizes, "steps": STEPS}, f"heat n={sizes} steps={STEPS}")]


SUITE = Suite(
    name="stencil",
    title="Heat stencil",
    about="a heat simulation, which updates each point of a grid from its four neighbours",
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
    plots=(
        Plot(
            "stencil",
            "The 5-point heat stencil in our own torch code, at six FLOPs a point and step.",
            "Grid side",
            lambda shape: shape["n"],
        ),
    ),
)
