"""A table of plain text, and its LaTeX."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...host.paths import read_json
from ..latex import Raw, escape

# A float cannot break. A table of more rows than these, with and without wrapping, is a longtable.
MOST_WRAPPED_ROWS, MOST_ROWS = 16, 44
LETTERS_PER_LINE = 106
LONG_TITLE = 24  # a group's title wraps beyond it
# A longtable needs a page of one column.
ONE_COLUMN = r"\par\let\resume\relax\ifdim\columnwidth<\textwidth\let\resume\twocolumn\onecolumn\fi"
SMALL = r"\fontsize{8}{10}\selectfont\setlength{\tabcolsep}{4pt}"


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
        names = zip(groups or [""] * len(self.header), self.header)
        return [f"{group}: {name}" if group else name or "Id" for group, name in names]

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
        return [self._block(places, len(first), titles) for places, titles in blocks]

    def _block(self, places: list[int], keys: int, groups: list[tuple[str, int]]) -> "Table":
        """These columns, of the rows that have something beyond the first `keys` of them."""
        header, *rows = ([row[i] for i in places] for row in [self.header, *self.rows])
        rows, columns = [row for row in rows if any(row[keys:])], [self.columns[i] for i in places]
        return replace(self, header=header, rows=rows, columns=columns, groups=groups)

    def _shares(self) -> dict[int, float]:
        """Of the spare width, for each column that has to wrap."""
        shares = {i: column for i, column in enumerate(self.columns) if isinstance(column, float)}
        if sum(map(self._width, range(len(self.columns)))) < LETTERS_PER_LINE:
            return {}
        return {index: share / sum(shares.values()) for index, share in shares.items()}

    def _specification(self, wrapped: dict[int, str]) -> str:
        plain = [column if isinstance(column, str) else "l" for column in self.columns]
        return "{@{}" + "".join(wrapped.get(i, column) for i, column in enumerate(plain)) + "@{}}"

    def _head(self) -> str:
        cells, rules, first = [], [], 1
        for title, span in self.groups:
            text = str(escape(title))
            if len(title) > LONG_TITLE:
                text = rf"\parbox[b]{{{LONG_TITLE / 2}em}}{{\centering {text}}}"
            cells.append(Raw(rf"\multicolumn{{{span}}}{{c}}{{{text}}}"))
            rules.append(rf"\cmidrule(lr){{{first}-{first + span - 1}}}" if title else "")
            first += span
        above = [_row(cells), "".join(rules)] if self.groups else []
        return "\n".join([r"\toprule", *above, _row(self.header), r"\midrule"])

    def _body(self) -> str:
        between = "\\addlinespace[3pt]\n" if self.spaced else "\n"
        return between.join(map(_row, self.rows)) + "\n\\bottomrule"

    def _tabular(self) -> str:
        shares = self._shares()
        column = r">{\hsize=%.4f\hsize\raggedright\arraybackslash}X"
        wrapped = {i: column % (share * len(shares)) for i, share in shares.items()}
        kind, width = ("tabularx", r"{\textwidth}") if shares else ("tabular", "")
        start = rf"\begin{{{kind}}}{width}{self._specification(wrapped)}"
        return "\n".join([start, self._head(), self._body(), rf"\end{{{kind}}}"])

    def _longtable(self, caption: str) -> str:
        """LaTeX breaks it between pages, and repeats its head."""
        shares = self._shares()
        fixed = sum(self._width(i) for i in range(len(self.columns)) if i not in shares)
        spare = max(0.2, 1 - fixed / LETTERS_PER_LINE)
        column = r">{\raggedright\arraybackslash}p{\dimexpr%.4f\textwidth-2\tabcolsep}"
        wrapped = {i: column % (share * spare) for i, share in shares.items()}
        start = rf"\begin{{longtable}}{self._specification(wrapped)}{caption}"
        heads = [self._head(), r"\endfirsthead", self._head(), r"\endhead"]
        return "\n".join([start, *heads, self._body(), r"\end{longtable}"])

    def latex(self) -> Raw:
        blocks = self._blocks()
        caption = rf"\caption{{{escape(self.caption)}}}\label{{tab:{self.name}}}"
        notes = [rf"\par\raggedright {escape(part)}\par" for part in self.note.splitlines()]
        rows = sum(len(block.rows) for block in blocks) + 4 * (len(blocks) - 1)
        if rows <= (MOST_WRAPPED_ROWS if self._shares() else MOST_ROWS):
            body = "\n\\par\\medskip\n".join(block._tabular() for block in blocks)
            lines = [r"\begin{table*}[!htbp]", caption, r"\centering" + SMALL, body]
            return Raw("\n".join([*lines, r"\par\smallskip", *notes, "\\end{table*}\n"]))
        first, *others = blocks
        lines = [first._longtable(caption + r"\\")]
        lines += [r"\addtocounter{table}{-1}" + block._longtable("") for block in others]
        return Raw("\n".join([ONE_COLUMN, "{" + SMALL, *lines, *notes, "}\\resume\n"]))


def of_rows(
    name: str, caption: str, rows: list[dict[str, str]], columns: list[str | float], **more: Any
) -> Table:
    """Each row has its cells by their headings."""
    header = list(rows[0]) if rows else []
    return Table(name, caption, header, [list(row.values()) for row in rows], columns, **more)


def read_tables(folder: Path) -> dict[str, Table]:
    return {fields["name"]: Table(**fields) for fields in read_json(folder / "index.json")}


def _row(cells: Sequence[str]) -> str:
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
