"""The frame that the figures share: small panels in a group for each platform, and a legend.

They are placed by arithmetic, since Matplotlib's layout engines take seconds over so many.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .looks import Look, inches

PAGE_INCHES, TALLEST_INCHES = 6.5, 7.6
WIDEST_PANEL, LOWEST_PANEL, HIGHEST_PANEL = 3.0, 0.5, 1.5
LETTER, LINE = 0.62, 1.25  # of the font's size
NARROWEST_LETTERS = 9  # of a panel


class Group(NamedTuple):
    number: int
    title: str
    parts: Sequence[str]  # its panels' titles


def _rows(groups: list[Group], most: int) -> list[list[Group]]:
    widest = max(len(group.parts) for group in groups)
    if widest == 1:
        across = 4 if len(groups) in (4, 7) or len(groups) > 7 else 3
    else:
        across = widest if widest >= 3 and len(groups) <= 3 else max(6, widest)
    across = min(across, most)
    rows: list[list[Group]] = [[]]
    for group in groups:
        for start in range(0, len(group.parts), across):
            piece = group._replace(parts=group.parts[start : start + across])
            if sum(len(other.parts) for other in (*rows[-1], piece)) > across:
                rows.append([])
            rows[-1].append(piece)
    return rows


def _wrapped(text: str, width: float, size: str) -> str:
    letters = max(6, int(width / (LETTER * inches(size))))
    if len(text) > letters and text.count(", ") == 1:
        halves = text.replace(", ", ",\n")
        if max(map(len, halves.splitlines())) <= letters:
            return halves
    return textwrap.fill(text, letters, max_lines=4, placeholder="…")


def _height(texts: list[str], size: str) -> float:
    return LINE * inches(size) * max(len(text.splitlines()) for text in texts)


def legend_height(keys: dict[str, Look]) -> tuple[int, float]:
    """And before it, the number of columns."""
    em = inches("legend.fontsize")
    widths = [em * (LETTER * len(name) + 4) for name in keys]
    rows = math.ceil(sum(widths) / PAGE_INCHES)
    if rows > 1:
        rows = math.ceil(len(keys) / max(1, PAGE_INCHES // max(widths)))
    return math.ceil(len(keys) / rows), em * (1.5 * rows + 0.6)


def add_legend(figure: Figure, keys: dict[str, Look], place: Any = "upper center") -> None:
    figure.legend(
        [Line2D([], [], **properties) for properties in keys.values()],
        list(keys),
        loc=place,
        ncols=legend_height(keys)[0],
        columnspacing=1,
        handlelength=2.4,
        handletextpad=0.5,
        borderaxespad=0,
    )


def frame(
    titles: Sequence[tuple[str, Sequence[str]]],
    labels: tuple[str, str],
    keys: dict[str, Look],
    tick_lines: float = 1,
) -> tuple[Figure, list[list[Axes]]]:
    """`titles` has each group's own and its panels'. `keys` gives the legend's lines."""
    tick, label, em = inches("ytick.labelsize"), inches("axes.labelsize"), inches("font.size")
    left, numbers, gap = 1.6 * label, 4.6 * tick, 0.9 * em
    below = (0.9 + LINE * tick_lines) * inches("xtick.labelsize") + 0.5 * em
    room = PAGE_INCHES - left - gap
    groups = [Group(index, *pair) for index, pair in enumerate(titles)]
    rows = _rows(groups, max(1, int((room - numbers) / (NARROWEST_LETTERS * LETTER * em + gap))))

    widths = []
    for row in rows:
        count = sum(len(group.parts) for group in row)
        widths.append(min(WIDEST_PANEL, (room - len(row) * (numbers - gap)) / count - gap))
    if len(rows) > 1 and len({len(group.parts) for group in groups}) == 1:
        widths = [min(widths)] * len(rows)
    heads = []
    for index, (row, width) in enumerate(zip(rows, widths)):
        rows[index] = row = [
            Group(
                group.number,
                _wrapped(group.title, 0.95 * len(group.parts) * (width + gap), "axes.titlesize"),
                [_wrapped(part, width + gap, "legend.fontsize") for part in group.parts],
            )
            for group in row
        ]
        parts = _height([part for group in row for part in group.parts], "legend.fontsize")
        heads.append((_height([group.title for group in row], "axes.titlesize"), parts))

    top, bottom = legend_height(keys)[1], 1.4 * label * bool(labels[0])
    around = top + bottom + sum(map(sum, heads)) + len(rows) * (below + 0.3 * em)
    usual = HIGHEST_PANEL if len(rows) == 1 else 1.15 if len(rows) == 2 else 0.85
    height = max(LOWEST_PANEL, min(usual, (TALLEST_INCHES - around) / len(rows)))
    total = around + len(rows) * height
    used = max(
        left + gap + sum(numbers - gap + len(g.parts) * (width + gap) for g in row)
        for row, width in zip(rows, widths)
    )
    start = (PAGE_INCHES - used) / 2
    figure = Figure((PAGE_INCHES, total))
    figure.set_layout_engine("none")
    place: Look = {"transform": figure.dpi_scale_trans, "ha": "center"}

    axes: list[list[Axes]] = [[] for _ in groups]
    y = total - top
    for row, width, (head, parts) in zip(rows, widths, heads):
        x, y = start + left, y - head - parts - 0.3 * em - height
        for group in row:
            x += numbers
            middle = x + (len(group.parts) * (width + gap) - gap) / 2
            above, size = y + height + 0.2 * em, rcParams["axes.titlesize"]
            figure.text(
                middle, above + parts, group.title, va="bottom", weight="bold", size=size, **place
            )
            for number, part in enumerate(group.parts):
                box = x / PAGE_INCHES, y / total, width / PAGE_INCHES, height / total
                panel = figure.add_axes(box)
                panel.tick_params(labelleft=not number, left=not number)
                size = rcParams["legend.fontsize"]
                figure.text(x + width / 2, above, part, va="bottom", size=size, **place)
                axes[group.number].append(panel)
                x += width + gap
            x -= gap
        y -= below
    place |= {"size": rcParams["axes.labelsize"], "va": "center"}
    figure.text((PAGE_INCHES + left + numbers) / 2, 0.8 * label, labels[0], **place)
    figure.text(start + 0.7 * label, (total - top + bottom) / 2, labels[1], rotation=90, **place)
    add_legend(figure, keys)
    return figure, axes
