"""A table of plain text, and its LaTeX."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...host.paths import read_json
from ..latex import Raw, escape

LINES_PER_PAGE = 52
LETTERS_PER_LINE = 106
LONG_TITLE = 24  # a group's title wraps beyond it
WRAPPED = r">{\hsize=%.4f\hsize\raggedright\arraybackslash}X"


@dataclass
class Table:
    name: str
    caption: str
    header: list[str]
    rows: list[list[str]]
    # For each column: l, r, or the share of the spare width that it may wrap its text in.
    columns: list[str | float]
    groups: list[tuple[str, int]] = field(default_factory=list)  # headings over several columns
    note: str = ""
    spaced: bool = False  # for rows that wrap
    folds: bool = False  # groups that do not fit go below, with the first group repeated

    def full_header(self) -> list[str]:
        """Each column's name with its group's."""
        groups = [title for title, span in self.groups for _ in range(span)]
        return [
            f"{group}: {name}" if group else name or "Id"
            for group, name in zip(groups or [""] * len(self.header), self.header)
        ]

    def _width(self, index: int) -> int:
        return 2 + max(len(row[index]) for row in [self.header, *self.rows])

    def _blocks(self) -> list["Table"]:
        if not self.folds:
            return [self]
        (_, start), *groups = self.groups
        first, blocks = list(range(start)), []
        room, used = LETTERS_PER_LINE - sum(map(self._width, first)), math.inf
        for title, span in groups:
            places, start = range(start, start + span), start + span
            width = max(min(len(title), LONG_TITLE) + 3, sum(map(self._width, places)))
            if used + width > room:
                blocks.append((list(first), self.groups[:1]))
                used = 0
            blocks[-1][0].extend(places)
            blocks[-1][1].append((title, span))
            used += width
        return [
            replace(
                self,
                header=[self.header[i] for i in places],
                rows=[
                    [row[i] for i in places]
                    for row in self.rows
                    if any(row[i] for i in places[len(first) :])
                ],
                columns=[self.columns[i] for i in places],
                groups=titles,
            )
            for places, titles in blocks
        ]

    def _lines(self, row: list[str]) -> int:
        shares = [column for column in self.columns if isinstance(column, float)]
        fixed = sum(
            self._width(i) for i, column in enumerate(self.columns) if isinstance(column, str)
        )
        room = max(20, LETTERS_PER_LINE - fixed) / (sum(shares) or 1)
        cells = (
            (cell, share) for cell, share in zip(row, self.columns) if isinstance(share, float)
        )
        return max([1, *(math.ceil(1.2 * len(cell) / (room * share)) for cell, share in cells)])

    def _tabular(self, rows: list[list[str]]) -> str:
        columns = self.columns
        if sum(map(self._width, range(len(columns)))) < LETTERS_PER_LINE:  # nothing needs to wrap
            columns = ["l" if isinstance(column, float) else column for column in columns]
        shares = [column for column in columns if isinstance(column, float)]
        specification = "".join(
            column if isinstance(column, str) else WRAPPED % (column * len(shares) / sum(shares))
            for column in columns
        )
        kind, width = ("tabularx", r"{\textwidth}") if shares else ("tabular", "")
        lines = [rf"\begin{{{kind}}}{width}{{@{{}}{specification}@{{}}}}", r"\toprule"]
        if self.groups:
            cells, rules, first = [], [], 1
            for title, span in self.groups:
                text = str(escape(title))
                if len(title) > LONG_TITLE:
                    text = rf"\parbox[b]{{{LONG_TITLE / 2}em}}{{\centering {text}}}"
                cells.append(rf"\multicolumn{{{span}}}{{c}}{{{text}}}")
                rules.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}" if title else "")
                first += span
            lines += [" & ".join(cells) + r" \\", "".join(rules)]
        body = ("\\addlinespace[3pt]\n" if self.spaced else "\n").join(map(_row, rows))
        lines += [_row(self.header), r"\midrule", body, r"\bottomrule", rf"\end{{{kind}}}"]
        return "\n".join(lines)

    def _floats(self) -> list[list[str]]:
        """A float cannot break, so a long table is cut into several."""
        floats: list[list[str]] = [[]]
        used = 0
        for block in self._blocks():
            rows: list[list[str]] = []
            used += 4
            for row in block.rows:
                lines = block._lines(row)
                if used + lines > LINES_PER_PAGE and (rows or floats[-1]):
                    floats[-1] += [block._tabular(rows)] if rows else []
                    floats.append([])
                    rows, used = [], 4
                rows.append(row)
                used += lines
            floats[-1].append(block._tabular(rows))
        return floats

    def latex(self) -> Raw:
        lines, floats = [], self._floats()
        for number, tabulars in enumerate(floats):
            caption = rf"\caption{{{escape(self.caption)}}}\label{{tab:{self.name}}}"
            lines += [
                r"\begin{table*}[!htbp]",
                r"\ContinuedFloat\caption{Continued.}" if number else caption,
                r"\centering\fontsize{8}{10}\selectfont\setlength{\tabcolsep}{4pt}",
                "\n\\par\\medskip\n".join(tabulars),
            ]
            if self.note and number == len(floats) - 1:
                lines.append(r"\par\smallskip\raggedright")
                lines += [rf"{escape(part)}\par" for part in self.note.splitlines()]
            lines.append(r"\end{table*}")
        return Raw("\n".join(lines) + "\n")


def read_tables(folder: Path) -> dict[str, Table]:
    return {fields["name"]: Table(**fields) for fields in read_json(folder / "index.json")}


def _row(cells: list[str]) -> str:
    return " & ".join(map(escape, cells)) + r" \\"


Key = tuple[str, ...]
Columns = Mapping[str, Mapping[str, Mapping[Key, str]]]  # cells by group, column and row


def across(
    name: str, caption: str, header: list[str], keys: Sequence[Key], groups: Columns, note: str = ""
) -> Table:
    """Platforms across, without the rows, columns and groups that would be empty."""
    filled = {
        title: {head: cells for head, cells in columns.items() if any(cells.values())}
        for title, columns in groups.items()
    }
    columns = [(head, cells) for group in filled.values() for head, cells in group.items()]
    rows = [[*key, *(cells.get(key, "") for _, cells in columns)] for key in keys]
    return Table(
        name,
        caption,
        [*header, *(head for head, _ in columns)],
        [row for row in rows if any(row[len(header) :])],
        [*["l"] * len(header), *["r"] * len(columns)],
        [("", len(header)), *((title, len(group)) for title, group in filled.items() if group)],
        note,
        folds=True,
    )
