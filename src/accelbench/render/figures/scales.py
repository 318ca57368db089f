"""Logarithmic axes with as many plain numbers as fit."""

import math

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from .looks import inches

LEAST_SHARE = 0.7  # of a common axis, which each group's data must span
OWN_RANGES = "Each platform has its own vertical scale."


def _plain(value: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if value >= size:
            return f"{value / (1e3 if suffix == 'k' else size):g}{suffix}"
    return f"{value:g}".replace("e-0", "e-")


def _binary(value: float) -> str:
    for power, suffix in ((30, "Gi"), (20, "Mi"), (10, "Ki")):
        if value >= 2**power:
            return f"{value / 2**power:g}{suffix}"
    return f"{value:g}"


def _ticks(low: float, high: float, base: int, most: int) -> dict[float, str]:
    powers = range(math.floor(math.log(low, base)), math.ceil(math.log(high, base)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)) if base == 10 else ((1,),):
        values = [step * float(base) ** power for power in powers for step in steps]
        values = [value for value in values if low <= value <= high]
        if len(values) <= most:
            break
    values = values[:: math.ceil(len(values) / most) or 1]
    if len(values) < 2 and high < 8 * low and not (base == 2 and values):
        even = ticker.MaxNLocator(min(4, most), steps=[1, 2, 5], integer=base == 2)
        return {value: _plain(value) for value in even.tick_values(low, high) if low < value < high}
    return {value: _binary(value) if base == 2 else _plain(value) for value in values}


def set_log(panel: Axes, which: str, low: float, high: float, base: int = 10) -> None:
    pixels, each = (panel.bbox.width, 3.7) if which == "x" else (panel.bbox.height, 1.7)
    length = pixels / panel.figure.dpi
    ticks = _ticks(low, high, base, max(2, int(length / (each * inches(f"{which}tick.labelsize")))))
    panel.set(**{f"{which}lim": (low, high), f"{which}scale": "log"})
    axis = getattr(panel, f"{which}axis")
    axis.set_major_locator(ticker.FixedLocator(list(ticks)))
    axis.set_major_formatter(ticker.FixedFormatter(list(ticks.values())))
    axis.set_minor_locator(ticker.NullLocator())


def _range(panels: list[Axes], which: str, margins: tuple[float, float]) -> np.ndarray | None:
    """In logarithms."""
    ends = np.array([getattr(panel.dataLim, f"interval{which}") for panel in panels])
    if not len(ends := np.log(ends[np.isfinite(ends).all(1)])):
        return None
    span = max(ends.max() - ends.min(), 0.5)
    middle = (ends.max() + ends.min()) / 2
    return middle + span * np.array([-0.5 - margins[0], 0.5 + margins[1]])


def log_axes(groups: list[list[Axes]], which: str, base: int = 10, foot: float = 0.06) -> bool:
    """Call it once the data are drawn. Returns whether the groups have one range.

    They do unless that would squeeze one of them, as a GPU's range does a CPU's.
    """
    ranges = [_range(panels, which, (foot, 0.06)) for panels in groups]
    drawn = np.array([ends for ends in ranges if ends is not None])
    whole = np.array([drawn.min(), drawn.max()])
    common = bool(np.diff(whole) <= np.diff(drawn).min() / LEAST_SHARE)
    for panels, ends in zip(groups, ranges):
        low, high = np.exp(whole if common or ends is None else ends)
        for panel in panels:
            set_log(panel, which, low, high, base)
    return common
