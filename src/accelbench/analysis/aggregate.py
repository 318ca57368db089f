"""The aggregate stage."""

from collections.abc import Iterable
from pathlib import Path

from .. import receipts
from ..config import Config
from . import measurements
from .results import Results, select
from .summary import summarize


def aggregate(
    config: Config, measured: Iterable[str], cases_csv: Path, summary_csv: Path
) -> tuple[Results, receipts.Receipt]:
    # Noted before reading, so that a file which arrives meanwhile triggers another run.
    receipt = receipts.watching(measurements.ORIGINS.values())
    table, headers = measurements.load(config.archived)
    current = {receipts.read(path).get("series", "") for path in measured}
    results = select(table, headers, config, current)
    measurements.write_csv(table[measurements.COLUMNS], cases_csv)
    measurements.write_csv(summarize(table, results), summary_csv)
    # Without the lookups that the summary has cached.
    return Results(results.cases, results.sources, headers, results.wanted_baseline), receipt
