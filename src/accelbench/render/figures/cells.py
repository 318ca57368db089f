"""Every cell of the study's Tables 3 to 5, as published, in other people's timings and in ours."""

from matplotlib.axes import Axes

from ...analysis.names import curve_name
from ...analysis.results import Results
from ...config.schema import FigureOptions
from ...plan.suites import SUITES
from ...study import published
from ...study.claims import TABLED, Judge, Verdict, cell_id
from ...study.evidence import Evidence
from ..plots import Plot
from .looks import Drawn, Look, inches, ink, mark, stroke
from .panels import add_legend, side_by_side
from .scales import set_axis


def _looks() -> dict[str, Look]:
    alone = {"linestyle": "", "markersize": mark(1.3)}
    tall = {"markersize": mark(2.8), "markeredgewidth": stroke(1)}
    return {
        "published": {"color": ink(), "marker": "|"} | alone | tall,
        "independent": {"color": "C2", "marker": "D"} | alone,
        "measured": {"color": "C0", "marker": "o"} | alone,
        "measured as TF32": {"color": "C4", "marker": "^"} | alone,
    }


def _draw(panel: Axes, evidence: Evidence, verdicts: dict[str, Verdict], suite: str) -> set[str]:
    """Returns the kinds of point that it drew."""
    looks, factor, cells = _looks(), 1 + evidence.config.claims.tolerance, published.cells(suite)
    kinds = set()
    for row, cell in enumerate(cells):
        points = [("published", cell.value)]
        band = cell.value / factor, cell.value * factor
        panel.plot(band, [row, row], "-", lw=stroke(5), solid_capstyle="butt", color="#cccccc")
        for entry in evidence.independent:
            if entry.cell == cell:
                points.append(("independent", entry.ratio.value * entry.unit.value))
        for precision in cell.measured_as:
            found = verdicts[cell_id(cell, precision)]
            if found.measured and found.low and found.high:
                kind = "measured as TF32" if precision == "tf32" else "measured"
                ends = found.low * found.unit, found.high * found.unit
                panel.plot(ends, [row, row], "-", color=looks[kind]["color"])
                points.append((kind, found.measured * found.unit))
        for kind, value in points:
            panel.plot(value, row, **looks[kind])
            kinds.add(kind)
    names = [curve_name(cell.platform, cell.implementation, cell.precision) for cell in cells]
    panel.set_yticks(range(len(cells)), names)
    panel.set(ylim=(len(cells) - 0.4, -0.6), title=SUITES[suite].title)
    low, high = panel.dataLim.intervalx
    set_axis(panel, "x", "log", low / 1.15, high * 1.15)
    return kinds


def cells_figure(plot: Plot, results: Results, options: FigureOptions) -> Drawn:
    evidence = Evidence(results)
    verdicts = Judge(evidence).verdicts()
    row, around = 1.55 * inches("ytick.labelsize"), 7 * inches("font.size")
    figure, panels = side_by_side(options, [row * len(published.cells(s)) + around for s in TABLED])
    by_claim, kinds = {verdict.claim: verdict for verdict in verdicts}, set()
    for panel, suite in zip(panels, TABLED):
        kinds |= _draw(panel, evidence, by_claim, suite)
        panel.set_xlabel(f"Times {published.unit_name(suite)}")
    keys = {kind: look for kind, look in _looks().items() if kind in kinds}
    add_legend(figure, keys, "outside upper center")
    factor = f"a factor of {1 + results.config.claims.tolerance:g}"
    notes = [f"A grey bar spans {factor} either way, within which a value counts as the same."]
    if any(verdict.unit != 1 for verdict in verdicts) or evidence.independent:
        other = "A ratio to another device than the V100"
        notes.append(f"{other} is placed by that device's published FP32.")
    return Drawn(figure, notes)
