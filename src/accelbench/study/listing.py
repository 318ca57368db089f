"""claims.csv: the verdicts, and the evidence that stands beside them."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..host.paths import read_json
from ..plan.suites import SUITES
from .carried import answers
from .claims import Verdict, cell_id
from .evidence import Evidence
from .independent import Independent

NO_VERDICT = "evidence only"
COLUMNS = [
    *("claim", "statement", "verdict", "evidence", "software", "in_own_tables", "published"),
    *("measured", "low", "high", "shared_cases", "independent", "independent_cases"),
    *("independent_source", "independent_ratio", "independent_study", "source"),
]


def read_verdicts(path: Path) -> list[Verdict]:
    return [Verdict(**fields) for fields in read_json(path)]


def _beside(entry: Independent) -> dict[str, Any]:
    return {
        "independent": entry.ratio.value,
        "independent_cases": entry.ratio.cases,
        "independent_source": entry.label,
        "independent_ratio": entry.name,
        "independent_study": entry.study,
    }


def claims_table(evidence: Evidence, verdicts: list[Verdict]) -> pd.DataFrame:
    rows, theirs = [], evidence.independent
    for verdict in verdicts:
        row = {**vars(verdict), "software": verdict.software}
        sets = [e for e in theirs if e.cell and cell_id(e.cell, e.precision) == verdict.claim]
        rows += [row | _beside(entry) for entry in sets] or [row]
    for entry in (entry for entry in theirs if not entry.cell):
        name = f"{entry.suite} {entry.platform} {entry.precision}"
        statement = f"{SUITES[entry.suite].title}, {entry.name}"
        rows.append({"claim": name, "statement": statement, "verdict": NO_VERDICT} | _beside(entry))
    for source, answered in answers(evidence):
        for name, (statement, found) in answered.items():
            row = {"claim": name, "statement": statement, "verdict": NO_VERDICT}
            row |= {"source": str(source), "evidence": f"{found} on {source.phrase}"}
            rows.append(row | dict(zip(("measured", "low", "high", "shared_cases"), found)))
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.astype({"shared_cases": "Int64", "independent_cases": "Int64"})
