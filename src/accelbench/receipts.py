"""Receipts tell Snakemake about what it cannot track: the journal, caches and software stacks.

A stage's output names the files it relied on. Each run first reviews the receipts. Where one no
longer holds, it rewrites the `.due` file beside it, which is an input of that stage.
"""

import json
import os
from collections.abc import Callable, Iterable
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


def review(path: Path, holds: Callable[[Receipt], bool] = lambda receipt: True) -> Receipt | None:
    """The receipt if it still holds. If not, its stage is made due."""
    receipt, due = read_if_valid(path), path.with_suffix(".due")
    if receipt is not None and due.exists() and holds(receipt):
        return receipt
    write(due, {"nonce": os.urandom(4).hex()})  # Snakemake ignores a touch that changes nothing
    return None
