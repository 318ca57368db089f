"""Geometric means of one curve over another. A curve is a table of cases, indexed by `case`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .columns import CURVE, SERIES
from .names import counted

ENDS = ("time_s", "time_low_s", "time_high_s")
BELOW, ABOVE, INSIDE, ACROSS = "below", "above", "inside", "across"


class Ratio(NamedTuple):
    value: float
    low: float
    high: float
    cases: int

    @property
    def has_interval(self) -> bool:
        """A single imported timing has none."""
        return not np.isnan(self.low)

    def against(self, least: float, most: float) -> str:
        """Where the interval lies relative to a range. Without an interval, the value decides."""
        low, high = (self.low, self.high) if self.has_interval else (self.value, self.value)
        if high < least:
            return BELOW
        if low > most:
            return ABOVE
        return INSIDE if least <= low and high <= most else ACROSS

    def side_of(self, line: float) -> int:
        """1 if it lies above beyond noise, -1 if below, else 0."""
        return {ABOVE: 1, BELOW: -1}.get(self.against(line, line), 0)

    def __str__(self) -> str:
        interval = f"{number(self.low)} to {number(self.high)}, " if self.has_interval else ""
        return f"{number(self.value)} ({interval}{counted(self.cases, 'case')})"


def number(value: float) -> str:
    """Three significant digits, never with an exponent."""
    if not np.isfinite(value):
        return ""
    if value == 0 or abs(value) >= 99.95:
        return f"{value:,.0f}"
    exponent = int(f"{value:.2e}".split("e")[1])
    return f"{value:.{2 - exponent}f}"


def geomean(values: pd.Series | np.ndarray) -> float:
    logs = np.log(np.asarray(values, float))
    return float(np.exp(logs.mean())) if len(logs) else np.nan


def finished(curve: pd.DataFrame) -> pd.DataFrame:
    return curve[curve["time_s"].notna()]


def half_widths(cases: pd.DataFrame) -> pd.Series:
    """Half the width of each case's interval, in logarithms. NaN where it has none."""
    _, low, high = (cases[name].to_numpy() for name in ENDS)
    return pd.Series(np.log(high / low) / 2, cases.index)


def case_ratios(curve: pd.DataFrame, base: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """For each case that both finished: the curve's speedup, and its interval's half-width."""
    places = base.index.get_indexer(curve.index)
    ours, theirs = places >= 0, places[places >= 0]
    gains = base["time_s"].to_numpy()[theirs] / curve["time_s"].to_numpy()[ours]
    halves = np.hypot(half_widths(curve).to_numpy()[ours], half_widths(base).to_numpy()[theirs])
    timed = ~np.isnan(gains)
    return gains[timed], halves[timed]


def speedups(curve: pd.DataFrame, base: pd.DataFrame) -> np.ndarray:
    return case_ratios(curve, base)[0]


def mean_ratio(gains: np.ndarray, halves: np.ndarray) -> Ratio:
    """The cases' errors are taken to move together, as a drifting host's would."""
    value, spread = geomean(gains), float(np.exp(halves.mean()))
    return Ratio(value, value / spread, value * spread, len(gains))


def ratio(curve: pd.DataFrame, base: pd.DataFrame) -> Ratio | None:
    """The mean speedup over the cases that both finished. A curve over itself is exactly 1."""
    gains, halves = case_ratios(curve, base)
    if not len(gains):
        return None
    if all(curve[name].iat[0] == base[name].iat[0] for name in SERIES + CURVE):
        return Ratio(1.0, 1.0, 1.0, len(gains))
    return mean_ratio(gains, halves)


def roughness(curve: pd.DataFrame) -> pd.Series:
    """By size: how far each point lies off the line through its neighbours, in logarithms."""
    cases = finished(curve).sort_values("x")
    x, y = np.log(cases["x"].to_numpy()), np.log(cases["tflops"].to_numpy())
    between = y[:-2] + (y[2:] - y[:-2]) * (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
    return pd.Series(np.abs(y[1:-1] - between), index=cases["x"].to_numpy()[1:-1])
