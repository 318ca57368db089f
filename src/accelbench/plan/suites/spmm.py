"""Sparse matrices by dense ones."""

import os
from typing import Annotated

from ...config.fields import DISTINCT, FILLED, WORDS, Counts, Names, Text, chosen, one_of
from ...datasets.matrices.selection import SELECTED, Selection
from ...datasets.matrices.study import study_matrices
from .base import EVERY_SCALE, Axes, Context, Point, Row, Section, Shape, Suite, doubling

IMPLEMENTATIONS = ("csr", "coo", "pyg")

Implementation = Annotated[str, one_of("implementation", *IMPLEMENTATIONS)]


class Spmm(Section):
    matrices: Names | None = None
    implementations: Annotated[list[Implementation], FILLED, DISTINCT, WORDS] | None = None
    widths: Counts | None = None
    select: Selection | None = None
    mirror: Text = ""

    def given(self) -> Axes:
        selected = {"matrices": [*(self.matrices or []), SELECTED]} if self.select else {}
        return {**super().given(), **selected}


def point(matrix: Shape, implementation: str, width: int) -> Point:
    if not matrix.get("local"):
        label = f"{matrix['name']} width={width}"
        return Point("spmm.Spmm", {**matrix, "width": width}, label, implementation)
    # A name in the collection fixes the pattern; a file's name does not.
    path, name = matrix["name"], os.path.basename(matrix["name"])
    label = f"{name} width={width} pattern={matrix['pattern'][:8]}"
    shape = {**matrix, "name": name, "width": width}
    return Point("spmm.Spmm", shape, label, implementation, source=path, private={"name": path})


def points(context: Context, matrices: str, implementations: str, widths: int) -> list[Point]:
    return [point(matrix, implementations, widths) for matrix in context.matrices[matrices]]


def from_row(row: Row) -> Point:
    name = row.text("matrix")
    matrix = study_matrices().get(name) or {
        "name": name,
        "pattern": "",
        **{column: row.number(column) for column in ("rows", "cols", "nnz")},
    }
    implementation = chosen("implementation", row.text("implementation"), IMPLEMENTATIONS)
    return point(matrix, implementation, row.number("width"))


def _grid(matrices: list[str], widths: list[int]) -> Axes:
    return {"matrices": matrices, "implementations": list(IMPLEMENTATIONS), "widths": widths}


_SMALL = ["JGD_Trefethen/Trefethen_2000", "Mycielski/mycielskian11"]
_MEDIUM = ["Mycielski/mycielskian12", "JGD_Trefethen/Trefethen_20000", "JGD_BIBD/bibd_17_8"]

SUITE = Suite(
    name="spmm",
    title="SpMM",
    order=5,
    section=Spmm,
    scales={
        "smoke": _grid(_SMALL, [8, 32]),
        "quick": _grid(_SMALL + _MEDIUM, [8, 32, 128]),
        "paper": _grid(list(study_matrices()), doubling(8, 8192)),
    },
    points=points,
    accelerated={"smoke": {"widths": [8, 1024]}, "quick": {"widths": [8, 32, 128, 512, 2048]}},
    rungs="widths",
    in_study=True,
    default_at=EVERY_SCALE,
    from_row=from_row,
    spellings={
        "matrix": ["name", "graph", "dataset"],
        "implementation": ["format", "layout"],
        "width": ["dense_width", "features"],
        "cols": ["columns"],
        "nnz": ["nonzeros"],
    },
    tuned_implementation="best",
    compared_with={name: ["coo", "csr", "pyg"] for name in (*IMPLEMENTATIONS, "best")},
    size=lambda shape: shape["width"],
)
