"""Receipts tell Snakemake about what it cannot track: the journal, caches and software stacks.

A stage's output names the files it relied on. Each run first removes the receipts that no longer
hold, and Snakemake then reruns those stages.
"""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .paths import replacing
from .worker import journal

Receipt = dict[str, Any]


def _signature(path: Path) -> str:
    if path.is_dir():
        return journal.digest([(file.name, _signature(file)) for file in journal.files(path)])
    if not path.exists():
        return ""
    stat = path.stat()
    return f"{stat.st_size} {stat.st_mtime_ns}"


def watching(paths: Iterable[Path]) -> Receipt:
    """Files, or folders of journal files, whose change voids the receipt."""
    return {"watched": {str(path): _signature(path) for path in paths}}


def write(path: str | Path, receipt: Receipt) -> None:
    with replacing(Path(path)) as scratch:
        scratch.write_text(json.dumps(receipt))


def read(path: str | Path) -> Receipt:
    return json.loads(Path(path).read_text())


def read_if_valid(path: Path) -> Receipt | None:
    try:
        receipt = read(path)
    except (FileNotFoundError, ValueError):
        return None
    changed = any(_signature(Path(file)) != was for file, was in receipt.get("watched", {}).items())
    return None if changed or receipt.get("error") else receipt
