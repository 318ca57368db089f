"""The stages of rules/aggregate.smk."""

from dataclasses import asdict
from pathlib import Path

from ...analysis import measurements
from ...analysis.headlines import headlines
from ...analysis.models import model_tables
from ...analysis.results import Results
from ...analysis.selection import select
from ...analysis.summary import summarize
from ...host.paths import write_json
from ...study.claims import Judge
from ...study.evidence import Evidence
from ...study.listing import claims_table
from .. import outputs
from . import Step


def aggregate(
    step: Step,
    cases_csv: Path,
    summary_csv: Path,
    models_csv: Path,
    operators_csv: Path,
    shown: Path,
) -> None:
    table, headers = measurements.load(step.config.archived)
    results = select(table, headers, step.config)
    measurements.write_csv(table[measurements.COLUMNS], cases_csv)
    measurements.write_csv(summarize(table, results), summary_csv)
    for found, path in zip(model_tables(results), (models_csv, operators_csv)):
        measurements.write_csv(found, path)
    outputs.claim([cases_csv, summary_csv, models_csv, operators_csv])
    results.save(shown)
    (shown / "headlines.txt").write_text(headlines(results))


def claims(step: Step, shown: Path, claims_csv: Path, output: Path) -> None:
    evidence = Evidence(Results.read(shown, step.config), step.config)
    verdicts = Judge(evidence).verdicts()
    measurements.write_csv(claims_table(evidence, verdicts), claims_csv)
    outputs.claim([claims_csv])
    write_json(output, [asdict(verdict) for verdict in verdicts])
