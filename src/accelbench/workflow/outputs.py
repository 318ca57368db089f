"""Outputs share their folders with users' own files, none of which may be lost."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from ..host import paths
from ..host.terminal import console
from .fingerprints import sha256

LOG_MARK = "# accelbench\n"  # the first line of our logs


def _note(path: Path) -> Path:
    return paths.NOTES / "written" / path


def claim(files: Iterable[Path]) -> None:
    """Remember that we wrote these, as they are now."""
    for file in files:
        paths.write_json(_note(file), sha256(file))


def _is_ours(file: Path) -> bool:
    if file.is_relative_to(paths.LOGS):
        with file.open(errors="replace") as log:
            return log.readline() in (LOG_MARK, "")
    return _note(file).exists() and paths.read_json(_note(file)) == sha256(file)


def keep_foreign(files: Iterable[Path]) -> None:
    """Before these are replaced, copy any that is not as we wrote it."""
    kept = []
    for file in files:
        if file.is_file() and not _is_ours(file):
            copy = paths.KEPT / file.with_stem(f"{file.stem}.{sha256(file)[:8]}")
            if not copy.exists():
                with paths.replacing(copy) as scratch:
                    shutil.copyfile(file, scratch)
                kept.append(str(file))
    if kept:
        names = ", ".join(kept)
        console.print(f"Not as accelbench wrote them, so copied to {paths.KEPT}/: {names}")


def publish(files: Iterable[Path], root: Path) -> list[Path]:
    """Copy files of results/state/NAME/ to results/NAME/, in place of those we put there before."""
    folder = paths.RESULTS / root.name
    targets = {folder / file.relative_to(root): file for file in files}
    keep_foreign(targets)
    for old in folder.rglob("*"):
        if old.is_file() and _is_ours(old):
            old.unlink()
    for target, file in targets.items():
        with paths.replacing(target) as scratch:
            shutil.copyfile(file, scratch)
    claim(targets)
    return list(targets)
