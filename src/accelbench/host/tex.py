"""Which TeX this machine has. ./reproduce asks before anything is installed."""

import shutil
import subprocess

TEX_HELP = (
    "Install it with `sudo apt-get install --no-install-recommends latexmk "
    "texlive-latex-recommended lmodern` (macOS: `brew install tectonic`), then run this again."
)


def tex_engine() -> str | None:
    installed = all(map(shutil.which, ("latexmk", "pdflatex", "kpsewhich")))
    needed = ["kpsewhich", "booktabs.sty", "lmodern.sty"]
    if installed and subprocess.run(needed, capture_output=True).returncode == 0:
        return "latexmk"
    return "tectonic" if shutil.which("tectonic") else None
