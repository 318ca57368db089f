"""Where things are: the workflow's own files, and the working folder's."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .worker.journal import digest

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the workflow inside the package; a checkout has it at the top.
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").is_dir() else PACKAGE.parents[1]
WORKER = PACKAGE / "worker"
PAPER = WORKFLOW / "paper"
ARCHIVE = PAPER / "data" / "runs"

JOURNAL = Path("journal")
IMPORTED = JOURNAL / "imported"
RESOURCES = Path("resources")
LOGS = Path("logs")
RESULTS = Path("results")
STATE = RESULTS / "state"  # what one stage hands to the next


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
