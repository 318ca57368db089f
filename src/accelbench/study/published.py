"""What the study printed."""

import functools
from typing import NamedTuple

import pandas as pd

from ..analysis.names import curve_name
from ..host import paths


class Cell(NamedTuple):
    table: int
    suite: str
    platform: str
    implementation: str
    precision: str
    value: float  # relative to the V100's FP32; for SpMM, its COO

    @property
    def measured_as(self) -> list[str]:
        """Our precisions that answer to this cell."""
        if self.platform == "sn10":
            return ["bf16"]
        if (self.platform, self.suite, self.precision) == ("a100", "conv", "fp32"):
            return ["fp32", "tf32"]  # the study does not say, and cuDNN's default was TF32
        return [self.precision]


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(paths.PAPER / "data" / f"{name}.csv", dtype=str, keep_default_na=False)


@functools.cache
def cells(suite: str) -> list[Cell]:
    rows = read("published_throughput").set_axis(Cell._fields, axis=1)
    rows = rows[rows["suite"] == suite].astype({"table": int, "value": float})
    return [Cell(**row) for row in rows.to_dict("records")]


def find(suite: str, platform: str, implementation: str, precision: str) -> Cell | None:
    for cell in cells(suite):
        same = (cell.platform, cell.implementation) == (platform, implementation)
        if same and precision in cell.measured_as:
            return cell
    return None


def unit_implementation(suite: str) -> str:
    return "coo" if suite == "spmm" else "dense"


def unit_name(suite: str) -> str:
    return curve_name("v100", unit_implementation(suite), "fp32")


@functools.cache
def stacks() -> dict[str, dict[str, str]]:
    return {row["platform"]: row for row in read("study_stacks").to_dict("records")}
