"""`accelbench import`: a journal from elsewhere, or a CSV file of timings."""

import gzip
import hashlib
from pathlib import Path

from ..config.schema import Config
from ..host import paths
from ..host.errors import Fatal
from ..worker.records import journal
from ..worker.records.types import Header, Record
from .names import counted
from .rows import Reader
from .timings_csv import Settings, Timings

Entries = list[tuple[Header, Record | None]]


def import_file(
    path: Path,
    config: Config,
    given: Settings | None = None,
    renamed: Settings | None = None,
    label: str = "",
) -> str:
    if not path.is_file():
        raise Fatal(f"there is no file {path}.")
    with path.open("rb") as file:
        is_journal = path.name.endswith((".jsonl", ".jsonl.gz")) or file.read(1) == b"{"
    if is_journal and (given or renamed):
        raise Fatal(f"{path} is a journal. --set and --column are for CSV files.")
    notes: list[str] = []
    if is_journal:
        entries = _journal(path, label)
    else:
        timings = Timings(path, config.catalogue, given or {}, renamed or {})
        entries, notes = list(timings.entries(label)), timings.notes
    count = sum(record is not None for _, record in entries)
    if not count:
        raise Fatal(" ".join([f"{path} holds no measurements.", *notes]))
    # Named by its content, so that importing it again changes nothing.
    packed = pack(entries)
    target = paths.IMPORTED / f"{hashlib.sha256(packed).hexdigest()[:16]}.jsonl.gz"
    if target.exists():
        return f"{path} was imported before; nothing changed."
    if not is_journal:
        notes += _overlaps(entries)
    with paths.replacing(target) as scratch:
        scratch.write_bytes(gzip.compress(packed, 6, mtime=0))
    platforms = ", ".join(dict.fromkeys(header["platform"] for header, _ in entries))
    head = f"Imported {counted(count, 'case')} for {platforms}, as {target}."
    return "\n  ".join([head, *notes, "To draw them: accelbench run --config 'platforms=[]'"])


def _journal(path: Path, label: str) -> Entries:
    Reader().read("imported", path, lambda header: "")  # refuses now what would stop later runs
    entries = [(header, record) for _, header, record in journal.entries(path)]
    if label:
        for header, _ in entries:
            header["label"] = label
    return entries


def _overlaps(entries: Entries) -> list[str]:
    """A note for each earlier CSV import that has some of these cases."""

    def case(header: Header, record: Record) -> tuple[str, ...]:
        return header["series"], header.get("label", ""), record["key"]

    ours, notes = {case(header, record) for header, record in entries if record}, []
    for path in journal.files(paths.IMPORTED):
        _, header, _ = next(journal.entries(path))
        if not header.get("timings"):
            continue
        if shared := sum(case(*entry) in ours for entry in journal.read(path)):
            notes.append(
                f"{path} has {shared:,} of these cases too, and their times are pooled as repeats. "
                "Delete that file if this one replaces it, or keep them apart with --label."
            )
    return notes


def pack(entries: Entries) -> bytes:
    lines, last = [], None
    for header, record in entries:
        if header is not last:
            lines.append(journal.line(header))
        if record:
            lines.append(journal.line(record))
        last = header
    return b"".join(lines)
