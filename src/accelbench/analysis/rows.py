"""Turns journal lines into rows, one for the latest outcome of each case."""

import json
import statistics
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..host.errors import Fatal
from ..plan.suites import SUITES
from ..worker import ops
from ..worker.records.privacy import part
from ..worker.records.types import Header, Record, Step
from . import journals
from .inputs import Versions
from .names import framework

SERIES = ["platform", "origin", "series", "run", "machine", "label"]
CURVE = ["suite", "implementation", "precision", "variant"]
TIMES = ["time_s", "time_low_s", "time_high_s", "prepare_s", "sustained_s", "host_s"]
NUMBERS = [*TIMES, "error", "joules", "watts", "idle_watts", "busy", "value"]
TEXTS = ["case", *CURVE, "route", "status", "reason", "measured_at", "cache", "unit", "op"]
OTHERS = [*NUMBERS, "flops", "bytes", "checked", "predicted", "higher_is_better"]
OF_SHAPE = ["x", "line", "panel", "name", "n", "shape", "part"]
DERIVED = [
    "samples",
    "flags",
    "clock_mhz",
    "visits",
    "too_big",
    "limit_s",
    "device",
    "threads",
    "framework",
]
FULL = 0.75  # of a device's memory: beyond it, a library's workspace may not fit beside a case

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
        self.places: dict[tuple[str, ...], tuple[Any, ...]] = {}
        self.shared: dict[Any, Any] = {}  # one copy of each text
        self.steps: dict[Series, list[tuple[str, Step]]] = defaultdict(list)  # and when
        self.spelt: dict[str, str] = {}

    def read(self, origin: str, path: Path, machine: Callable[[Header], str]) -> None:
        at = len(SERIES) + TEXTS.index("measured_at")
        for number, header, record in journals.entries(path):
            if record is None:
                name = header["platform"]
                name = (
                    self.spelt.setdefault(name.casefold(), name) if header.get("timings") else name
                )
                series = (
                    name,
                    origin,
                    header["series"],
                    header["run"],
                    machine(header),
                    header.get("label", ""),
                )
                versions = self.versions[owner(series)]
                if header.get("started_at", "") >= self.headers.get(series, {}).get(
                    "started_at", ""
                ):
                    self.headers[series] = header
                self.steps[series] += [(header["started_at"], s) for s in header.get("steps", ())]
                self.units[series].add(header.get("unit", ""))
            versions.note(header, record)
            if record is None:
                continue
            key = series, record["key"]
            self.lines[key] += 1
            if header.get("timings"):
                self.timings[key].append(record)
            elif key in self.rows and self.rows[key][at] > record["measured_at"]:
                continue
            try:
                self.rows[key] = self.row(series, header, record)
            except (LookupError, TypeError, ValueError, ArithmeticError) as error:
                raise Fatal(
                    f"{path}, line {number}: its shape cannot be read ({error!r})."
                ) from None

    def row(self, series: Series, header: Header, record: Record) -> tuple[Any, ...]:
        place = record["suite"], record["case"], record["implementation"]
        if place not in self.places or record["suite"] == "external":
            self.places[place] = _place(record)
        room = FULL * header.get("memory_bytes", np.inf)
        failed = record["status"] == "out_of_memory" and record["op"] in ops.OPERATORS
        return (
            *series,
            *[self.shared.setdefault(text := record.get(name, ""), text) for name in TEXTS],
            *map(record.get, OTHERS),
            *self.places[place],
            sum(map(len, record.get("samples", ()))),
            " ".join(record.get("flags", ())),
            min(record.get("clock_mhz", ()), default=None),
            _visits(record) if "clock_mhz" in record else None,
            failed and ops.create(record).memory > room,
            record.get("limits", [np.nan])[0] if record["status"] == "too_slow" else np.nan,
            header["device"],
            header["threads"],
            framework(header),
        )


def owner(series: Series) -> Any:
    """Whose inputs a series measured."""
    _, origin, _, _, machine, label = series
    return origin if origin == "local" else (origin, machine, label)


def _visits(record: Record) -> list[tuple[float, float]]:
    """Clock and seconds. Where there are fewer clocks, the first visit was the checked call."""
    pairs = zip(record["clock_mhz"][::-1], record.get("samples", [])[::-1])
    return [(clock, statistics.median(samples)) for clock, samples in pairs]


def _place(record: Record) -> tuple[Any, ...]:
    """The columns in OF_SHAPE. The first three say where a case stands in its suite's figure."""
    shape, suite, x, line, panel = record["shape"], SUITES.get(record["suite"]), np.nan, "", ""
    if suite and suite.plots:
        plot, kind = suite.plots[0], record["implementation"]
        x, line, panel = plot.x(shape), plot.line(shape, kind), plot.panel(shape, kind)
    text = json.dumps(shape, separators=(",", ":"))
    return (
        float(x),
        line,
        panel,
        str(shape.get("name", "")),
        float(shape.get("n", np.nan)),
        text,
        part(shape),
    )
