"""A CSV file as people save it: any delimiter, title rows, decimal commas and units."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..host.errors import Fatal
from ..host.text import read_text

MAX_BYTES = 2**29
MAX_ROWS = 10**7
TITLE_ROWS = 50
UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "millisecond", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "usec", "micros", "microsecond", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nsec", "nanos", "nanosecond", "nanoseconds"], 1e-9),
}
AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # its mark may be decimal, or group thousands
NUMBER = re.compile(r"[-+.,' eE]*\d[-+.,' eE\d]*")
WITH_UNIT = re.compile(r"(.*\d\.?) ?([a-zµμ]+)", re.IGNORECASE)


class Sheet(NamedTuple):
    names: dict[str, str]  # each column as the file spells it, by its plain name
    rows: list[tuple[int, dict[str, str]]]  # with their line numbers
    delimiter: str
    comments: list[int]  # lines that look like rows, but start with #


def plain(name: str) -> str:
    """`Time (µs)` is time_us."""
    name = unicodedata.normalize("NFKC", name).lower().replace("μ", "u")
    return re.sub(r"[\W_]+", "_", name).strip("_")


def read_sheet(path: Path, known: Collection[str]) -> Sheet:
    """The header is whichever of the first lines has the most known column names."""
    text = read_text(path, MAX_BYTES)
    most, skipped, delimiter = 1, -1, ","
    for number, line in enumerate(text.split("\n", TITLE_ROWS)[:TITLE_ROWS]):
        for mark in ",;\t|":
            if (count := len({plain(name) for name in line.split(mark)} & set(known))) > most:
                most, skipped, delimiter = count, number, mark
    if skipped < 0:
        raise Fatal(f"{path} has no header row that names a shape and a time. See --column.")
    lines = io.StringIO(text.split("\n", skipped)[-1])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header = [name.strip() for name in next(reader)]
    names = list(map(plain, header))
    for name in filter(None, names):
        if names.count(name) > 1:
            raise Fatal(f"{path} has the column '{name}' twice.")
    rows: list[tuple[int, dict[str, str]]] = []
    comments = []
    try:
        for cells in reader:
            number, cells = skipped + reader.line_num, [_unguarded(cell) for cell in cells]
            if not any(cells) or (plain(cells[0]) == names[0] and list(map(plain, cells)) == names):
                continue  # a blank line, or the header again
            if re.match(r"#(?!\d+$)", cells[0]):  # #2 is a row's number
                if len(cells) == len(names) and any(cells[1:]):
                    comments.append(number)
                continue
            if any(cells[len(names) :]):
                problem = "more values than the header has columns. Quote those with a comma."
                raise Fatal(f"{path}, line {number}: {problem}")
            if len(rows) == MAX_ROWS:
                raise Fatal(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
            rows.append((number, dict(zip(names, cells + [""] * len(names)))))
    except csv.Error as error:
        raise Fatal(f"{path}, line {skipped + reader.line_num}: {error}.") from None
    return Sheet(dict(zip(names, header)), rows, delimiter, comments)


def _unguarded(cell: str) -> str:
    """Without stray spaces, and the apostrophe that keeps a spreadsheet from running it."""
    cell = " ".join(cell.split())
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def _split(text: str) -> tuple[str, str]:
    """A cell's number, and its unit if it has one."""
    match = WITH_UNIT.fullmatch(text)
    return (match[1], plain(match[2])) if match and plain(match[2]) in UNITS else (text, "")


def decimal_mark(times: list[str], delimiter: str) -> str | None:
    """The mark that the column's unambiguous values use. None if they leave a doubt."""
    numbers = (_split(text)[0] for text in times)
    times = [text for text in numbers if NUMBER.fullmatch(text)]  # a failed row may hold words
    clear = [text for text in times if re.search("[.,]", text) and not AMBIGUOUS.fullmatch(text)]
    marks = {max(".,", key=text.rfind) for text in clear}  # the last in each value
    if not marks and delimiter != ";" and not any("," in text for text in times):
        return "."
    return marks.pop() if len(marks) == 1 else None


def seconds(cell: str, mark: str | None, unit: str) -> float:
    """A cell's time in seconds. A unit in the cell overrides the column's."""
    text, own = _split(cell)
    if not (own or unit):
        raise ValueError(f"the time '{cell}' has no unit. Name it, as in --column time_ms=THEIRS.")
    if mark is None and ("," in text or AMBIGUOUS.fullmatch(text)):
        advice = "Use one decimal mark, and no thousands separators."
        raise ValueError(f"the time '{text}' is ambiguous. {advice}")
    text = re.sub(r"(?<=\d)[ '](?=\d{3}\b)", "", text)  # thousands
    text = text.replace(".", "").replace(",", ".") if mark == "," else text.replace(",", "")
    try:
        value = float(text)
    except ValueError:
        raise ValueError(f"the time '{cell}' is not a number.") from None
    if not 1e-15 < value < 1e15:
        raise ValueError(f"the time '{cell}' is not a positive duration.")
    return float(f"{value * UNITS[own or unit]:.12g}")
