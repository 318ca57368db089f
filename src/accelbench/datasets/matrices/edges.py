"""Reads a graph's edge list as its adjacency matrix."""

import csv
import io
import re
from decimal import Decimal
from typing import TextIO

import numpy as np
import pandas as pd
from scipy import sparse

from ...host.terminal import console
from .limits import check_size, check_unpacked

CHUNK = 2**24
FIRST_LINES = 50
# A spreadsheet's error in the first cell is no comment.
COMMENT = re.compile(r"^[ \t\"]*[#%](?!N/A|NAME\?|[A-Z/0]+!).*", re.MULTILINE)
NUMBER = re.compile(r"\d+(\.0*)?|\d{1,3}([,\s]\d{3})+|\d(\.\d+)?[eE]\+?[01]?\d")
SHORTENED = 10**11  # a spreadsheet writes ids from here on with an exponent, and drops digits
SOURCE = re.compile(r"(source|src|from|start|head|u|row|node_?1|id_?1)(_?node)?(_?id)?")
TARGET = re.compile(
    r"(target|dst|dest|destination|to|end|tail|v|col|column|node_?2|id_?2)(_?node)?(_?id)?"
)


def _layout(lines: list[str]) -> tuple[str, int, list[int], bool]:
    """The separator, the lines above the edges, their two columns, and if ids are numbers."""
    body = [line for line in lines if line.strip(' \t,;|"\n')][-5:]
    separator = next((mark for mark in "\t;|," if all(mark in line for line in body)), " ")
    rows = [_cells(line, separator) for line in lines]
    for number, cells in enumerate(rows):
        names = [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]
        ends = SOURCE, TARGET
        found = [[at for at, name in enumerate(names) if end.fullmatch(name)] for end in ends]
        if all(found) and max(map(len, names)) > 1:
            columns = [places[0] for places in found]
            below = [row for row in rows[number + 1 :] if any(row)]
            numbers = 2 * sum(_is_pair(row, columns) for row in below) > len(below)
            return separator, number + 1, columns, numbers
    # What stands above the first pair of numbers is a title or a header.
    start = next((number for number, row in enumerate(rows) if _is_pair(row, [0, 1])), None)
    if start is None or any(NUMBER.fullmatch(cell) for row in rows[:start] for cell in row[:1]):
        return separator, 0, [0, 1], False
    return separator, start, [0, 1], True


def _is_pair(cells: list[str], columns: list[int]) -> bool:
    return len(cells) > max(columns) and all(NUMBER.fullmatch(cells[at]) for at in columns)


def _whole(cell: str) -> int | None:
    if not NUMBER.fullmatch(cell):
        return None
    value = Decimal(re.sub(r"[,\s]", "", cell))
    shortened = value >= SHORTENED and int(value.as_tuple().exponent) > 0
    return None if shortened or value != int(value) else int(value)


def _cells(line: str, separator: str) -> list[str]:
    cells = line.split() if separator == " " else next(csv.reader([line], delimiter=separator), [])
    return [cell.strip(' "\n') for cell in cells]


def _plain_numbers(text: str, separator: str, columns: list[int]) -> np.ndarray | None:
    """The edges, read quickly by pandas. None unless every id is a plain whole number."""
    stream, between = io.StringIO(text), r"\s+" if separator == " " else separator
    try:
        table = pd.read_csv(stream, sep=between, header=None, usecols=columns, low_memory=False)
    except ValueError:  # no rows, or too short a row
        return None
    plain = all(table.dtypes == np.int64) and (table >= 0).all(axis=None)
    return table[columns].to_numpy().T if plain else None


def _edges(text: str, separator: str, columns: list[int], numbers: bool, first: int) -> np.ndarray:
    """Two rows of ids. `first` is the number of the text's first line."""
    if numbers and (plain := _plain_numbers(text, separator, columns)) is not None:
        return plain
    edges = []
    for number, line in enumerate(text.split("\n"), first):
        cells = _cells(line, separator)
        names = [cells[at] for at in columns if at < len(cells) and cells[at]]
        pair = [_whole(name) if numbers else name for name in names]
        if any(cells) and (len(pair) < 2 or None in pair):
            kind = "whole numbers, as the other lines are" if numbers else "nodes"
            raise ValueError(f"line {number}: '{line.strip()[:60]}' is not two {kind}.")
        if pair:
            edges.append(pair)
    return np.array(edges, np.int64 if numbers else object).reshape(-1, 2).T


def read_edges(text: TextIO, name: str) -> sparse.coo_array:
    """Each line is one directed edge. Nodes keep their order, without the gaps in their ids."""
    lines: list[str] = []
    filled = 0
    while filled < FIRST_LINES and (line := text.readline(2**16)):
        if "\x00" in line or "\ufffd" in line:
            raise ValueError("it is not UTF-8 text. Save it as UTF-8.")
        lines.append(COMMENT.sub("", line))
        filled += bool(lines[-1].strip())
        check_unpacked(name, len(lines) * 10**4)
    separator, start, columns, numbers = _layout(lines)
    if titles := [line.strip() for line in lines[:start] if line.strip(" \t,;\n")]:
        console.print(f"{name}: not read as edges: {' / '.join(titles)[:200]}")
    if any(any(_cells(line, separator)[2:]) for line in lines[start:]):
        used = f"columns {columns[0] + 1} and {columns[1] + 1}"
        console.print(f"{name}: {used} are the edges; the others are ignored.")
    parts, size, number, chunk = [], 0, start + 1, "".join(lines[start:])
    while chunk:
        parts.append(_edges(COMMENT.sub("", chunk), separator, columns, numbers, number))
        size, number = size + len(chunk), number + chunk.count("\n")
        check_unpacked(name, size)
        check_size(name, 0, 0, sum(part.shape[1] for part in parts))
        chunk = text.read(CHUNK) + text.readline(2**16)
    if not sum(part.size for part in parts):
        raise ValueError("it has no edges. Each line should be two nodes.")
    ends, nodes = pd.factorize(np.concatenate(parts, axis=1).ravel(), sort=True)
    check_size(name, len(nodes), len(nodes), len(ends) // 2)
    entries = np.ones(len(ends) // 2, bool), tuple(ends.reshape(2, -1))
    return sparse.coo_array(entries, shape=(len(nodes), len(nodes)))
