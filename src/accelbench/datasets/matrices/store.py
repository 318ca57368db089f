"""Puts the configured matrices' patterns into the cache, verified."""

import hashlib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from rich.progress import track
from scipy import sparse

from ...host.errors import Fatal, unknown
from ...host.paths import read_json, replacing, write_json
from ...host.terminal import console
from ...worker.ops.spmm import load_pattern, pattern_file, save_pattern
from ...worker.records.privacy import digest
from .construct import construct
from .files import FORMATS, SUFFIXES, read_matrix
from .limits import check_size
from .mirror import Entry, Mirror
from .selection import SELECTED, Selection
from .study import Matrix, study_matrices

PARALLEL_DOWNLOADS = 3


def pattern_hash(pointers: np.ndarray, columns: np.ndarray) -> str:
    """SHA-256 of the CSR row pointers, then the column indices, as little-endian int64."""
    sha = hashlib.sha256()
    for array in (pointers, columns):
        for start in range(0, len(array), 2**20):
            sha.update(array[start : start + 2**20].astype("<i8").data)
    return sha.hexdigest()


def is_file_name(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


class Store:
    def __init__(self, resources: Path, mirror: str) -> None:
        self.resources = resources
        self.mirror = Mirror(mirror, resources / "suitesparse")
        self._index: dict[str, Entry] = {}

    def collect(self, names: list[str], selection: Selection | None) -> dict[str, list[Matrix]]:
        """The matrices that each name stands for. Fails with every name that it cannot get."""
        groups = {name: [name] for name in names}
        if selection and SELECTED in groups:
            groups[SELECTED] = self._select(selection)
        wanted = list(dict.fromkeys(name for group in groups.values() for name in group))
        with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
            results, few = pool.map(self._try, wanted), len(wanted) < 10
            shown = list(track(results, "Matrices", len(wanted), console=console, disable=few))
        found = dict(zip(wanted, shown))
        problems: dict[str, list[str]] = {}
        for name, result in found.items():
            if isinstance(result, str):
                problems.setdefault(result, []).append(name)
        if problems:
            lines = [
                text if text.startswith(failed[0]) else f"{', '.join(failed)}: {text}"
                for text, failed in problems.items()
            ]
            raise Fatal("\n".join(lines))
        matrices = {name: result for name, result in found.items() if isinstance(result, dict)}
        return {name: [matrices[member] for member in group] for name, group in groups.items()}

    def index(self) -> dict[str, Entry]:
        self._index = self._index or self.mirror.index()
        return self._index

    def _select(self, selection: Selection) -> list[str]:
        """By size and kind; with a count, spread evenly from the smallest to the largest."""
        index, kind = self.index(), (selection.kind or "").lower()
        kinds = {entry.kind for entry in index.values()}
        if not any(kind in known.lower() for known in kinds):
            raise Fatal(f"spmm.select: {unknown('kind', kind, kinds)}")
        names = [
            name
            for name, entry in sorted(index.items(), key=lambda item: item[1].nnz)
            if selection.min_nnz <= entry.nnz <= (selection.max_nnz or entry.nnz)
            and selection.min_rows <= entry.rows <= (selection.max_rows or entry.rows)
            and kind in entry.kind.lower()
        ]
        if not names:
            raise Fatal("spmm.select matches no matrix of the collection.")
        places = np.linspace(0, len(names) - 1, min(selection.count or len(names), len(names)))
        names = [names[round(place)] for place in places]
        for name in names:
            check_size(name, *index[name][:3])
        return names

    def _try(self, name: str) -> Matrix | str:
        try:
            if is_file_name(name):
                matrix = read_matrix(Path(name).expanduser(), name)
                return self._keep(name, matrix) | {"local": True}
            if name not in study_matrices() and Path(name).expanduser().is_file():
                raise Fatal(f"this file's ending names no known format. Use {FORMATS}.")
            return self._from_collection(name)
        except Fatal as error:
            return str(error)

    def _from_collection(self, name: str) -> Matrix:
        note = self.resources / "suitesparse" / f"{digest(name, 20)}.json"
        known = study_matrices().get(name, {})
        if not known and note.exists():
            known = read_json(note)
        if known and self._intact(known["pattern"]):
            return known
        built = construct(name)
        if built is not None:
            matrix = self._keep(name, built, known)
        else:
            expected = known or self._indexed(name)
            path = f"MM/{name}.tar.gz"
            matrix = self.mirror.fetch(
                path, lambda file: self._keep(name, read_matrix(file, path), expected)
            )
        write_json(note, matrix)
        return matrix

    def _indexed(self, name: str) -> Matrix:
        """What the collection's index says of a matrix."""
        try:
            if name not in self.index():
                self._index = self.mirror.index(refresh=True)  # the collection grows
        except Fatal as error:
            if not self._index:
                hint = unknown("matrix", name, study_matrices())
                problem = f"the index is needed, but {error}"
                raise Fatal(f"{problem} Among the built-in list: {hint}") from None
        if name not in self._index:
            hint = unknown("matrix", name, self._index)
            if same := [key for key in self._index if key.split("/")[1].lower() == name.lower()]:
                hint = f"Did you mean {' or '.join(same)}?"
            raise Fatal(f"{hint} Name one as Group/name, or give a file: {FORMATS}.")
        rows, cols, nnz, _ = self._index[name]
        check_size(name, rows, cols, nnz)
        return {"rows": rows, "cols": cols, "nnz": nnz}

    def _intact(self, pattern: str) -> bool:
        try:
            return pattern_hash(*load_pattern(pattern_file(self.resources, pattern))) == pattern
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return False

    def _keep(self, name: str, matrix: sparse.csr_array, expected: Matrix | None = None) -> Matrix:
        matrix.sort_indices()
        (rows, cols), pattern = matrix.shape, pattern_hash(matrix.indptr, matrix.indices)
        found = {"name": name, "rows": rows, "cols": cols, "nnz": matrix.nnz, "pattern": pattern}
        for key, value in (expected or {}).items():
            if found[key] != value:
                problem = f"its {key} is {found[key]}, not {value}"
                raise Fatal(f"{name} is not the collection's matrix: {problem}.")
        with replacing(pattern_file(self.resources, pattern)) as part, part.open("wb") as file:
            save_pattern(file, matrix.indptr, matrix.indices)
        return found
