"""Turns journal lines into rows, one for the latest outcome of each case."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ..host.errors import Fatal
from ..worker.records.types import Header, Record, Step
from . import journals
from .columns import COLUMNS, SERIES, TEXTS
from .inputs import Versions

# A row holds its series, and then these three groups of columns.
COPIED = [name for name, column in COLUMNS.items() if not column.value and name not in SERIES]
DERIVED = {name: c.value for name, c in COLUMNS.items() if c.value and not c.of_shape}
OF_SHAPE = {name: c.value for name, c in COLUMNS.items() if c.value and c.of_shape}
NAMES = [*SERIES, *COPIED, *DERIVED, *OF_SHAPE]
WHEN = NAMES.index("measured_at")

Series = tuple[str, ...]
Headers = dict[Series, Header]


class Reader:
    def __init__(self) -> None:
        self.headers: Headers = {}
        self.units: dict[Series, set[str]] = defaultdict(set)
        self.versions: dict[Any, Versions] = defaultdict(Versions)
        self.rows: dict[tuple[Series, str], tuple[Any, ...]] = {}
        self.lines: dict[tuple[Series, str], int] = defaultdict(int)
        self.timings: dict[tuple[Series, str], list[Record]] = defaultdict(list)
        self.shapes: dict[tuple[str, ...], list[Any]] = {}
        self.steps: dict[Series, list[tuple[str, Step]]] = defaultdict(list)  # and when
        self.spelt: dict[str, str] = {}

    def read(self, origin: str, path: Path, machine: Callable[[Header], str]) -> None:
        for number, header, record in journals.entries(path):
            if record is None:
                series = self._begin(origin, header, machine(header))
            self.versions[owner(series)].note(header, record)
            if record is None:
                continue
            key = series, record["key"]
            self.lines[key] += 1
            if header.get("timings"):
                self.timings[key].append(record)
            elif key in self.rows and self.rows[key][WHEN] > record["measured_at"]:
                continue
            try:
                self.rows[key] = self.row(series, header, record)
            except (LookupError, TypeError, ValueError, ArithmeticError) as error:
                problem = f"its shape cannot be read ({error!r})"
                raise Fatal(f"{path}, line {number}: {problem}.") from None

    def _begin(self, origin: str, header: Header, machine: str) -> Series:
        """Notes a header, and returns its series."""
        name, started = header["platform"], header.get("started_at", "")
        if header.get("timings"):  # people spell one device in several ways
            name = self.spelt.setdefault(name.casefold(), name)
        series = name, origin, header["series"], header["run"], machine, header.get("label", "")
        if started >= self.headers.get(series, {}).get("started_at", ""):
            self.headers[series] = header
        self.steps[series] += [(started, step) for step in header.get("steps", ())]
        self.units[series].add(header.get("unit", ""))
        return series

    def row(self, series: Series, header: Header, record: Record) -> tuple[Any, ...]:
        case = record["suite"], record["case"], record["implementation"]
        if case not in self.shapes or record["suite"] == "external":
            self.shapes[case] = [value(header, record) for value in OF_SHAPE.values()]
        derived = [value(header, record) for value in DERIVED.values()]
        return (*series, *map(record.get, COPIED), *derived, *self.shapes[case])

    def table(self) -> pd.DataFrame:
        """Text stays in Python objects, which are quicker than Arrow's in small tables."""
        table = pd.DataFrame(list(self.rows.values()), columns=NAMES, dtype=object)
        table = table.astype({name: c.dtype for name, c in COLUMNS.items() if name not in TEXTS})
        return table.fillna(dict.fromkeys(TEXTS, ""))


def owner(series: Series) -> Any:
    """Whose inputs a series measured."""
    _, origin, _, _, machine, label = series
    return origin if origin == "local" else (origin, machine, label)
