"""The frame that every figure of measurements shares: a panel for each platform, and a legend."""

import math
import textwrap
from typing import Any

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..analysis.results import Source

COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
RC = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # users' names may hold dollar signs
}


def _plain(value: float, _: Any = None) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if value >= size:
            return f"{value / (1e3 if suffix == 'k' else size):g}{suffix}"
    return f"{value:g}".replace("e-0", "e-")


def _binary(value: float, _: Any = None) -> str:
    for power, suffix in ((30, "Gi"), (20, "Mi"), (10, "Ki")):
        if value >= 2**power:
            return f"{value / 2**power:g}{suffix}"
    return f"{value:g}"


def panels(sources: list[Source]) -> tuple[Figure, list[Axes]]:
    count = len(sources)
    columns = count if count <= 3 else 3 if count in (5, 6, 9) else 4
    rows = math.ceil(count / columns)
    size = (COLUMN_INCHES if count == 1 else PAGE_INCHES), 0.7 + (1.8 if rows == 1 else 1.45) * rows
    figure = Figure(size, layout="constrained")
    axes: list[Axes] = []
    for index, source in enumerate(sources):
        first = axes[0] if axes else None
        panel = figure.add_subplot(rows, columns, index + 1, sharex=first, sharey=first)
        panel.set_title(textwrap.fill(str(source), 90 // max(2, columns), max_lines=3))
        panel.tick_params(labelleft=index % columns == 0)
        axes.append(panel)
    return figure, axes


def _columns(panel: Axes) -> int:
    return panel.get_subplotspec().get_geometry()[1]  # type: ignore[union-attr]


def log_axis(panel: Axes, which: str, base: int = 10) -> None:
    """Call it once the data are drawn."""
    getattr(panel, f"set_{which}scale")("log", base=base)
    axis = getattr(panel, f"{which}axis")
    low, high = axis.get_view_interval()
    if high < (3 if base == 2 else 8) * low:
        axis.set_major_locator(
            ticker.MaxNLocator(4, steps=[1, 2, 5], integer=base == 2, min_n_ticks=1)
        )
        axis.set_major_formatter(ticker.FuncFormatter(_plain))
    else:
        steps = (1, 2, 5) if base == 10 and high < 60 * low else (1,)
        most = 9 if which == "y" else 6 if _columns(panel) < 3 else 4
        axis.set_major_locator(ticker.LogLocator(base, steps, numticks=most))
        axis.set_major_formatter(ticker.FuncFormatter(_binary if base == 2 else _plain))
    axis.set_minor_locator(ticker.NullLocator())


def finish(figure: Figure, x_label: str, y_label: str, keys: dict[str, dict[str, Any]]) -> None:
    """`keys` gives each legend entry's line properties."""
    panels = figure.axes
    columns = _columns(panels[0])
    for index, panel in enumerate(panels):
        panel.set_xlabel(x_label if index >= len(panels) - columns else "")
        panel.set_ylabel("" if index % columns else y_label)
    most = 4 if len(panels) == 1 else 9
    figure.legend(
        [Line2D([], [], **properties) for properties in keys.values()],
        list(keys),
        loc="outside upper center",
        ncols=math.ceil(len(keys) / math.ceil(len(keys) / most)),
        columnspacing=0.9,
        handlelength=1.6,
        handletextpad=0.5,
    )
