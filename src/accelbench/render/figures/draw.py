"""Draws a figure by its name, with its options."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from pandas.api.types import is_list_like

from ...analysis.names import listed
from ...analysis.ratios import finished
from ...analysis.results import Results
from ...config.files import validated
from ...config.schema import FigureOptions
from ...host.errors import Fatal
from ..plots import PLOTS, Plot, check
from .architectures import architectures
from .cells import cells_figure
from .chosen import chosen
from .curves import curves_figure
from .looks import Drawn, settings
from .models import models_figure
from .overviews import jax_against_torch, roofline, stock_against_tuned

# Each returns None if it has nothing to draw.
DRAWINGS: dict[str, Callable[[Plot, Results, FigureOptions], Drawn | None]] = {
    **dict.fromkeys(PLOTS, curves_figure),
    "models_split": models_figure,
    "roofline": roofline,
    "stock_against_tuned": stock_against_tuned,
    "jax_against_torch": jax_against_torch,
    "study_cells": cells_figure,
    "fig1_architectures": architectures,
}
_shared: dict[str, Results] = {}  # forked processes inherit it, so nothing is copied to them


class NoData(Fatal):
    """Whatever its options, the figure would be empty."""


def plot(results: Results, name: str, **options: Any) -> Figure:
    """One of the paper's figures. Its label, `figure.get_label()`, is its caption.

    The options are those of the config's `figures`, and override what that says.
    """
    if not isinstance(results, Results):
        raise Fatal(f"plot takes what accelbench.load returns, not a {type(results).__name__}.")
    options = {key: list(value) if is_list_like(value) else value for key, value in options.items()}
    configured = results.config.figures.get(name, FigureOptions()).given()
    wanted = validated(FigureOptions, configured | options, name)
    check(name, wanted)
    entry, style = PLOTS[name], settings(results.config.paper.style)
    with matplotlib.rc_context(style):
        try:
            shown, absent = chosen(results, wanted, entry.suite)
            drawn = DRAWINGS[name](entry, shown, wanted)
        except Fatal as error:
            raise Fatal(f"{name}: {error}") from None
        if drawn is None and DRAWINGS[name](entry, results, FigureOptions()):
            raise Fatal(f"{name}: nothing was timed with these options: {wanted.given()}.")
    if drawn is None:
        raise NoData(f"{name}: nothing that it shows has been timed.")
    notes = [entry.caption, *drawn.notes]
    for source in shown.sources:
        if any(not finished(shown.of(source, suite))["checked"].all() for suite in drawn.suites):
            notes.append(f"The results of {source.phrase} were not checked.")
    if absent:
        notes.append(f"No timing was found for {listed(absent)}.")
    drawn.figure.set_label(" ".join(filter(None, notes)))
    drawn.figure.style = style
    return drawn.figure


def save(figure: Figure, pdf: Path, png: Path) -> None:
    figure.savefig(png, format="png")
    figure.set_layout_engine("none")  # the layout is done
    figure.savefig(
        pdf, format="pdf", metadata={"CreationDate": None, "Subject": figure.get_label()}
    )


def _caption_of_saved(folder: Path, name: str) -> str:
    try:
        figure = plot(_shared["results"], name)
    except NoData:
        return ""
    save(figure, folder / f"{name}.pdf", folder / f"{name}.png")
    return str(figure.get_label())


def draw_all(results: Results, folder: Path, processes: int) -> dict[str, str]:
    """Saves each figure that has data, and returns their captions."""
    folder.mkdir(parents=True, exist_ok=True)
    _shared["results"] = results
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(min(processes, len(DRAWINGS)), context) as pool:
        captions = zip(DRAWINGS, pool.map(partial(_caption_of_saved, folder), DRAWINGS))
        return {name: caption for name, caption in captions if caption}
