"""Fills in the page, and packs its data."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from plotly.offline import get_plotlyjs

from ...analysis.models import model_tables, split, step_name
from ...analysis.names import counted, implementation_name, stack_text, status_name
from ...analysis.results import Results
from ...plan.suites import SUITES
from ...study.claims import Verdict
from ...study.evidence import Evidence
from ...worker.records.outcomes import STATUSES
from ..parts import LOOSE, placed
from ..plots import plots_of
from ..prose import beyond, study, summary
from ..style import PALETTE, PRECISION_LOOKS
from ..tables.table import Table

FILTERS = ["platform", "origin", "suite", "kind", "precision", "variant", "status"]
TEXTS = [*FILTERS, "case", "route", "reason", "flags", "line"]
NUMBERS = ["x", "time_s", "time_low_s", "time_high_s", "tflops", "gbs"]
SCRIPTS = ["state.js", "plot.js", "cases.js"]


def _rounded(column: pd.Series) -> list[float | None]:
    return [float(f"{value:.5g}") if value == value else None for value in column.tolist()]


def _data(results: Results) -> dict[str, Any]:
    """By column, with each text stored once."""
    names = np.array([str(source) for source in results.sources], object)
    cases = placed(results.cases.sort_values("source", kind="stable"))
    kinds = {name: implementation_name(name) or name for name in cases["implementation"].unique()}
    cases = cases.assign(platform=names[cases["source"]], kind=cases["implementation"].map(kinds))
    texts = {}
    for column in TEXTS:
        codes, values = pd.factorize(cases[column])
        texts[column] = {"codes": codes.tolist(), "values": values.tolist()}
    plots = [
        {
            "name": plot.file if index else suite.name,
            "suite": suite.name,
            "title": f"{suite.title} ({plot.y_label})",
            "x": plot.x_label,
            "metric": plot.metric,
            "y": plot.y_label,
        }
        for suite in SUITES.values()
        for index, plot in enumerate(plots_of(suite.name))
        if results.measured(suite.name)
    ]
    titles = {
        "suite": {name: suite.title for name, suite in SUITES.items()},
        "status": {name: status_name(name) for name in STATUSES},
        "precision": {name: name.upper() for name in PRECISION_LOOKS},
    }
    numbers = {column: _rounded(cases[column]) for column in NUMBERS}
    looks = {"palette": PALETTE, "precisions": PRECISION_LOOKS, "loose": LOOSE}
    return {"texts": texts, "numbers": numbers, "plots": plots, "titles": titles, **looks}


def _splits(results: Results) -> dict[str, dict[str, float]]:
    steps, operators = model_tables(results)
    rows = steps.dropna(subset="time_s").itertuples()
    return {f"{row.source}: {step_name(row)}": split(row, operators).to_dict() for row in rows}


def write(
    evidence: Evidence, verdicts: list[Verdict], tables: dict[str, Table], output: Path
) -> None:
    folder, results = Path(__file__).parent, evidence.results
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = templates.get_template("page.html").render(
        paper=evidence.config.paper,
        evidence=evidence,
        results=results,
        verdicts=verdicts,
        summary=summary,
        study=study,
        beyond=beyond,
        tables=tables,
        suites=SUITES,
        statuses={name: status_name(name) for name in STATUSES},
        counted=counted,
        stack_text=stack_text,
        splits=_splits(results),
        filters=FILTERS,
        data=_data(results),
        plotly=get_plotlyjs(),
        script="\n".join((folder / name).read_text() for name in SCRIPTS),
    )
    output.write_text(page, encoding="utf-8")
