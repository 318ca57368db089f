"""The journal as one table, with a row for the latest outcome of each case."""

import csv
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..host.paths import ORIGINS, SHIPPED
from ..plan.suites import SUITES
from ..worker.records import journal
from ..worker.timing.clocks import FULL_CLOCK
from . import journals
from .columns import SERIES
from .inputs import Versions
from .repeats import pooled
from .rows import Headers, Reader, owner

FORMULA = ("=", "+", "-", "@", "\t", "\r")
ROWS_AT_ONCE = 50_000
STEP_NAMES = ("model", "step", "batch", "sequence", "precision")


def load(archived: bool = True) -> tuple[pd.DataFrame, Headers]:
    """The cases, and the header of each series, by the columns in SERIES.

    A row stands for `lines` of the journal, and `replaced` of those no longer count.
    """
    reader = Reader()
    for origin in (name for name in ORIGINS if archived or name not in SHIPPED):
        machine = journals.machines(origin)
        for path in journal.files(ORIGINS[origin]):
            reader.read(origin, path, machine)
    replaced = {key: count - 1 for key, count in reader.lines.items()}
    # In an order of their own, so that it does not matter how they were split into files.
    timings = sorted(reader.timings.items(), key=lambda t: (t[0][0], t[1][0]["case"], t[0]))
    for key, records in timings:
        reader.rows[key] = reader.rows.pop(key)
        if len(records) > 1:
            record, replaced[key] = pooled(records)
            reader.rows[key] = reader.row(key[0], reader.headers[key[0]], record)
    table = reader.table()
    table["lines"] = [reader.lines[key] for key in reader.rows]
    table["replaced"] = [replaced[key] for key in reader.rows]
    table["tflops"] = (table["flops"].astype(float) / table["time_s"] / 1e12).replace(0, np.nan)
    table["gbs"] = table["bytes"].astype(float) / table["time_s"] / 1e9
    _split_by_clock(table)
    for series, header in reader.headers.items():
        header["units"] = len(reader.units[series] - {""})
        steps = (step for _, step in sorted(reader.steps[series], key=lambda pair: pair[0]))
        # The latest version of each model.
        header["steps"] = list({tuple(map(s.get, STEP_NAMES)): s for s in steps}.values())
    _mark_outdated(table, reader.versions, reader.headers)
    return table.drop(columns="visits"), reader.headers


def _mark_outdated(table: pd.DataFrame, versions: dict[Any, Versions], headers: Headers) -> None:
    for series, cases in table.groupby(SERIES):
        inputs = versions[owner(series)]
        names = cases["part"].map(inputs.outdated()).dropna()
        table.loc[names.index, "set_aside"] = "an earlier version of " + names.astype(str)
        calls = {name for step in headers[series]["steps"] for name in step["calls"]}
        stale = cases.index[cases["op"].eq("calls.Call") & ~cases["part"].isin(calls)]
        table.loc[stale, "set_aside"] = "no current version of a model makes these calls"
        for case in cases[cases["suite"].eq("external") & cases["status"].ne("ok")].itertuples():
            if inputs.dropped(case.platform, case.part):
                table.loc[case.Index, "set_aside"] = f"{case.case} failed, and has left the config"
    unknown = ~table["suite"].isin(SUITES)
    table.loc[unknown, "set_aside"] = "no suite is called " + table["suite"][unknown]
    table["outdated"] = table["set_aside"] != ""


def _split_by_clock(table: pd.DataFrame) -> None:
    """A case's time over its visits at full clock, and over those that were held below it."""
    for _, cases in table[table["clock_mhz"].notna()].groupby(SERIES):
        full = FULL_CLOCK * max(max(visits)[0] for visits in cases["visits"])
        for column, at_full in (("burst_s", True), ("sustained_s", False)):
            times = []
            for visits in cases["visits"]:
                chosen = [seconds for clock, seconds in visits if (clock >= full) == at_full]
                times.append(statistics.median(chosen) if chosen else np.nan)
            # The energy suite has measured its sustained time outright.
            table[column] = table[column].fillna(pd.Series(times, cases.index))


def _cells(column: pd.Series) -> list[Any]:
    cells = column.astype(object).where(column.notna(), "").tolist()
    if pd.api.types.is_numeric_dtype(column):
        return cells
    texts = (cell for cell in set(cells) if isinstance(cell, str))
    guarded = {text: f"'{text}" for text in texts if text.startswith(FORMULA)}
    return [guarded.get(cell, cell) for cell in cells] if guarded else cells


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would take for a formula gets a leading apostrophe."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")  # twice as quick as pandas
        writer.writerow(_cells(table.columns.to_series()))
        for start in range(0, len(table), ROWS_AT_ONCE):
            columns = table[start : start + ROWS_AT_ONCE].items()
            writer.writerows(zip(*(_cells(column) for _, column in columns)))
