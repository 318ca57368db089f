"""Axes with as many plain numbers as fit."""

import math

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from .looks import inches
from .panels import LETTER

LEAST_SHARE = 0.7  # of a common axis, which each group's data must span
MARGIN = 0.06  # of an axis, beyond the data
STEPS = {10: [[1, 2, 5], [1, 3], [1]], 2: [[1]]}  # from a power to the next, the finest first
OWN_RANGES = "Each platform has its own vertical scale."

Ticks = dict[float, str]  # each one's label


def _plain(value: float) -> str:
    for least, unit, suffix in ((1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k")):
        if value >= least:
            return f"{value / unit:g}{suffix}"
    return f"{value:g}".replace("e-0", "e-")


def _binary(value: float) -> str:
    for power, suffix in ((30, "Gi"), (20, "Mi"), (10, "Ki")):
        if value >= 2**power:
            return f"{value / 2**power:g}{suffix}"
    return f"{value:g}"


def _ticks(low: float, high: float, base: int, most: int) -> Ticks:
    if base == 2:  # sizes, whose first tick belongs at the data and not in the margin
        low *= (high / low) ** (0.85 * MARGIN)
    powers = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
    for steps in STEPS[base]:
        values = [step * float(base) ** power for power in powers for step in steps]
        values = [value for value in values if low <= value <= high]
        if len(values) <= most:
            break
    values = values[:: math.ceil(len(values) / most) or 1]
    if len(values) < 2 and high < 8 * low and not (base == 2 and values):
        even = ticker.MaxNLocator(min(4, most), steps=[1, 2, 5], integer=base == 2)
        return {value: _plain(value) for value in even.tick_values(low, high) if low < value < high}
    return {value: _binary(value) if base == 2 else _plain(value) for value in values}


def _even_ticks(high: float, most: int) -> Ticks:
    values = ticker.MaxNLocator(min(6, most), steps=[1, 2, 2.5, 5]).tick_values(0, high)
    return {value: _plain(value) for value in values if value <= high}


def set_axis(panel: Axes, which: str, scale: str, low: float, high: float, base: int = 10) -> None:
    """With the most ticks whose labels have room."""
    pixels = panel.bbox.width if which == "x" else panel.bbox.height
    ems = pixels / panel.figure.dpi / inches(f"{which}tick.labelsize")
    for most in range(max(2, int(ems / 1.7)), 1, -1):
        ticks = _ticks(low, high, base, most) if scale == "log" else _even_ticks(high, most)
        letters = max(map(len, ticks.values()), default=0) + 1.3
        if which == "y" or len(ticks) * letters * LETTER <= ems:
            break
    panel.set(**{f"{which}lim": (low, high), f"{which}scale": scale})
    axis = getattr(panel, f"{which}axis")
    axis.set_major_locator(ticker.FixedLocator(list(ticks)))
    axis.set_major_formatter(ticker.FixedFormatter(list(ticks.values())))
    axis.set_minor_locator(ticker.NullLocator())


def _range(panels: list[Axes], which: str, scale: str, foot: float) -> np.ndarray | None:
    """Around the data, in logarithms on a log scale. A linear one starts from zero."""
    ends = np.array([getattr(panel.dataLim, f"interval{which}") for panel in panels])
    ends = ends[np.isfinite(ends).all(1)]
    if not len(ends):
        return None
    if scale == "linear":
        low = -MARGIN if which == "x" else MARGIN - foot  # or the axis would cut the first marks
        return ends.max() * np.array([low, 1 + MARGIN])
    low, high = np.log([ends.min(), ends.max()])
    return (low + high) / 2 + max(high - low, 0.5) * np.array([-0.5 - foot, 0.5 + MARGIN])


def set_scales(
    groups: list[list[Axes]], which: str, scale: str = "log", base: int = 10, foot: float = MARGIN
) -> bool:
    """Call it once the data are drawn. Returns whether the groups have one range.

    They do unless that would squeeze one of them, as a GPU's range does a CPU's.
    """
    ranges = [_range(panels, which, scale, foot) for panels in groups]
    drawn = np.array([ends for ends in ranges if ends is not None])
    whole = np.array([drawn.min(), drawn.max()])
    common = bool(np.diff(whole) <= np.diff(drawn).min() / LEAST_SHARE)
    for panels, ends in zip(groups, ranges):
        shown = whole if common or ends is None else ends
        low, high = np.exp(shown) if scale == "log" else shown
        for panel in panels:
            set_axis(panel, which, scale, low, high, base)
    return common
