"""Reads journal files, and refuses by line whatever would break a later stage."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from ..host.errors import Fatal
from ..host.paths import ORIGINS
from ..worker.records import journal
from ..worker.records.precision import PRECISIONS
from ..worker.records.privacy import digest
from ..worker.records.types import Header, Record

_adapter = functools.cache(TypeAdapter)


def _problem(header: Header, record: Record | None) -> str:
    try:
        _adapter(Record if record else Header).validate_python(record or header, strict=True)
    except ValidationError as error:
        problem = error.errors()[0]
        return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    if not record:
        return "" if header.get("timings") or "launcher" in header else "the header lacks launcher"
    if record["precision"] not in PRECISIONS:
        return f"the precision {record['precision']} is unknown"
    times: list[Any] = [record.get(name, 1) for name in ("time_s", "time_low_s", "time_high_s")]
    if not all(0 < seconds < math.inf for seconds in times) or not all(record.get("samples", ())):
        return "a time is missing, or is no positive number"
    return ""


def entries(path: Path) -> Iterator[tuple[int, Header, Record | None]]:
    for number, header, record in journal.entries(path, from_json):  # thrice as quick as json
        if problem := _problem(header, record):
            raise Fatal(f"{path}, line {number}: {problem}. Mend or remove that line.")
        yield number, header, record


def machines(origin: str) -> Callable[[Header], str]:
    """Gives a header's machine. Format 1 names none, so that of a later, like run stands in."""
    known = defaultdict(set)
    for path in journal.files(ORIGINS[origin]):
        for _, header, _ in itertools.islice(entries(path), 1):
            if "machine" in header:
                host = header["platform"], header["device"], header.get("host")
                known[host].add(header["machine"])

    def machine(header: Header) -> str:
        if "machine" in header or header.get("timings"):
            return header.get("machine", "")
        if origin != "local":
            return digest([header.get(name) for name in ("host", "os", "memory_bytes")], 6)
        alike = known[header["platform"], header["device"], header.get("host")]
        return min(alike) if len(alike) == 1 else ""

    return machine


def strays() -> list[str]:
    """Files among the journal's that are not read."""
    folders = ORIGINS["local"], ORIGINS["imported"]
    others = (set(journal.everything(folder)) - set(journal.files(folder)) for folder in folders)
    return sorted(file.name for files in others for file in files)
