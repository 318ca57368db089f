"""A suite's figure: throughput against size, in a panel for each thing that its grid varies."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...analysis.names import METRIC_LABELS
from ...analysis.parts import parts
from ...analysis.ratios import finished, half_widths
from ...analysis.results import Results, Source
from ...plan.suites import SUITES
from ...plan.suites.base import LOOSE, Plot
from ..style import PRECISION_ORDER
from .looks import Look, ink, look, mark, of_precision, stroke
from .panels import frame
from .scales import OWN_RANGES, log_axes

JOINED_SIZES = 150  # more distinct sizes than this are scattered shapes, not a curve
MARKS = 8  # on one curve
CEILING_REACH = 2  # a ceiling further above the data would flatten them
SPREAD_FROM = 5  # cases at one size
NEEDED = ["x", "line", "precision", "status", "time_s", "time_low_s", "time_high_s"]


def curves_figure(results: Results, suite: str, plot: Plot) -> tuple[Figure, str] | None:
    """The figure, and what its caption should add."""
    sources = [
        source
        for source in results.measured(suite)
        if results.drawn(source, suite)[plot.metric].notna().any()
    ]
    if not sources:
        return None
    drawn = [results.drawn(source, suite) for source in sources]
    split = [parts(results, source, suite) for source in sources]
    by = "line" if len(SUITES[suite].precisions) == 1 else "precision"
    looks = _looks(set().union(*(finished(cases)[by] for cases in drawn)), by)
    ceilings = [
        [_ceilings(source, cases, plot.metric) for cases in panels.values()]
        for source, panels in zip(sources, split)
    ]
    keys = {name.upper() if by == "precision" else name: value for name, value in looks.items()}
    notes = []
    if any(cases["line"].eq(LOOSE).any() for cases in drawn):
        keys[LOOSE] = {"color": ink(), "linestyle": "", "marker": "o", "fillstyle": "none"}
        notes.append("A product that is not square stands alone, at the square of equal work.")
    failures = any((cases["status"].ne("ok") & cases[by].isin(looks)).any() for cases in drawn)
    if failures:
        keys["no time"] = {"color": ink(), "linestyle": "", "marker": "x"}
        notes.append("A cross marks a size at which some case gave no time.")
    if any(map(any, ceilings)):
        keys["datasheet"] = {"color": ink(), "linewidth": stroke(0.4)}

    titles = [(str(source), list(panels)) for source, panels in zip(sources, split)]
    figure, groups = frame(titles, (plot.x_label, METRIC_LABELS[plot.metric]), keys)
    bands = set()
    for axes, panels, peaks in zip(groups, split, ceilings):
        for panel, cases, tops in zip(axes, panels.values(), peaks):
            curves = dict(iter(cases[list({*NEEDED, plot.metric})].groupby(by)))
            for place, name in enumerate(looks):
                if name in curves:
                    _draw_failures(panel, curves[name], place, looks[name])
                    bands.add(_draw(panel, finished(curves[name]), plot.metric, looks[name]))
            for colour, top in tops.items():
                ends = cases["x"].min(), cases["x"].max()
                panel.plot(ends, [top, top], "-", color=colour, linewidth=stroke(0.4), zorder=1)
            if finished(cases).empty:
                panel.text(0.5, 0.5, "no time", ha="center", transform=panel.transAxes)
    notes += sorted(bands - {""})
    log_axes(groups, "x", base=2)
    if not log_axes(groups, "y", foot=0.25 if failures else 0.06):
        notes.append(OWN_RANGES)
    for source, cases in zip(sources, drawn):
        if not finished(cases)["checked"].all():
            notes.append(f"The results of {source.phrase} were not checked.")
        if cases["variant"].eq("tuned").any():
            notes.append(f"For {source.phrase} these are tuned routes.")
    return figure, " ".join(notes)


def _looks(names: set[str], by: str) -> dict[str, Look]:
    if by == "line":
        return {name: look(index) for index, name in enumerate(sorted(names))}
    return {name: of_precision(name) for name in PRECISION_ORDER if name in names}


def _draw_failures(panel: Axes, cases: pd.DataFrame, place: int, style: Look) -> None:
    if len(x := cases["x"][cases["status"] != "ok"].unique()):
        panel.plot(
            x,
            np.full(len(x), 0.035 + 0.035 * place),
            "x",
            color=style["color"],
            transform=panel.get_xaxis_transform(),
            markeredgewidth=stroke(0.6),
        )


def _draw(panel: Axes, cases: pd.DataFrame, metric: str, style: Look) -> str:
    """Returns what its band means."""
    loose = cases["line"] == LOOSE
    if loose.any():
        many = loose.sum() > JOINED_SIZES
        alone: Look = {"linestyle": "", "fillstyle": "none", "markeredgewidth": stroke(0.5)}
        small: Look = {"markersize": mark(0.5), "alpha": 0.3, "rasterized": True} if many else {}
        panel.plot(cases["x"][loose], cases[metric][loose], **style | alone | small)
        cases = cases[~loose]
    if cases.empty:
        return ""
    x, logs = cases["x"].to_numpy(), np.log(cases[metric].to_numpy())
    if len(np.unique(x)) > JOINED_SIZES:  # a mean for each half octave instead
        x = 2 ** (np.round(2 * np.log2(x)) / 2)
    sizes, places, counts = np.unique(x, return_inverse=True, return_counts=True)
    means = np.bincount(places, logs) / counts
    panel.plot(sizes, np.exp(means), **style, markevery=-(-len(sizes) // MARKS))
    shade: Look = {"color": style["color"], "alpha": 0.18, "linewidth": 0}
    if counts.max() == 1:
        halves = np.bincount(places, half_widths(cases).fillna(0))
        panel.fill_between(sizes, np.exp(means - halves), np.exp(means + halves), **shade)
        return "Bands are 95% intervals."
    if counts.max() >= SPREAD_FROM and len(sizes) > 1 and cases["precision"].iloc[0] == "fp32":
        ends = [np.percentile(logs[places == place], [25, 75]) for place in range(len(sizes))]
        panel.fill_between(sizes, *np.exp(ends).T, **shade)
        return "The band holds the middle half of the FP32 cases."
    return ""


def _ceilings(source: Source, cases: pd.DataFrame, metric: str) -> dict[str, float]:
    """By colour."""
    found = {}
    if source.entry and metric == "tflops":
        best = cases.groupby(["precision", "x"])["tflops"].median().groupby("precision").max()
        found = {
            of_precision(name)["color"]: peak
            for name, peak in source.entry.peaks.items()
            if peak < CEILING_REACH * best.get(name, 0)
        }
    elif source.entry and metric == "gbs" and (top := source.entry.bandwidth_gbs):
        found = {ink(): top} if top < CEILING_REACH * cases["gbs"].max() else {}
    return found
