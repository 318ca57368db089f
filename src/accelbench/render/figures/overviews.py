"""Figures across suites: the roofline, and stock against tuned."""

from collections.abc import Callable
from functools import partial
from statistics import mode

import numpy as np

from ...analysis.limits import intensity, limits
from ...analysis.ratios import finished, geomean, speedups
from ...analysis.results import Results, Source
from ...analysis.summary import Pair, framework_pairs, shared_curves, tuning_pairs
from ...config.schema import FigureOptions
from ...host.errors import Fatal
from ...plan.suites import STUDY_SUITES, SUITES
from ..plots import Plot
from ..style import PRECISION_ORDER
from .looks import Drawn, Look, ink, look, mark, of_precision, stroke
from .panels import frame
from .scales import OWN_RANGES, set_scales

SHOWN = [*STUDY_SUITES, "attention", "stencil"]
DOTS: Look = {"linestyle": "", "markeredgewidth": 0}

Gains = tuple[str, dict[tuple[str, str], np.ndarray]]  # a source's, by suite and precision


def roofline(plot: Plot, results: Results, options: FigureOptions) -> Drawn | None:
    if options.precisions and len(options.precisions) > 1:
        raise Fatal("it shows one precision at a time.")
    roofs = [(source, limits(results, source)) for source in results.measured("gemm")]
    if not roofs:
        return None
    looks = {suite: look(i) | DOTS for i, suite in enumerate(SHOWN) if results.measured(suite)}
    large: Look = {"markersize": mark(1.4)}
    keys = {SUITES[name].title: pen | large for name, pen in looks.items()}
    keys["roof"] = {"color": ink(), "linewidth": stroke(0.8)}
    titles = [(str(source), [""]) for source, _ in roofs]
    figure, groups = frame(titles, plot, keys, options)
    for (panel,), (source, roof) in zip(groups, roofs):
        for suite, style in looks.items():
            cases = finished(results.of(source, suite))
            cases = cases[cases["precision"] == roof.precision].sort_values("time_s")
            cases = cases.drop_duplicates("case")
            small: Look = {"markersize": mark(0.8), "alpha": 0.6, "rasterized": True}
            panel.plot(intensity(cases), cases["tflops"], **style, **small)
        x = np.sort([*panel.dataLim.intervalx, roof.ridge])
        x = x[np.isfinite(x)]  # the ridge may be unknown
        panel.plot(x, roof.roof(x), **keys["roof"])
    usual = mode(roof.precision for _, roof in roofs)
    others = [f"{s.phrase} in {r.precision.upper()}" for s, r in roofs if r.precision != usual]
    notes = [f"All are in {usual.upper()}" + (f", but {' and '.join(others)}." if others else ".")]
    set_scales(groups, "x")
    if not set_scales(groups, "y"):
        notes.append(OWN_RANGES)
    return Drawn(figure, notes, SHOWN)


def _gains(source: Source, pairs_of: Callable[[str], dict[str, Pair]]) -> Gains:
    pairs = {(suite, name): pair for suite in SHOWN for name, pair in pairs_of(suite).items()}
    return str(source), {key: speedups(*pair) for key, pair in pairs.items()}


def stock_against_tuned(plot: Plot, results: Results, options: FigureOptions) -> Drawn | None:
    every = [_gains(source, partial(tuning_pairs, results, source)) for source in results.sources]
    return _gains_figure(plot, every, options)


def jax_against_torch(plot: Plot, results: Results, options: FigureOptions) -> Drawn | None:
    pairs = framework_pairs(results)
    every = [_gains(jax, partial(shared_curves, results, jax, torch)) for jax, torch in pairs]
    return _gains_figure(plot, every, options)


def _gains_figure(plot: Plot, every: list[Gains], options: FigureOptions) -> Drawn | None:
    data = [(source, gains) for source, gains in every if gains]
    if not data:
        return None
    present = [key for _, gains in data for key in gains]
    suites = [suite for suite in SHOWN if any(key[0] == suite for key in present)]
    precisions = [name for name in PRECISION_ORDER if any(key[1] == name for key in present)]
    means = {"markersize": mark(1.7), "markeredgecolor": "white", "markeredgewidth": stroke(0.3)}
    keys: dict[str, Look] = {name.upper(): of_precision(name) | DOTS | means for name in precisions}
    figure, groups = frame(
        [(source, [""]) for source, _ in data], plot, keys, options, tick_lines=3.6
    )
    width = 0.8 / len(precisions)
    for (panel,), (_, gains) in zip(groups, data):
        for (suite, precision), ratios in gains.items():
            centre = suites.index(suite) - 0.4 + width * (precisions.index(precision) + 0.5)
            x = centre + width * np.linspace(-0.3, 0.3, len(ratios))
            style = keys[precision.upper()]
            panel.plot(x, ratios, ".", color=style["color"], alpha=0.3, rasterized=True, mew=0)
            panel.plot(centre, geomean(ratios), **style, zorder=3)
        panel.plot([-0.5, len(suites) - 0.5], [1, 1], color=ink(), linewidth=stroke(0.5), zorder=1)
        names = [SUITES[suite].title for suite in suites]
        panel.set_xticks(range(len(suites)), names, rotation=35, ha="right", rotation_mode="anchor")
        panel.set_xlim(-0.5, len(suites) - 0.5)
        panel.grid(False, axis="x")
    return Drawn(figure, [] if set_scales(groups, "y") else [OWN_RANGES], suites)
