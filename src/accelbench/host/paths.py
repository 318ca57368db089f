"""Where things are: the workflow's own files, and the working folder's."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..worker.records.privacy import digest

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package; a checkout has it at the top.
WORKFLOW = PACKAGE / "share" if (PACKAGE / "share").is_dir() else PACKAGE.parents[1]
WORKER = PACKAGE / "worker"
SCRIPTS = WORKFLOW / "scripts"
PAPER = WORKFLOW / "paper"
ARCHIVE = PAPER / "data" / "runs"
INDEPENDENT = PAPER / "data" / "independent"

JOURNAL = Path("journal")
IMPORTED = JOURNAL / "imported"
ORIGINS = {"local": JOURNAL, "imported": IMPORTED, "archived": ARCHIVE, "published": INDEPENDENT}
SHIPPED = ("archived", "published")
RESOURCES = Path("resources")
LOGS = Path("logs")
RESULTS = Path("results")
STATE = RESULTS / "state"  # what one stage hands to the next
NOTES = Path(".snakemake/accelbench")  # what a run remembers for later runs
KEPT = Path("kept")  # copies of users' files that lay where an output goes


def slug(name: str) -> str:
    """A user's name as a safe part of a file name."""
    safe = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:40]
    return safe if safe == name else f"{safe or 'x'}-{digest(name, 6)}"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch name that becomes `path` once the block has finished without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.urandom(4).hex()}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(value))


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def spare_a_read_only_home() -> None:
    """Moves the caches of Matplotlib, TeX and the compilers out of a read-only home folder."""
    if not os.access(os.path.expanduser("~"), os.W_OK):
        for name in ("XDG_CACHE_HOME", "MPLCONFIGDIR", "TEXMFVAR", "TRITON_CACHE_DIR"):
            os.environ.setdefault(name, str((RESOURCES / "caches" / name.lower()).absolute()))
