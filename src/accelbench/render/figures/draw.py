"""The figures stage: each figure that has data, as PDF and PNG."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from ...analysis.names import listed
from ...plan.suites import STUDY_SUITES, SUITES
from ...study.claims import Verdict
from ...study.evidence import Evidence
from .architectures import architectures
from .captions import CAPTIONS
from .cells import cells_figure
from .curves import curves_figure
from .looks import settings
from .models import models_figure
from .overviews import jax_against_torch, roofline, stock_against_tuned

Drawing = Callable[[], tuple[Figure, str] | None]
_drawings: dict[str, Drawing] = {}  # forked processes inherit them, data and all


def _save(folder: Path, name: str) -> str | None:
    drawn = _drawings[name]()
    if drawn is None:
        return None
    figure, note = drawn
    figure.savefig(folder / f"{name}.png")
    figure.set_layout_engine("none")  # the layout is done
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    return f"{CAPTIONS[name]} {note}".strip()


def drawings(evidence: Evidence, verdicts: list[Verdict]) -> dict[str, Drawing]:
    results = evidence.results
    return {
        **{
            plot.file: partial(curves_figure, results, suite.name, plot)
            for suite in SUITES.values()
            for plot in suite.plots
        },
        "models_split": partial(models_figure, results),
        "roofline": partial(roofline, results),
        "stock_against_tuned": partial(stock_against_tuned, results),
        "jax_against_torch": partial(jax_against_torch, results),
        "study_cells": partial(cells_figure, evidence, verdicts),
        "fig1_architectures": architectures,
    }


def draw_all(
    evidence: Evidence, verdicts: list[Verdict], folder: Path, processes: int
) -> dict[str, str]:
    """Returns each figure's caption."""
    folder.mkdir(parents=True, exist_ok=True)
    _drawings.update(drawings(evidence, verdicts))
    with (
        matplotlib.rc_context(settings(evidence.config.paper.style)),
        ProcessPoolExecutor(processes, multiprocessing.get_context("fork")) as pool,
    ):
        saved = zip(_drawings, pool.map(partial(_save, folder), _drawings))
        captions = {name: caption for name, caption in saved if caption}
    results = evidence.results
    for suite in STUDY_SUITES:
        tried = [source for source in results.sources if not results.of(source, suite).empty]
        failed = [source.phrase for source in tried if source not in results.measured(suite)]
        if (name := SUITES[suite].plots[0].file) in captions and failed:
            captions[name] += f" No case gave a time on {listed(failed)}."
    return captions
