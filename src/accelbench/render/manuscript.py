"""The paper's files: gathered in one folder, typeset, and packed for other sites."""

import os
import re
import shutil
import zipfile
from pathlib import Path
from typing import TextIO

from ..config.schema import Paper
from ..host import paths
from ..host.errors import Fatal
from ..host.programs import run_logged
from ..host.terminal import console

QUIETLY = ["-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"]
COMMANDS = {
    "latexmk": ["latexmk", "-norc", "-pdf", *QUIETLY],
    "tectonic": ["tectonic", "--keep-logs", "--keep-intermediates"],
}
TEX_FILES = (".tex", ".sty", ".cls")


def _named(text: str) -> set[str]:
    """Whatever stands in braces, as a file's name would."""
    text = re.sub(r"(?<!\\)%.*", "", text)
    groups = re.findall(r"\{([^{}]+)\}", text)
    inside = (name for group in groups for name in (group, *group.split(",")))
    return {name.strip().removeprefix("./") for name in inside}


def gather(
    text: str, templates: list[Path], settings: Paper, figures: Path, folder: Path
) -> list[Path]:
    """Only the files that the text names, so that nothing else of the author's is published."""
    offered = {Path("references.bib"): paths.PAPER / "references.bib"}
    offered |= {Path("figures", file.name): file for file in sorted(figures.glob("*.pdf"))}
    own = {file.relative_to(settings.folder or ""): file for file in settings.files()}
    own = {name: file for name, file in own.items() if file not in templates}
    left, names, taken = offered | own, _named(text), {}
    spelt = {name: {str(name), str(name.with_suffix("")), name.name, name.stem} for name in left}
    while wanted := [name for name in left if names & spelt[name]]:
        for name in wanted:
            taken[name] = left.pop(name)
            if name.suffix in TEX_FILES:
                names |= _named(taken[name].read_text(errors="replace"))
    for name, file in taken.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    folder.mkdir(exist_ok=True)
    (folder / "paper.tex").write_text(text, encoding="utf-8")
    if unused := [str(name) for name in own if name in left]:
        ours = ", ".join(sorted(file.name for file in paths.PAPER.glob("*.tex")))
        console.print(
            f"The paper does not use these files of {settings.folder}: {', '.join(unused)}. "
            f"Its templates are {ours}."
        )
    return [folder / "paper.tex", *(folder / name for name in sorted(taken))]


def typeset(engine: str, folder: Path, log: TextIO) -> None:
    os.environ["SOURCE_DATE_EPOCH"] = "0"  # the same journal gives the same bytes
    try:
        run_logged([*COMMANDS[engine], "paper.tex"], log, folder)
    except Fatal as error:
        output = Path(log.name).read_text(errors="replace")
        # TeX's first complaint, and the line of the source that it came to.
        if said := re.search(r"^! ([^\n]*).*?^(l\.\d+ [^\n]*)", output, re.M | re.S):
            raise Fatal(f"{error} {said[1]} {said[2]}") from None
        raise


def pack(files: list[Path], folder: Path, output: Path) -> None:
    with zipfile.ZipFile(output, "w") as archive:
        for file in files:
            entry = zipfile.ZipInfo(str(file.relative_to(folder)))  # with no date
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)
