"""The 100 SuiteSparse matrices of the `paper` grid, with their pattern hashes."""

import csv
import functools
from pathlib import Path
from typing import Any

Matrix = dict[str, Any]  # name, rows, cols, nnz and pattern (its hash)


@functools.cache
def study_matrices() -> dict[str, Matrix]:
    matrices = {}
    with Path(__file__).with_name("study_matrices.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            name = f"{row['group']}/{row['name']}"
            sizes = {column: int(row[column]) for column in ("rows", "cols", "nnz")}
            matrices[name] = {"name": name, **sizes, "pattern": row["pattern_sha256"]}
    return matrices
