"""Energy of one representative case from each suite."""

from typing import Annotated

from ...config.fields import DISTINCT, FILLED, WORDS, one_of
from ...datasets.matrices.study import study_matrices
from ...datasets.models.networks import NETWORKS
from . import apps, bert, conv, elementwise, gemm, spmm, stencil, transfer
from .base import EVERY_SCALE, Context, Point, Section, Suite

CASES = ["gemm", "bert", "conv", "spmm", "elementwise", "transfer", "stencil", "apps"]
Case = Annotated[str, one_of("case", *CASES)]
MATRIX = "Mycielski/mycielskian12"
ONLY_FP32 = ("transfer", "stencil", "apps")


class Energy(Section):
    cases: Annotated[list[Case], FILLED, DISTINCT, WORDS] | None = None


def points(context: Context, cases: str) -> list[Point]:
    """Large enough to fill the device, which for an accelerator takes more."""
    size = 1 if context.backend in ("cpu", "ipu") else 4
    path = "coo" if context.backend == "ipu" else "csr"
    point = {
        "gemm": gemm.point(*[1024 * size] * 3),
        "bert": bert.products(384, 12, size**2)["ffn_up"],
        "conv": conv.point(NETWORKS["resnet18"]()[1], 4 * size**2),
        "spmm": spmm.point(study_matrices()[MATRIX], path, 64 * size**2),
        "elementwise": elementwise.point("relu", 2**24 * size**2),
        "transfer": transfer.point("copy", 2**26 * size**2),
        "stencil": stencil.points(context, 1024 * size)[0],
        "apps": apps.points(context, "solve", 1024 * size)[0],
    }[cases]
    precisions = ("fp32",) if cases in ONLY_FP32 else None
    label = f"{cases}: {point.label}"
    return [point._replace(label=label, tunable=False, precisions=precisions, borrowed_from=cases)]


SUITE = Suite(
    name="energy",
    title="Energy",
    order=10,
    section=Energy,
    scales={scale: {"cases": CASES} for scale in EVERY_SCALE},
    points=points,
    accelerated={"quick": {"cases": ["gemm", "conv", "transfer"]}},  # each takes two seconds
    metered=True,
)
