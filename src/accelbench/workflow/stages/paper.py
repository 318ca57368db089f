"""The stages of rules/paper.smk. Each imports its own renderer, since those are slow to load."""

import shutil
from dataclasses import asdict
from pathlib import Path

from ...analysis.results import Results
from ...host import paths
from ...host.paths import read_json, write_json
from ...host.tex import tex_engine
from ...render.tables.table import Table
from ...study.claims import Verdict
from ...study.evidence import Evidence
from .. import fingerprints, outputs
from . import Step


def _judged(step: Step, shown: Path, verdicts: Path) -> tuple[Evidence, list[Verdict]]:
    evidence = Evidence(Results.read(shown, step.config), step.config)
    return evidence, [Verdict(**fields) for fields in read_json(verdicts)]


def _tables(folder: Path) -> dict[str, Table]:
    return {fields["name"]: Table(**fields) for fields in read_json(folder / "index.json")}


def _publish(folder: Path, revision: str, *patterns: str) -> None:
    files = [file for pattern in patterns for file in folder.glob(pattern)]
    copies = outputs.publish(files, folder, paths.RESULTS / folder.name)
    fingerprints.rely_on(folder.name, revision, copies)


def figures(
    step: Step, threads: int, revision: str, shown: Path, verdicts: Path, folder: Path
) -> None:
    from ...render.figures.draw import draw_all

    write_json(folder / "index.json", draw_all(*_judged(step, shown, verdicts), folder, threads))
    _publish(folder, revision, "*.pdf", "*.png")


def tables(step: Step, revision: str, shown: Path, verdicts: Path, folder: Path) -> None:
    from ...render.tables.write import write_all

    written = write_all(*_judged(step, shown, verdicts), folder)
    write_json(folder / "index.json", [asdict(table) for table in written])
    _publish(folder, revision, "*.tex", "*.csv")


def paper(
    step: Step, shown: Path, verdicts: Path, figures: Path, tables: Path, folder: Path, zipped: Path
) -> None:
    from ...render import manuscript, paper

    captions = read_json(figures / "index.json")
    text, used = paper.source(*_judged(step, shown, verdicts), captions, _tables(tables))
    files = manuscript.gather(text, used, step.config.paper, figures, folder)
    if engine := tex_engine():
        manuscript.typeset(engine, folder, step.log)
        files += folder.glob("paper.bbl")  # for a site that does not run BibTeX
        outputs.claim([shutil.copyfile(folder / "paper.pdf", paths.RESULTS / "paper.pdf")])
    manuscript.pack(files, folder, zipped)
    outputs.claim([zipped])
    outputs.publish(files, folder, paths.RESULTS / "latex")


def page(step: Step, shown: Path, verdicts: Path, tables: Path, output: Path) -> None:
    from ...render.page.write import write

    write(*_judged(step, shown, verdicts), _tables(tables), output)
    outputs.claim([output])
