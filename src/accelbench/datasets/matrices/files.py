"""Reads a matrix from Matrix Market text, plain or in an archive, a .npz file or an edge list."""

import gzip
import io
import re
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Any, TextIO

import numpy as np
import scipy.io
from scipy import sparse

from ...host.errors import Fatal
from .limits import check_size, check_unpacked

_TEXTS = ".txt", ".csv", ".tsv", ".edges", ".edgelist", ".el"
EDGE_LISTS = (*_TEXTS, *(f"{end}.gz" for end in _TEXTS))
SUFFIXES = (".mtx", ".mtx.gz", ".tar.gz", ".tgz", ".npz", *EDGE_LISTS)
FORMATS = "Matrix Market (.mtx, .mtx.gz, .tar.gz), SciPy's .npz, or an edge list (.txt, .csv)"
FIELDS = {"pattern": 0, "real": 1, "complex": 2}  # numbers after an entry's indices
LONGEST_LINE = 2**16
CHUNK = 2**22
# SciPy stops reading a number at any other character, and says nothing.
NUMBER_CHARACTERS = b"0123456789+-.eEdD \t\ninfatyINFATY"
FORTRAN_EXPONENTS = bytes.maketrans(b"dD", b"ee")
DAMAGE = (ValueError, OverflowError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


def read_matrix(path: Path, name: str) -> sparse.csr_array:
    """With symmetry expanded, duplicates summed and zeros dropped. `name` also gives the format."""
    lower = name.lower()
    try:
        if lower.endswith(".npz"):
            matrix = _read_npz(path, name)
        elif lower.endswith((".tar.gz", ".tgz")):
            matrix = _read_archive(path, name)
        else:
            with gzip.open(path) if lower.endswith(".gz") else path.open("rb") as stream:
                read = _read_text if lower.endswith(EDGE_LISTS) else _read_mtx
                matrix = read(stream, name)
    except OSError as error:
        raise Fatal(f"{name}: {error.strerror or error}.") from None
    except DAMAGE as error:
        raise Fatal(f"{name}: {error}") from None
    matrix = sparse.csr_array(matrix)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _read_text(stream: Any, name: str) -> Any:
    from .edges import read_edges  # imports pandas

    if b"%matrixmarket" in stream.peek(100)[:100].lower():
        return _read_mtx(stream, name)
    return read_edges(io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace"), name)


def _read_npz(path: Path, name: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        check_unpacked(name, sum(member.file_size for member in archive.infolist()))
        keys = ", ".join(member.removesuffix(".npy") for member in archive.namelist())
    try:
        matrix = sparse.load_npz(path)
    except (KeyError, ValueError) as error:
        problem = f"is not as scipy.sparse.save_npz writes it ({error})"
        raise ValueError(f"it has the keys {keys}, and {problem}.") from None
    if matrix.ndim != 2:
        raise ValueError("it is not two-dimensional.")
    check_size(name, matrix.shape[0], matrix.shape[1], matrix.nnz)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def _read_archive(path: Path, name: str) -> Any:
    """Reads in place the member named after its folder or the archive, else the only matrix."""
    stem = re.sub(r"\.(tar\.gz|tgz)$", "", PurePosixPath(name).name)
    with tarfile.open(path, "r:gz") as archive:
        others = []
        for member in archive:
            check_unpacked(name, member.offset_data + member.size)
            place = PurePosixPath(member.name)
            if member.isfile() and place.suffix == ".mtx" and not place.name.startswith("._"):
                others.append(member)
                if place.stem in (stem, place.parent.name):
                    others = [member]
                    break
        if len(others) != 1:
            raise ValueError(f"it has no {stem}.mtx, and {len(others)} other .mtx files.")
        stream = archive.extractfile(others[0])
        assert stream is not None
        matrix = _read_mtx(stream, name)
        for member in archive:  # a truncated archive fails only when it is read to the end
            check_unpacked(name, member.offset_data + member.size)
        return matrix


def _read_mtx(stream: Any, name: str) -> Any:
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
    with tempfile.NamedTemporaryFile(suffix=".mtx") as clean:
        skew, entry, lines = _copy_header(text, clean, name)
        _copy_entries(text, clean, name, lines, entry)
        matrix = scipy.io.mmread(clean.name, spmatrix=False)
    if skew and np.any(matrix.diagonal()):
        raise ValueError("a skew-symmetric matrix cannot have entries on its diagonal.")
    return matrix


def _copy_header(text: TextIO, clean: IO[bytes], name: str) -> tuple[bool, str, int]:
    """Whether it is skew-symmetric, the form of an entry, and the lines read."""
    banner, lines = "", 0
    while line := text.readline(LONGEST_LINE):
        lines += 1
        check_unpacked(name, lines * 10**4)
        if not banner and line.strip():
            if "\x00" in line:
                raise ValueError("it is not UTF-8 text. Save it as UTF-8.")
            # Only the pattern is used, and as integers 0.5 would read as zero.
            banner = line.strip().lower().replace("integer", "real").replace("unsigned-", "")
            clean.write(banner.replace("matrixmarket", "MatrixMarket").encode() + b"\n" * lines)
            if not banner.lstrip("%").startswith("matrixmarket"):
                raise ValueError(f"line {lines}: the %%MatrixMarket banner is missing.")
        elif line.strip() and not line.lstrip().startswith("%"):
            clean.write(line.encode().rstrip() + b"\n")
            break
        elif banner:
            clean.write(b"%\n")
    clean.flush()
    rows, columns, entries, layout, field, symmetry = scipy.io.mminfo(clean.name)
    check_size(name, rows, columns, entries)
    if symmetry != "general" and rows != columns:
        raise ValueError(f"a {symmetry} matrix must be square, and this is {rows} × {columns}.")
    indices = ["index"] * 2 if layout == "coordinate" else []
    return symmetry == "skew-symmetric", " ".join(indices + ["value"] * FIELDS.get(field, 1)), lines


def _copy_entries(text: TextIO, clean: IO[bytes], name: str, lines: int, entry: str) -> None:
    # SciPy would read `1 2.0 5.0` as the value .0 in column 2.
    form = entry.replace(" ", r"[ \t]+").replace("index", r"\+?\d+").replace("value", r"\S+")
    more = r"(?:[ \t].*)?" if "value" not in entry else r"[ \t]*"
    misfit, size = re.compile(rf"^(?![ \t]*(?:{form}{more})?$)".encode(), re.MULTILINE), 0
    while chunk := (text.read(CHUNK) + text.readline(LONGEST_LINE)).encode():
        size += len(chunk)
        check_unpacked(name, size)
        if b"%" in chunk:
            chunk = re.sub(rb"%.*", b"", chunk)
        if stray := chunk.translate(None, NUMBER_CHARACTERS):
            before = chunk[: chunk.index(stray[:1])].count(b"\n")
            line = chunk.split(b"\n")[before].decode(errors="replace").strip()
            wanted = "numbers with decimal points, separated by spaces"
            raise ValueError(f"line {lines + before + 1}: '{line[:60]}' is not {wanted}.")
        if wrong := misfit.search(chunk):
            number = lines + chunk.count(b"\n", 0, wrong.start()) + 1
            line = chunk[wrong.start() :].partition(b"\n")[0].decode().strip()
            raise ValueError(f"line {number}: '{line[:60]}' is not '{entry}', with whole indices.")
        lines += chunk.count(b"\n")
        clean.write(chunk.translate(FORTRAN_EXPONENTS, b"+"))  # SciPy refuses a plus sign
    clean.write(b"\n")
    clean.flush()
