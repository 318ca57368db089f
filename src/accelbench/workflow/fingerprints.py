"""Short texts for rules' params, which change when something that Snakemake cannot see does."""

import functools
import hashlib
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from ..host import paths
from ..launch.base import DEVICE_VARIABLES
from ..worker import stack
from ..worker.records import journal
from ..worker.records.privacy import digest

LARGEST_READ = 2**24
DATES = paths.NOTES / "dates"
DRAWING = ("render/figures", "render/plots.py", "render/parts.py")
# The parts of the package that a script never uses. Any other script belongs to the measuring.
UNUSED = {
    **dict.fromkeys(["aggregate", "claims"], ("cli", "render")),
    "tables": ("cli", *DRAWING),
    **dict.fromkeys(["figure", "figures", "paper", "page"], ("cli",)),
}
UNUSED_IN_MEASURING = ("cli", "render", "analysis", "study", "loading.py")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def of_file(path: Path) -> str:
    """Its contents. For a large file, the time of its last change, which no program can set."""
    if not path.is_file():
        return ""
    stat = path.stat()
    return sha256(path) if stat.st_size <= LARGEST_READ else f"{stat.st_size} {stat.st_ctime_ns}"


def of_files(files: Iterable[Path]) -> str:
    return digest([(file.name, of_file(file)) for file in sorted(files)])


def of_journal(wildcards: object = None) -> str:
    return digest([of_files(journal.everything(folder)) for folder in paths.ORIGINS.values()])


def of_code(script: str) -> str:
    """The script and the whole package, so that no source is missed, less what it never uses."""
    package = _of_package(UNUSED.get(script, UNUSED_IN_MEASURING))
    return digest([package, of_file(paths.SCRIPTS / f"{script}.py")])


@functools.cache
def _of_package(without: tuple[str, ...]) -> str:
    skipped = tuple(str(paths.PACKAGE / name) for name in ("share", *without))
    files = (file for file in paths.PACKAGE.rglob("*") if not str(file).startswith(skipped))
    return of_files(file for file in files if "__pycache__" not in file.parts)


def future_dates() -> list[float]:
    """Each date in the future that results/state/ has had, as after a copy from another machine.

    Snakemake cannot order such files, so a new date makes every stage run again.
    """
    known = paths.read_json(DATES) if DATES.exists() else []
    dates = [file.stat().st_mtime for file in paths.STATE.rglob("*")]
    if not dates:
        return known
    with tempfile.TemporaryFile(dir=paths.STATE) as probe:  # a file server has a clock of its own
        now = os.fstat(probe.fileno()).st_mtime
    return sorted({*known, *(date for date in dates if date > now)})


def of_hardware() -> str:
    """Changes when a local run would meet another processor, driver or card."""
    cards = sorted(path.name for path in Path("/proc/driver/nvidia/gpus").glob("*"))
    chosen = [os.environ.get(name) for name in DEVICE_VARIABLES]
    return digest([stack.processor(), stack.driver(), cards, chosen])


def revision(job: str) -> str:
    """For files that a job comes to rely on only as it runs, such as the journal that it adds to.

    It stays what it was at the job's last run, unless one of them has changed or gone since, or
    that run left work undone.
    """
    note = paths.NOTES / "relied" / job
    if not note.exists():
        return "first"
    last, finished, files = paths.read_json(note)
    intact = all(of_file(Path(name)) == was for name, was in files.items())
    return last if finished and intact else digest([last, files])


def rely_on(job: str, last: str, files: Iterable[Path], finished: bool = True) -> None:
    """`last` is the revision that the job was started with."""
    found = {str(file): of_file(file) for file in files}
    paths.write_json(paths.NOTES / "relied" / job, [last, finished, found])
