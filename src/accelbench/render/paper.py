"""Fills in the templates of paper/, or the author's own of the same names."""

import re
from pathlib import Path

import jinja2

from ..config.schema import FigureOptions
from ..host import paths
from ..host.errors import Fatal
from ..host.text import read_text
from ..plan.suites import STUDY_SUITES, SUITES
from ..study.claims import Verdict
from ..study.evidence import Evidence
from .latex import Raw, escape, metadata
from .plots import plots_of
from .prose import beyond, curves, study, summary
from .tables.table import Table

LONGEST_TEMPLATE = 2**24
COLUMN_INCHES = 3.5
NOTHING = Raw(r"\ignorespaces ")  # an empty line would end the paragraph


def _float(name: str, caption: str, inches: float | None) -> Raw:
    """A narrow figure stays in its column, where the page has two."""
    number = r"\afterstudyfigures"
    if study := re.match(r"fig(\d)_", name):  # it keeps the study's number, whatever else is drawn
        number = rf"\setcounter{{figure}}{{{int(study[1]) - 1}}}"
    kind = "figure" if inches and inches <= COLUMN_INCHES else "figure*"
    width = r"\textwidth"
    if inches:
        width = rf"\ifdim{inches:g}in<\linewidth{inches:g}in\else\linewidth\fi"
    size = rf"width={width},height=0.85\textheight,keepaspectratio"
    return Raw(
        rf"{number}\begin{{{kind}}}[!htbp]\centering\includegraphics[{size}]{{figures/{name}.pdf}}"
        rf"\caption{{{escape(caption)}}}\label{{fig:{name}}}\end{{{kind}}}"
    )


def source(
    evidence: Evidence, verdicts: list[Verdict], figures: dict[str, str], tables: dict[str, Table]
) -> tuple[str, list[Path]]:
    """The LaTeX, and the templates that it took. What they print is escaped, unless it is `Raw`."""
    settings, used, suites = evidence.config.paper, [], {}
    for name, suite in SUITES.items():
        plots = plots_of(name)
        about = plots[0].about if plots else ""
        suites[name] = {"name": name, "title": suite.title, "plots": plots, "about": about}

    def load(name: str) -> tuple[str, str, None] | None:
        for folder in filter(None, [settings.folder, paths.PAPER]):
            if (folder / name).is_file():
                used.append(folder / name)
                return read_text(folder / name, LONGEST_TEMPLATE), str(folder / name), None
        return None

    def figure(name: str) -> Raw:
        width = evidence.config.figures.get(name, FigureOptions()).width
        return _float(name, figures[name], width) if name in figures else NOTHING

    def see(name: str) -> Raw:
        kind, label = ("Figure", "fig") if name in figures else ("Table", "tab")
        return Raw(rf"{kind}~\ref{{{label}:{name}}}")

    templates = jinja2.Environment(
        "((*", "*))", "(((", ")))", "((=", "=))",
        loader=jinja2.FunctionLoader(load),
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Raw) else escape(value) or NOTHING,
        trim_blocks=True,
        keep_trailing_newline=True,
    )  # fmt: skip
    templates.filters.update(raw=lambda text: Raw(text.strip()), see=see, metadata=metadata)
    templates.tests["measured"] = evidence.results.measured
    templates.globals.update(
        paper=settings,
        results=evidence.results,
        rules=evidence.config.claims,
        verdicts=verdicts,
        evidence=evidence,
        summary=summary,
        study=study,
        curves=curves,
        beyond=beyond,
        suites=suites,
        study_suites=STUDY_SUITES,
        figures=figures,
        tables=tables,
        figure=figure,
        table=lambda name: Raw(tables[name].latex().strip()) if name in tables else NOTHING,
        see=see,
    )
    try:
        return templates.get_template("paper.tex").render(), used
    except jinja2.TemplateSyntaxError as error:
        raise Fatal(
            f"{error.filename}, line {error.lineno}: {error.message.rstrip('.')}. In a template, "  # type: ignore[union-attr]
            "(((, ((* and ((= start a command; write ({}(( for plain brackets."
        ) from None
    except jinja2.TemplateError as error:
        raise Fatal(f"{used[-1]}: {type(error).__name__}: {error}.") from None
