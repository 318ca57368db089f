"""A suite's figure: throughput against size, in a panel for each thing that its grid varies."""

import math
from itertools import chain, product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...analysis.names import listed
from ...analysis.ratios import finished, half_widths
from ...analysis.results import Results, Source
from ...config.schema import FigureOptions
from ...plan.suites import SUITES
from ..parts import LOOSE, by_number, parts
from ..plots import Plot
from ..style import PRECISION_ORDER
from .looks import Drawn, Look, ink, look, mark, of_precision, stroke
from .means import Panels, comparable
from .panels import frame
from .scales import OWN_RANGES, set_scales

JOINED_SIZES = 150  # more distinct sizes than this are scattered shapes, not a curve
MARKS, MARKS_AN_INCH = 8, 6  # on one curve, at most
CEILING_REACH = 2  # a ceiling further above the data would flatten them
SPREAD_FROM = 5  # cases at one size
NEEDED = ["source", "suite", "shape", "part", "implementation", "precision", "variant", "status"]
NEEDED += ["x", "time_s", "time_low_s", "time_high_s", "tflops", "gbs"]


class Pens:
    """The look of each curve. Where platforms share an axis, the stroke tells the platform."""

    def __init__(self, cases: pd.DataFrame, by: str, sources: list[Source], overlay: bool) -> None:
        self.by, self.overlay = by, overlay
        self.both_variants = cases["variant"].nunique() > 1
        self.sources = {index: sources[index] for index in sorted(cases["source"].unique())}
        names = set(cases[by].unique())
        if by == "line":
            self.looks = {name: look(index) for index, name in enumerate(sorted(names))}
        else:
            self.looks = {name: of_precision(name) for name in PRECISION_ORDER if name in names}
        self.by_platform = overlay and len(names) == 1  # then the colour is free to tell it too

    def place(self, source: int, name: str) -> int:
        """Of the curve's colour in the legend."""
        if self.by_platform:
            return list(self.sources).index(source)
        return list(self.looks).index(name)

    def of(self, source: int, name: str, variant: str = "stock") -> Look:
        pen = look(self.place(source, name)) if self.by_platform else self.looks[name]
        if self.overlay:
            pen = pen | self._platform(source)
        return pen | self._tuned() if variant == "tuned" and self.both_variants else pen

    def _platform(self, source: int) -> Look:
        place = list(self.sources).index(source)
        hollow = {"markerfacecolor": "white", "markeredgewidth": stroke(0.6)} if place % 2 else {}
        return {"linestyle": look(place)["linestyle"], **hollow}

    def _tuned(self) -> Look:
        return {"linewidth": stroke(2.2), "alpha": 0.5, "markersize": mark(1.6)}

    def legend(self) -> dict[str, Look]:
        labels = {name: name.upper() if self.by == "precision" else name for name in self.looks}
        keys = {labels[name]: pen for name, pen in self.looks.items()}
        if self.by_platform:
            (name,) = self.looks
            keys = {f"{s} {labels[name]}": self.of(i, name) for i, s in self.sources.items()}
        elif self.overlay:
            plain = {"color": "darkgrey", "marker": "o"}  # which no precision has
            platforms = {str(s): plain | self._platform(i) for i, s in self.sources.items()}
            keys = platforms | {label: pen | {"linestyle": ""} for label, pen in keys.items()}
        if self.both_variants:
            keys["tuned"] = {"color": ink()} | self._tuned()
        return keys


def curves_figure(plot: Plot, results: Results, options: FigureOptions) -> Drawn | None:
    by = "line" if len(SUITES[plot.suite].precisions) == 1 else "precision"
    groups = _groups(plot, results, options)
    if not groups:
        return None
    if options.overlay:
        groups = {"": _overlaid(list(groups.values()))}
    groups, notes = comparable(groups, by)
    contents = [cases for panels in groups.values() for cases in panels.values()]
    every = pd.concat(contents)
    pens = Pens(finished(every), by, results.sources, options.overlay)
    every = every[every[by].isin(pens.looks) & every["source"].isin(pens.sources)]
    keys, failures = pens.legend(), every["status"].ne("ok").any()
    if every["line"].eq(LOOSE).any():
        keys[LOOSE] = {"color": ink(), "linestyle": "", "marker": "o", "fillstyle": "none"}
        notes.append("A product that is not square stands alone, at the square of equal work.")
    if failures:
        keys["no time"] = {"color": ink(), "linestyle": "", "marker": "x"}
        notes.append("A cross marks a size at which some case gave no time.")
    ceilings = [_ceilings(cases, plot.metric, pens) for cases in contents]
    if any(ceilings):
        keys["datasheet"] = {"color": ink(), "linewidth": stroke(0.4)}

    titles = [(title, list(panels)) for title, panels in groups.items()]
    figure, axes = frame(titles, plot, keys, options)
    bands = set()
    for panel, cases, tops in zip(chain(*axes), contents, ceilings):
        bands |= _draw_panel(panel, cases, plot.metric, pens)
        for pen, top in tops:
            ends = cases["x"].min(), cases["x"].max()
            dashes = pen["linestyle"] if options.overlay else "-"
            panel.plot(ends, [top, top], ls=dashes, color=pen["color"], lw=stroke(0.4), zorder=1)
    notes += sorted(bands)
    set_scales(axes, "x", options.xscale, base=2)
    if not set_scales(axes, "y", options.yscale, foot=0.25 if failures else 0.06):
        notes.append(OWN_RANGES)
    tried = [source for source in results.sources if len(results.of(source, plot.suite))]
    if failed := [source.phrase for source in tried if source not in results.measured(plot.suite)]:
        notes.append(f"No case gave a time on {listed(failed)}.")
    for index, cases in finished(every).groupby("source"):
        if cases["variant"].eq("tuned").all():
            notes.append(f"For {results.sources[index].phrase} these are tuned routes.")
    return Drawn(figure, notes, [plot.suite])


def _groups(plot: Plot, results: Results, options: FigureOptions) -> dict[str, Panels]:
    """Each source's panels, if it has something to draw."""
    groups, select = {}, results.of if options.variants else results.drawn
    for source in results.measured(plot.suite):
        cases = select(source, plot.suite)[list({*NEEDED, plot.metric})].dropna(subset="x")
        if cases[plot.metric].notna().any():
            groups[str(source)] = parts(results, source, cases)
    return groups


def _overlaid(groups: list[Panels]) -> Panels:
    titles = list(dict.fromkeys(title for panels in groups for title in panels))
    if not any(titles == list(panels) for panels in groups):
        titles.sort(key=by_number)
    return {title: pd.concat([own[title] for own in groups if title in own]) for title in titles}


def _draw_panel(panel: Axes, cases: pd.DataFrame, metric: str, pens: Pens) -> set[str]:
    """Returns what its bands mean."""
    bands, curves = set(), dict(iter(cases.groupby(["source", pens.by, "variant"])))
    for source, name, variant in product(pens.sources, pens.looks, ("tuned", "stock")):
        if (curve := curves.get((source, name, variant))) is not None:
            pen = pens.of(source, name, variant)
            place = pens.place(source, name)
            if len(x := curve["x"][curve["status"] != "ok"].unique()):
                at: Look = {
                    "transform": panel.get_xaxis_transform(),
                    "markeredgewidth": stroke(0.6),
                }
                panel.plot(x, [0.035 * (place + 1)] * len(x), "x", color=pen["color"], **at)
            bands.add(_draw(panel, finished(curve), metric, place, pen))
    if finished(cases).empty:
        panel.text(0.5, 0.5, "no time", ha="center", transform=panel.transAxes)
    return bands


def _draw(panel: Axes, cases: pd.DataFrame, metric: str, place: int, style: Look) -> str:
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
    # Curves mark different sizes, so that one shows even where another covers it.
    step = math.ceil(len(sizes) / min(MARKS, MARKS_AN_INCH * panel.bbox.width / panel.figure.dpi))
    panel.plot(sizes, np.exp(means), **style, markevery=(place % min(step, len(sizes)), step))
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


def _ceilings(cases: pd.DataFrame, metric: str, pens: Pens) -> list[tuple[Look, float]]:
    """The look and height of each datasheet figure that the cases come near."""
    found = []
    for index, own in finished(cases).groupby("source"):
        entry = pens.sources[index].entry
        if entry and metric == "tflops" and pens.by == "precision":
            best = own.groupby(["precision", "x"])["tflops"].median().groupby("precision").max()
            near = [n for n, peak in entry.peaks.items() if peak < CEILING_REACH * best.get(n, 0)]
            found += [(pens.of(index, name), entry.peaks[name]) for name in near]
        elif entry and metric == "gbs" and (top := entry.bandwidth_gbs):
            pen = pens.of(index, own[pens.by].iloc[0])
            if top < CEILING_REACH * own["gbs"].max():
                found.append((pen if pens.by_platform else pen | {"color": ink()}, top))
    return found
