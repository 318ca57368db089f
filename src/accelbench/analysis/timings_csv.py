"""Reads a CSV file of other people's timings as journal entries, marked as not checked."""

import difflib
import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from ..config.catalogue import Platform, recognised
from ..config.fields import chosen, precision_name
from ..config.row import Row
from ..host.errors import Fatal, unknown
from ..host.paths import SHIPPED
from ..plan.planner import make_case
from ..plan.suites import SUITES, Point
from ..worker import ops
from ..worker.records import journal
from ..worker.records.migrate import timings_series
from ..worker.records.outcomes import STATUSES
from ..worker.records.privacy import public
from ..worker.records.types import Header, Record
from .names import counted, listed
from .repeats import pooled
from .sheets import UNITS, decimal_mark, plain, read_sheet, seconds

STEMS = ("time", "latency", "runtime", "duration", "elapsed", "median", "median_time", "mean_time")
TIMES = {f"{stem}_{link}{unit}": unit for stem in STEMS for link in ("", "in_") for unit in UNITS}
TIMES |= dict.fromkeys(STEMS, "") | {unit: unit for unit in UNITS if len(unit) > 1}
SPELLINGS = {
    "platform": ["device", "gpu", "accelerator", "hardware"],
    "suite": ["benchmark"],
    "precision": ["dtype", "data_type", "datatype"],
    "threads": ["num_threads", "nthreads"],
}
SUITE_NAMES = {"matmul": "gemm", "linear": "gemm", "conv2d": "conv", "element_wise": "elementwise"}
SUCCESS = ("", "ok", "success", "passed", "pass", "done")
GENERAL = ["device", "label", "variant", "status", "reason", "measured_at", "implementation"]
INTERVAL = ["time_low_s", "time_high_s"]
OURS = {
    *SPELLINGS, *GENERAL, *TIMES, "m", "n", "k", "rows", "product",
    *(name for suite in SUITES.values() for name in suite.spellings),
}  # fmt: skip
_ALIASES = [SPELLINGS, *(suite.spellings for suite in SUITES.values())]
KNOWN = OURS.union(*(names for spellings in _ALIASES for names in spellings.values()))

Settings = Mapping[str, str]


class Timings:
    """`given` holds values for missing columns, and `renamed` the file's name for each of ours."""

    def __init__(
        self, path: Path, catalogue: dict[str, Platform], given: Settings, renamed: Settings
    ) -> None:
        self.path, self.catalogue = path, catalogue
        self.notes: list[str] = []
        given = {plain(name): value for name, value in given.items()}
        renamed = {plain(ours): plain(theirs) for ours, theirs in renamed.items()}
        self.sheet = sheet = read_sheet(path, {*KNOWN, *renamed.values()})
        if strange := {*given, *renamed} - OURS:
            raise Fatal(f"--set, --column: {unknown('column', min(strange), OURS)}")
        if missing := set(renamed.values()) - sheet.names.keys():
            raise Fatal(f"{path}: {unknown('column', min(missing), filter(None, sheet.names))}")
        # The file's column for each name that a row is asked for.
        self.columns = {name: name for name in sheet.names if name not in renamed.values()}
        self.columns |= renamed
        for name in given.keys() & self.columns.keys():
            if any(cells[self.columns[name]] not in ("", given[name]) for _, cells in sheet.rows):
                advice = "--set is for missing ones."
                raise Fatal(f"{path} has other values in its column '{name}'. {advice}")
        self.rows = [
            (number, Row({ours: cells[theirs] for ours, theirs in self.columns.items()} | given))
            for number, cells in sheet.rows
        ]
        times = (renamed.keys() & TIMES) or (self.columns.keys() & TIMES)
        if len(times) != 1:
            names = ", ".join(filter(None, sheet.names.values()))
            raise Fatal(
                f"{path} needs exactly one time column, such as time_s, time_ms or time_us. It "
                f"has: {names}. Name it with --column time_ms=THEIRS."
            )
        self.time = times.pop()
        cells = [row.cells.get(n, "") for _, row in self.rows for n in (self.time, *INTERVAL)]
        self.mark = decimal_mark(cells, sheet.delimiter)

    def entries(self, label: str = "") -> list[tuple[Header, Record]]:
        """A record for each case. `notes` then says what was ignored, merged or passed over."""
        headers: dict[tuple[str, ...], Header] = {}
        cases: dict[tuple[tuple[str, ...], str], list[tuple[Row, Record]]] = defaultdict(list)
        shipped = 0
        for number, row in self.rows:
            try:
                row.spellings = SPELLINGS
                if "shape" in row.cells and row.get("origin") in SHIPPED:
                    shipped += 1
                    continue
                header, record = self._header(row, label), self._record(row)
            except ValueError as error:
                raise Fatal(f"{self.path}, line {number}: {error}") from None
            source = header["series"], header.get("label", "")
            headers.setdefault(source, header)
            cases[source, record["key"]].append((row, record))
        self._account(list(cases.values()), shipped)
        return [
            (headers[source], pooled([record for _, record in cases[source, key]])[0])
            for source, key in sorted(cases)
        ]

    def _header(self, row: Row, label: str) -> Header:
        name, threads = row.text("platform"), row.number("threads", default=0)
        name = next((known for known in self.catalogue if known.lower() == name.lower()), name)
        platform = name if name in self.catalogue else recognised(name, self.catalogue) or name
        device = name
        if "platform" in row.cells:
            device = row.get("device") or name
        series = run = machine = ""
        if "shape" in row.cells:  # our own measurements.csv, which tells these apart too
            series, run, machine = row.get("series"), row.get("run"), row.get("machine")
        alias = "" if name == device else name
        header: Header = {
            "format": journal.FORMAT,
            "platform": platform,
            "run": run or "imported",
            "series": timings_series(device, threads, series, run, machine, alias),
            "device": device,
            "threads": threads or None,
            "software": {},
            "timings": True,
        }
        if machine:
            header["machine"] = machine
        if labels := ", ".join(filter(None, [label, row.get("label")])):
            header["label"] = labels
        return header

    def _point(self, row: Row) -> tuple[str, Point]:
        name = SUITE_NAMES.get(plain(row.text("suite")), row.text("suite"))
        if "shape" in row.cells and row.get("op") in ops.OPERATORS:
            shape = json.loads(row.text("shape"))
            point = Point(row.text("op"), shape, row.text("case"), row.text("implementation"))
            return chosen("suite", name, SUITES), point
        suite = SUITES[chosen("suite", name, [name for name in SUITES if SUITES[name].from_row])]
        assert suite.from_row is not None
        row.spellings = {**SPELLINGS, **suite.spellings}
        return suite.name, suite.from_row(row)

    def _record(self, row: Row) -> Record:
        variant = chosen("variant", row.get("variant") or "stock", ("stock", "tuned"))
        case = make_case(*self._point(row), precision_name(row.text("precision")), variant)
        try:
            op = ops.create(case)
        except (LookupError, TypeError) as error:
            raise ValueError(f"its shape cannot be read ({error!r}).") from None
        record = cast(Record, {**case, "measured_at": row.get("measured_at"), "status": "ok"})
        record["checked"], record["flops"], record["bytes"] = False, op.flops, op.bytes
        status, reason = plain(row.get("status")), row.get("reason")
        if status not in SUCCESS:
            status = {"oom": "out_of_memory"}.get(status, status)
            record["status"] = status if status in STATUSES else "crashed"
            record["reason"] = public(reason) or f"the imported file says {row.get('status')}"
        elif case["suite"] == "external":
            record["value"], record["unit"] = float(row.text("value")), row.get("unit")
            record["higher_is_better"] = row.flag("higher_is_better")
        else:
            record["time_s"] = seconds(row.text(self.time), self.mark, TIMES[self.time])
            record["samples"] = [[record["time_s"]]]
            low, high = map(row.get, INTERVAL)
            if low and high:
                record["time_low_s"] = seconds(low, self.mark, "s")
                record["time_high_s"] = seconds(high, self.mark, "s")
                if not record["time_low_s"] <= record["time_s"] <= record["time_high_s"]:
                    raise ValueError(f"the time lies outside its interval, {low} to {high} s.")
        return record

    def _account(self, cases: list[list[tuple[Row, Record]]], shipped: int) -> None:
        """Notes whatever did not become a timing of its own."""
        rows = [row for found in cases for row, _ in found]
        used = {self.time}.union(*(row.used for row in rows))
        absent = set().union(*(row.absent for row in rows)) - {*GENERAL, *INTERVAL}
        filled = {name for row in rows for name, cell in row.cells.items() if cell} - used
        ignored = [name for name in self.columns if name in filled]
        for name in ignored:
            # Passed over, a misspelt column would change the FLOP count.
            if name not in KNOWN and (close := difflib.get_close_matches(name, absent, 1, 0.8)):
                advice = f"Did you mean {close[0]}? Use --column, or remove it."
                raise Fatal(f"{self.path}: unknown column '{name}'. {advice}")

        def spelt(names: list[str]) -> str:
            theirs = (self.sheet.names[self.columns[name]] for name in names)
            return listed([name or "one without a name" for name in theirs])

        note = self.notes.append
        if ignored:
            note(f"Ignored columns: {spelt(ignored)}.")
        if repeated := [found for found in cases if len(found) > 1]:
            count = sum(map(len, repeated))
            note(f"{count:,} rows repeat a case, and give {counted(len(repeated), 'median')}.")
        differing = []
        for name in ignored:
            if any(len({row.cells[name] for row, _ in found}) > 1 for found in repeated):
                differing.append(name)
        if differing:
            advice = "To keep them apart, use --column label=THEIRS."
            note(f"Merged rows differ in {spelt(differing)}. {advice}")
        if failed := sum(record["status"] != "ok" for found in cases for _, record in found):
            note(f"{counted(failed, 'row')} with a status other than ok gave no timing.")
        if shipped:
            note(f"Passed over {counted(shipped, 'row')} of runs that ship with accelbench.")
        if lines := self.sheet.comments[:20]:
            note(f"Passed over as comments: line {', '.join(map(str, lines))}.")
