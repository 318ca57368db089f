"""Geometric means of one curve over another. A curve is a table of cases, indexed by `case`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .names import counted
from .rows import CURVE, SERIES

ENDS = ("time_s", "time_low_s", "time_high_s")


class Ratio(NamedTuple):
    value: float
    low: float
    high: float
    cases: int

    @property
    def has_interval(self) -> bool:
        """A single imported timing has none."""
        return not np.isnan(self.low)

    def side_of(self, line: float) -> int:
        """1 if it lies above beyond noise, -1 if below, else 0."""
        low, high = (self.low, self.high) if self.has_interval else (self.value, self.value)
        return int(low > line) - int(high < line)

    def __str__(self) -> str:
        interval = f"{number(self.low)} to {number(self.high)}, " if self.has_interval else ""
        return f"{number(self.value)} ({interval}{counted(self.cases, 'case')})"


def number(value: float) -> str:
    """Three significant digits, never with an exponent."""
    if not np.isfinite(value):
        return ""
    if value == 0 or abs(value) >= 99.95:
        return f"{value:,.0f}"
    return f"{value:.{2 - int(f'{value:.2e}'.split('e')[1])}f}"


def geomean(values: pd.Series | np.ndarray) -> float:
    logs = np.log(np.asarray(values, float))
    return float(np.exp(logs.mean())) if len(logs) else np.nan


def finished(curve: pd.DataFrame) -> pd.DataFrame:
    return curve[curve["time_s"].notna()]


def half_widths(cases: pd.DataFrame) -> pd.Series:
    """Of each case's interval, in logarithms. NaN where none is known."""
    return np.log(cases["time_high_s"] / cases["time_low_s"]) / 2


def _shared(curve: pd.DataFrame, base: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each case that both finished: how many times quicker, and the interval's half-width."""
    places = base.index.get_indexer(curve.index)
    ours = [curve[name].to_numpy()[places >= 0] for name in ENDS]
    theirs = [base[name].to_numpy()[places[places >= 0]] for name in ENDS]
    gains = theirs[0] / ours[0]
    halves = np.hypot(np.log(ours[2] / ours[1]), np.log(theirs[2] / theirs[1])) / 2
    return gains[~np.isnan(gains)], halves[~np.isnan(gains)]


def speedups(curve: pd.DataFrame, base: pd.DataFrame) -> np.ndarray:
    return _shared(curve, base)[0]


def ratio(curve: pd.DataFrame, base: pd.DataFrame) -> Ratio | None:
    """Over shared cases. Their errors are taken to move together, as a drifting host's would."""
    gains, halves = _shared(curve, base)
    if not len(gains):
        return None
    if all(curve[name].iat[0] == base[name].iat[0] for name in CURVE + SERIES):
        return Ratio(1.0, 1.0, 1.0, len(gains))
    value, spread = geomean(gains), float(np.exp(halves.mean()))
    return Ratio(value, value / spread, value * spread, len(gains))


def roughness(curve: pd.DataFrame) -> pd.Series:
    """By size: how far each point lies off the line through its neighbours, in logarithms."""
    cases = finished(curve).sort_values("x")
    x, y = np.log(cases["x"].to_numpy()), np.log(cases["tflops"].to_numpy())
    between = y[:-2] + (y[2:] - y[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    return pd.Series(np.abs(y[1:-1] - between), index=cases["x"].to_numpy()[1:-1])
