"""The tables stage: each table that has rows, as LaTeX and as CSV."""

from pathlib import Path

import pandas as pd

from ...analysis.measurements import write_csv
from ...host.paths import write_json
from ...study.claims import TABLED, Verdict
from ...study.evidence import Evidence
from . import extra as extra_tables
from . import study as study_tables
from .means import Means
from .models import models, networks
from .table import Table


def write_all(evidence: Evidence, verdicts: list[Verdict], folder: Path) -> dict[str, Table]:
    results = evidence.results
    tables = [
        study_tables.devices(),
        study_tables.provenance(results),
        *(Means(evidence, verdicts, suite).table() for suite in TABLED),
        study_tables.claims(verdicts),
        study_tables.independent(evidence),
        extra_tables.bounds(results),
        networks(results),
        models(results),
        extra_tables.outcomes(results),
        extra_tables.sustained(results),
        extra_tables.applications(results),
        extra_tables.energy(results),
        extra_tables.precisions(results),
        extra_tables.external(results),
    ]
    filled = {table.name: table for table in tables if table.rows}
    write_json(folder / "index.json", [vars(table) for table in filled.values()])
    for name, table in filled.items():
        (folder / f"{name}.tex").write_text(table.latex())
        write_csv(pd.DataFrame(table.rows, columns=table.full_header()), folder / f"{name}.csv")
    return filled
