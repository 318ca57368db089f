"""The frame that the figures share: small panels in a group for each platform, and a legend.

They are placed by arithmetic, since Matplotlib's layout engines take seconds over so many.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ...config.schema import FigureOptions
from ...host.errors import Fatal
from ..plots import Plot
from .looks import Look, StyledFigure, inches

PAGE_INCHES, TALLEST_INCHES = 6.5, 7.6
WIDEST_PANEL, LOWEST_PANEL, HIGHEST_PANEL = 3.0, 0.5, 1.5
SMALLEST_PANEL = 0.3  # even in a size that was asked for
LETTER, LINE = 0.62, 1.25  # of the font's size
NARROWEST_LETTERS, ROOMY_LETTERS = 9, 11  # of a panel: across the page, and in a width asked for


class Block(NamedTuple):
    """Panels of one group that stand side by side."""

    number: int  # of the group
    title: str
    parts: Sequence[str]  # its panels' titles


def _count(row: list[Block]) -> int:
    return sum(len(block.parts) for block in row)


def _rows(groups: list[Block], room: float, numbers: float, panel: float) -> list[list[Block]]:
    """Each block needs `numbers` inches for its axis, and each panel at least `panel`."""
    widest = max(len(group.parts) for group in groups)
    if widest == 1:
        across = 4 if len(groups) in (4, 7) or len(groups) > 7 else 3
    else:
        across = widest if widest >= 3 and len(groups) <= 3 else max(6, widest)
    across = min(across, max(1, int((room - numbers) / panel)))
    rows: list[list[Block]] = [[]]
    for group in groups:
        for start in range(0, len(group.parts), across):
            piece = group._replace(parts=group.parts[start : start + across])
            longer = [*rows[-1], piece]
            cramped = len(longer) * numbers + _count(longer) * panel > room
            if rows[-1] and (_count(longer) > across or cramped):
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


def _fitted(block: Block, width: float) -> Block:
    """With its titles wrapped to panels of this width."""
    title = _wrapped(block.title, 0.95 * len(block.parts) * width, "axes.titlesize")
    parts = [_wrapped(part, width, "legend.fontsize") for part in block.parts]
    return Block(block.number, title, parts)


def _heads(row: list[Block]) -> tuple[float, float]:
    """The heights of its blocks' titles and of its panels'."""
    titles = max(len(block.title.splitlines()) for block in row)
    parts = max(len(part.splitlines()) for block in row for part in block.parts)
    return LINE * titles * inches("axes.titlesize"), LINE * parts * inches("legend.fontsize")


def _legend_columns(keys: dict[str, Look], width: float) -> int:
    """As many as fit. Matplotlib fills one column after the other."""
    widths = [inches("legend.fontsize") * (LETTER * len(name) + 3.6) for name in keys]
    for rows in range(1, len(keys)):
        columns = np.array_split(widths, math.ceil(len(keys) / rows))
        if sum(map(max, columns)) <= width:
            return len(columns)
    return 1


def add_legend(figure: Figure, keys: dict[str, Look], place: Any = "upper center") -> None:
    lines = [Line2D([], [], **look) for look in keys.values()]
    tight: Look = {"columnspacing": 1, "handlelength": 2.4, "handletextpad": 0.5}
    columns = _legend_columns(keys, figure.get_figwidth())
    figure.legend(lines, list(keys), loc=place, ncols=columns, borderaxespad=0, **tight)


def side_by_side(options: FigureOptions, heights: list[float]) -> tuple[StyledFigure, Any]:
    """Panels that need these heights: in a row or, in a narrow figure, one above the other."""
    width = options.width or PAGE_INCHES
    stacked = width < 0.8 * PAGE_INCHES
    height = options.height or (sum(heights) if stacked else max(heights))
    figure = StyledFigure((width, height), layout="constrained")
    if stacked:
        return figure, figure.subplots(len(heights), height_ratios=heights)
    return figure, figure.subplots(1, len(heights), gridspec_kw={"wspace": 0.06})


def frame(
    titles: Sequence[tuple[str, Sequence[str]]],
    plot: Plot,
    keys: dict[str, Look],
    options: FigureOptions,
    tick_lines: float = 1,
) -> tuple[StyledFigure, list[list[Axes]]]:
    """`titles` has each group's own and its panels'. `keys` gives the legend's lines."""
    tick, label, em = inches("ytick.labelsize"), inches("axes.labelsize"), inches("font.size")
    left, numbers, gap = 1.6 * label, 4.6 * tick, 0.9 * em
    below = (0.9 + LINE * tick_lines) * inches("xtick.labelsize") + 0.5 * em
    page = options.width or PAGE_INCHES
    room = page - left - gap
    groups = [Block(index, *pair) for index, pair in enumerate(titles)]
    letters = ROOMY_LETTERS if options.width else NARROWEST_LETTERS
    rows = _rows(groups, room, numbers - gap, letters * LETTER * em + gap)

    widest = page if options.width else WIDEST_PANEL
    widths = [min(widest, (room - len(row) * (numbers - gap)) / _count(row) - gap) for row in rows]
    if len({len(group.parts) for group in groups}) == 1:
        widths = [min(widths)] * len(rows)
    rows = [[_fitted(block, width + gap) for block in row] for row, width in zip(rows, widths)]
    heads = [_heads(row) for row in rows]

    legend_rows = math.ceil(len(keys) / _legend_columns(keys, page))
    top = inches("legend.fontsize") * (1.5 * legend_rows + 0.6)
    bottom = 1.4 * label if plot.x_label else 0
    around = top + bottom + sum(map(sum, heads)) + len(rows) * (below + 0.3 * em)
    usual = {1: HIGHEST_PANEL, 2: 1.15}.get(len(rows), 0.85)
    if options.overlay:  # the axis spans more
        usual *= 1.25
    height = max(LOWEST_PANEL, min(usual, (TALLEST_INCHES - around) / len(rows)))
    if options.height:
        height = (options.height - around) / len(rows)
    if min(height, *widths) < SMALLEST_PANEL:
        raise Fatal(
            f"its panels would be {min(widths):.1f} by {max(height, 0):.1f} inches. Give it a "
            "larger width or height, or fewer platforms."
        )
    total = around + len(rows) * height
    used = max(len(r) * (numbers - gap) + _count(r) * (w + gap) for r, w in zip(rows, widths))
    start = (room - used) / 2
    figure = StyledFigure((page, total))
    figure.set_layout_engine("none")

    def write(x: float, y: float, text: str, size: Any, **look: Any) -> None:
        at = figure.dpi_scale_trans
        figure.text(x, y, text, size=rcParams[size], transform=at, ha="center", **look)

    axes: list[list[Axes]] = [[] for _ in groups]
    y = total - top
    for row, width, (head, parts) in zip(rows, widths, heads):
        x, y = start + left, y - head - parts - 0.3 * em - height
        above = y + height + 0.2 * em
        for block in row:
            x += numbers
            middle = x + (len(block.parts) * (width + gap) - gap) / 2
            write(middle, above + parts, block.title, "axes.titlesize", va="bottom", weight="bold")
            for number, part in enumerate(block.parts):
                panel = figure.add_axes((x / page, y / total, width / page, height / total))
                panel.tick_params(labelleft=not number, left=not number)
                for axis in (panel.xaxis, panel.yaxis):  # or each draw would look for a place
                    axis.set_label_coords(0, 0)
                panel.set_title("", y=1)
                write(x + width / 2, above, part, "legend.fontsize", va="bottom")
                axes[block.number].append(panel)
                x += width + gap
            x -= gap
        y -= below
    write((page + left + numbers) / 2, 0.8 * label, plot.x_label, "axes.labelsize", va="center")
    middle = (total - top + bottom) / 2
    write(start + 0.8 * label, middle, plot.y_label, "axes.labelsize", va="center", rotation=90)
    add_legend(figure, keys)
    return figure, axes
