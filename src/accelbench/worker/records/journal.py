"""The journal: append-only JSON lines. A header line describes the records that follow it."""

from __future__ import annotations

import gzip
import json
import os
import time
import zlib
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

from . import migrate
from .outcomes import STATUSES, Fatal
from .types import Header, Record

FORMAT = 2
HEADER_FIELDS = {"format", "platform", "run", "series", "device", "threads", "software"}
RECORD_FIELDS = {"key", "suite", "case", "op", "shape", "implementation", "precision", "variant"}


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def line(entry: Header | Record) -> bytes:
    return json.dumps(entry, separators=(",", ":")).encode() + b"\n"


def files(path: Path) -> list[Path]:
    """The journal files in a folder and below it, or the file itself."""
    if path.is_file():
        return [path]
    return [file for file in everything(path) if file.name.endswith((".jsonl", ".jsonl.gz"))]


def everything(folder: Path) -> list[Path]:
    """But for hidden files, and the imported ones, which are an origin of their own."""
    found = []
    for path in sorted(folder.glob("[!.]*")):
        if not path.is_dir():
            found.append(path)
        elif path.name != "imported":
            found += everything(path)
    return found


def entries(
    path: Path, parse: Callable[[bytes], Any] = json.loads
) -> Iterator[tuple[int, Header, Record | None]]:
    """Each line's number, header and record. A last line cut short by a crash is passed over."""
    header: Header | None = None
    old = False
    for number, text in _lines(path):
        try:
            entry = parse(text)
        except ValueError:
            if not text.endswith(b"\n") or not text.strip():
                continue
            entry = None
        if isinstance(entry, dict) and "format" in entry:
            header, old = _checked_header(entry, path, number), entry["format"] == 1
            header = migrate.header(header) if old else header
            yield number, header, None
        elif header is not None and _is_record(entry):
            yield number, header, migrate.record(entry) if old else entry
        else:
            raise Fatal(f"{path}, line {number}: not a journal entry. Mend or remove that line.")


def read(path: Path) -> Iterator[tuple[Header, Record]]:
    return ((header, record) for _, header, record in entries(path) if record)


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            yield from enumerate(stream, 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Fatal(f"{path} cannot be read: {error}") from error


def _checked_header(entry: Any, path: Path, number: int) -> Header:
    if entry["format"] not in (1, FORMAT):
        raise Fatal(
            f"{path} is in journal format {entry['format']}, and this accelbench reads up to "
            f"{FORMAT}. Upgrade accelbench, or move the file out of the journal."
        )
    missing = HEADER_FIELDS - entry.keys()
    if missing:
        raise Fatal(f"{path}, line {number}: the header lacks {', '.join(sorted(missing))}.")
    return entry


def _is_record(entry: Any) -> bool:
    if not isinstance(entry, dict) or not entry.keys() >= RECORD_FIELDS:
        return False
    if entry.get("status") not in STATUSES or "measured_at" not in entry:
        return False
    time_s = entry.get("time_s")
    timed = isinstance(time_s, (int, float)) and time_s > 0
    return entry["status"] != "ok" or timed or "value" in entry


class Writer:
    """Appends to one file, which is made by the first call."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path = path
        self.header: Header | None = header

    def append(self, records: Sequence[Record], sync: bool = True) -> None:
        """Without `sync` the records outlive this process, though not a power cut."""
        text = b"".join(map(line, records))
        try:
            if self.header is not None:
                self._drop_torn_line()
                text, self.header = line(self.header) + text, None
            with self.path.open("ab") as stream:
                stream.write(text)
                stream.flush()
                if sync:
                    os.fsync(stream.fileno())
        except OSError as error:
            raise Fatal(
                f"cannot write the journal {self.path}: {error.strerror}. "
                "Finished cases are kept; the same command resumes."
            ) from error

    def _drop_torn_line(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.exists():
            os.truncate(self.path, self.path.read_bytes().rfind(b"\n") + 1)
