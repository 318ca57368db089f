"""What holds a platform back, by its own measurements: a call's fixed cost, memory, arithmetic."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .ratios import finished
from .results import REFERENCES, Results, Source

FLAT = 2.0  # calls within this factor of the shortest are mostly overhead...
FLAT_SPAN = 4  # ...if their sizes differ at least this much
DISTINCT = 1.3  # a smaller factor between two speeds is not worth a cause


def plain_cases(results: Results, source: Source, suite: str) -> pd.DataFrame:
    """The drawn cases that have a time, in FP32 or else the nearest precision, small ones first."""
    cases = finished(results.drawn(source, suite))
    present = set(cases["precision"])
    precision = next((name for name in REFERENCES if name in present), None)
    return cases[cases["precision"] == precision].sort_values("x", kind="stable")


def intensity(cases: pd.DataFrame) -> pd.Series:
    """FLOPs a byte."""
    return 1e3 * cases["tflops"] / cases["gbs"]


@dataclass
class Bounds:
    """A figure that the data do not give is NaN."""

    streams: pd.DataFrame  # the quickest element-wise case of each size
    floor_s: float = np.nan  # the fixed cost of a call
    flat_to: float = np.nan  # elements up to which that cost dominates
    gbs: float = np.nan  # at the largest size, where the caches help least
    precision: str = ""  # of `tflops`
    tflops: float = np.nan  # of the quickest GEMM

    @property
    def ridge(self) -> float:
        """The FLOPs a byte from which arithmetic, not memory, sets the roof."""
        return 1e3 * self.tflops / self.gbs

    def roof(self, intensities: pd.Series | np.ndarray) -> np.ndarray:
        return np.fmin(self.tflops, np.asarray(intensities) * self.gbs / 1e3)


def limits(results: Results, source: Source) -> Bounds:
    streams = plain_cases(results, source, "elementwise")
    found = Bounds(streams.sort_values(["x", "time_s"]).drop_duplicates("x"))
    if len(streams):
        sizes, times = found.streams["x"], found.streams["time_s"]
        flat = sizes[times.cummax() <= FLAT * times.min()]
        if flat.max() >= FLAT_SPAN * flat.min():
            found.floor_s, found.flat_to = times.min(), flat.max()
    transfers = results.of(source, "transfer")
    copies = transfers[transfers["implementation"] == "copy"]
    moved = finished(pd.concat([copies, results.of(source, "elementwise")]))
    found.gbs = moved[moved["bytes"] >= moved["bytes"].max() / 2]["gbs"].max()
    if len(products := plain_cases(results, source, "gemm")):
        found.precision = products["precision"].iloc[0]
        every = results.of(source, "gemm")
        found.tflops = every[every["precision"] == found.precision]["tflops"].max()
    return found
