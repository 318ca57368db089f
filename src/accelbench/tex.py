"""Which TeX this machine has."""

import shutil

TEX_HELP = (
    "Install it with `sudo apt-get install --no-install-recommends latexmk "
    "texlive-latex-recommended` (macOS: `brew install tectonic`), then run this again."
)


def tex_engine() -> str | None:
    if shutil.which("latexmk") and shutil.which("pdflatex"):
        return "latexmk"
    return "tectonic" if shutil.which("tectonic") else None
