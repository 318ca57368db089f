"""Where each model's time goes."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from ...analysis.models import KINDS, model_tables, split, step_name
from ...analysis.ratios import number
from ...analysis.results import Results
from .looks import inches, stroke
from .panels import PAGE_INCHES

MOST_BARS = 40
COLOURS = ["C0", "C1", "C2", "C4", "C6", "C7"]
HATCHES = ["", "", "////", "....", "\\\\\\\\", ""]


def models_figure(results: Results) -> tuple[Figure, str] | None:
    steps, operators = model_tables(results)
    timed = steps.dropna(subset="time_s").sort_values(["model", "step", "batch"], kind="stable")
    rows = list(timed[:MOST_BARS].itertuples())
    if not rows:
        return None
    shares = np.array([100 * split(row, operators) for row in rows])
    height = (2.1 * len(rows) + 7) * inches("font.size")
    figure = Figure((PAGE_INCHES, height), layout="constrained")
    panel, places, starts = figure.subplots(), range(len(rows)), shares.cumsum(1) - shares
    for index, (kind, colour, hatch) in enumerate(zip(KINDS, COLOURS, HATCHES)):
        if shares[:, index].any():
            look = {"color": colour, "hatch": hatch, "edgecolor": "white", "linewidth": stroke(0.4)}
            panel.barh(places, shares[:, index], left=starts[:, index], label=kind, **look)  # type: ignore[arg-type]
    names = [
        textwrap.shorten(f"{row.source}: {step_name(row)}", 70, placeholder="…") for row in rows
    ]
    panel.set_yticks(places, names)
    totals = [f"{'≥ ' * row.lower_bound}{number(1e3 * row.time_s)} ms" for row in rows]
    panel.secondary_yaxis("right").set_yticks(places, totals)
    panel.set(xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
    panel.set_xlabel("Per cent of the sum of operator times")
    panel.grid(False)
    figure.legend(loc="outside upper center", ncols=len(KINDS), columnspacing=1, handlelength=1.4)
    more = len(timed) - len(rows)
    return figure, f"model_operators.csv has {more:,} more steps." if more else ""
