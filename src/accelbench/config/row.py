"""A line of an imported CSV file, read by our column names whatever the file's spellings."""

import re
from collections.abc import Mapping

from .fields import chosen, whole

GROUPED = re.compile(r"[1-9]\d{0,2}([, ']\d{3})+(\.0+)?")
PAIR = re.compile(r"[(\[]? ?(\d+) ?[x×,] ?(\d{1,2}|\d+(?= ?[)\]])|(?<=[x×])\d+) ?[)\]]?")
FLAGS = dict.fromkeys(["t", "true", "1", "yes", "y"], True)
FLAGS |= dict.fromkeys(["n", "false", "f", "0", "no"], False)


class Row:
    def __init__(self, cells: Mapping[str, str]) -> None:
        self.cells = cells
        self.spellings: Mapping[str, list[str]] = {}
        self.used: set[str] = set()  # the file's columns that were read
        self.absent: set[str] = set()  # ours that were looked for in vain

    def get(self, column: str) -> str:
        name = column if column in self.cells else None
        name = name or next((n for n in self.spellings.get(column, ()) if n in self.cells), None)
        if name is None:
            self.absent.add(column)
            return ""
        self.used.add(name)
        return self.cells[name]

    def text(self, column: str) -> str:
        if not (text := self.get(column)):
            hint = f" Give it with --set {column}=VALUE or --column {column}=THEIRS."
            problem = f"no value in column '{column}'."
            raise ValueError(problem + hint if column in self.absent else problem)
        return text

    def number(self, column: str, default: int | None = None, least: int = 1) -> int:
        if default is not None and not self.get(column):
            return default
        return _count(column, self.text(column), least)

    def pair(self, column: str, default: int | None = None, least: int = 1) -> list[int]:
        """From a column for each direction, else from one that holds 3, 3x3 or (3, 3)."""
        sides = [f"{column}_h", f"{column}_w"]
        if "".join(map(self.get, sides)) and not self.get(column):
            return [self.number(side, least=least) for side in sides]
        if not self.get(column):
            return [self.number(sides[0], default, least)] * 2
        both = PAIR.fullmatch(self.get(column))
        texts = both.groups() if both else [self.get(column)] * 2
        return [_count(column, self.get(side) or text, least) for side, text in zip(sides, texts)]

    def flag(self, column: str) -> bool:
        return FLAGS[chosen(f"value of {column}", self.get(column) or "n", FLAGS)]


def _count(column: str, text: str, least: int) -> int:
    # Sizes have no fractions, so in them a comma can only group thousands.
    value = whole(re.sub(r"\.0+$|\D", "", text) if GROUPED.fullmatch(text) else text)
    if value < least:
        raise ValueError(f"{column} is {value}, but should be at least {least}.")
    return value
