"""The columns of the table of cases. The public ones are measurements.csv, in this order."""

import json
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..plan.suites import SUITES
from ..worker import ops
from ..worker.records.privacy import part
from ..worker.records.types import Header, Record
from .names import framework

SERIES = ["platform", "origin", "series", "run", "machine", "label"]
CURVE = ["suite", "implementation", "precision", "variant"]
FULL = 0.75  # of a device's memory: beyond it, a library's workspace may not fit beside a case


class Column(NamedTuple):
    dtype: Any
    value: Callable[[Header, Record], Any] | None = None  # else the record's field of that name
    of_shape: bool = False  # the value is worked out once for each shape
    public: bool = True


def _size(header: Header, record: Record) -> float | None:
    suite = SUITES.get(record["suite"])
    return float(suite.size(record["shape"])) if suite and suite.size else None


def _shape(header: Header, record: Record) -> str:
    return json.dumps(record["shape"], separators=(",", ":"))


def _visits(header: Header, record: Record) -> list[tuple[float, float]] | None:
    """Each visit's clock and seconds. The checked call, which comes first, may have no clock."""
    if "clock_mhz" not in record:
        return None
    pairs = zip(record["clock_mhz"][::-1], record.get("samples", [])[::-1])
    return [(clock, statistics.median(samples)) for clock, samples in pairs]


def _too_big(header: Header, record: Record) -> bool:
    if record["status"] != "out_of_memory" or record["op"] not in ops.OPERATORS:
        return False
    return ops.create(record).memory > FULL * header.get("memory_bytes", np.inf)


def _limit(header: Header, record: Record) -> float | None:
    return record.get("limits", [np.nan])[0] if record["status"] == "too_slow" else None


COLUMNS = {
    **dict.fromkeys(["platform", "origin", "series", "run"], Column(str)),
    **dict.fromkeys(["suite", "case", "implementation", "precision", "variant"], Column(str)),
    "route": Column(str),
    "checked": Column(bool),
    "status": Column(str),
    "flops": Column(object),  # exact, and at times too large for int64
    "bytes": Column(object),
    **dict.fromkeys(["time_s", "time_low_s", "time_high_s", "tflops", "error"], Column(float)),
    "measured_at": Column(str),
    "reason": Column(str),
    "predicted": Column(bool),
    "gbs": Column(float),
    "samples": Column(int, lambda _, record: sum(map(len, record.get("samples", ())))),
    "flags": Column(str, lambda _, record: " ".join(record.get("flags", ()))),
    "cache": Column(str),
    "clock_mhz": Column(float, lambda _, record: min(record.get("clock_mhz", ()), default=None)),
    **dict.fromkeys(["prepare_s", "joules", "watts", "idle_watts", "value"], Column(float)),
    "unit": Column(str),
    "higher_is_better": Column("boolean"),
    "device": Column(str, lambda header, _: header["device"]),
    "threads": Column("Int64", lambda header, _: header["threads"]),
    **dict.fromkeys(["busy", "burst_s", "sustained_s"], Column(float)),
    **dict.fromkeys(["machine", "label", "set_aside", "op"], Column(str)),
    "shape": Column(str, _shape, of_shape=True),
    "host_s": Column(float),
    "framework": Column(str, lambda header, _: framework(header)),
    # For the later stages alone.
    "x": Column(float, _size, of_shape=True, public=False),
    "name": Column(str, lambda _, record: record["shape"].get("name"), of_shape=True, public=False),
    "part": Column(str, lambda _, record: part(record["shape"]), of_shape=True, public=False),
    "visits": Column(object, _visits, public=False),
    "too_big": Column(bool, _too_big, public=False),
    "limit_s": Column(float, _limit, public=False),
}
PUBLIC = [name for name, column in COLUMNS.items() if column.public]
TEXTS = [name for name, column in COLUMNS.items() if column.dtype is str]
