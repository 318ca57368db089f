"""Where each model's time goes."""

import textwrap

import numpy as np

from ...analysis.models import KINDS, model_tables, split, step_name
from ...analysis.ratios import number
from ...analysis.results import Results
from ...config.schema import FigureOptions
from ..plots import Plot
from .looks import Drawn, Look, StyledFigure, inches, stroke
from .panels import PAGE_INCHES

MOST_BARS = 40
COLOURS = ["C0", "C1", "C2", "C4", "C6", "C7"]
HATCHES = ["", "", "////", "....", "\\\\\\\\", ""]


def models_figure(plot: Plot, results: Results, options: FigureOptions) -> Drawn | None:
    steps, operators = model_tables(results)
    timed = steps.dropna(subset="time_s").sort_values(["model", "step", "batch"], kind="stable")
    rows = list(timed[:MOST_BARS].itertuples())
    if not rows:
        return None
    shares = np.array([100 * split(row, operators) for row in rows])
    width = options.width or PAGE_INCHES
    letters = int(0.8 * width / inches("font.size"))  # of a name: about half the width
    names = [textwrap.fill(f"{row.source}: {step_name(row)}", letters, max_lines=4) for row in rows]
    lines = max(name.count("\n") for name in names)
    height = ((2.1 + lines) * len(rows) + 7) * inches("font.size")
    figure = StyledFigure((width, options.height or height), layout="constrained")
    panel, places, starts = figure.subplots(), range(len(rows)), shares.cumsum(1) - shares
    edge: Look = {"edgecolor": "white", "linewidth": stroke(0.4)}
    for index, (kind, colour, hatch) in enumerate(zip(KINDS, COLOURS, HATCHES)):
        if shares[:, index].any():
            look = {"color": colour, "hatch": hatch, **edge}
            panel.barh(places, shares[:, index], left=starts[:, index], label=kind, **look)
    panel.set_yticks(places, names)
    totals = [f"{'≥ ' if row.lower_bound else ''}{number(1e3 * row.time_s)} ms" for row in rows]
    panel.secondary_yaxis("right").set_yticks(places, totals)
    panel.set(xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
    panel.set_xlabel(plot.x_label)
    panel.grid(False)
    columns = min(len(KINDS), int(width))
    figure.legend(loc="outside upper center", ncols=columns, columnspacing=1, handlelength=1.4)
    more = len(timed) - len(rows)
    return Drawn(figure, [f"model_operators.csv has {more:,} more steps." if more else ""])
