"""The SuiteSparse collection's site, or a copy of it on a server or in a folder."""

import csv
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import requests

from ...host.errors import Fatal
from ...host.paths import replacing
from .limits import check_unpacked

T = TypeVar("T")

ATTEMPTS = 4
BACKOFF_SECONDS = 1.0
TIMEOUT_SECONDS = (10, 60)  # to connect, and between bytes
INDEX = "files/ssstats.csv"


class Entry(NamedTuple):
    rows: int
    cols: int
    nnz: int
    kind: str


class Mirror:
    def __init__(self, address: str, cache: Path) -> None:
        self.address = address.removeprefix("file://").rstrip("/")
        self.cache = cache
        self.unreachable = ""  # why the server is down, so that later matrices fail at once

    def fetch(self, path: str, read: Callable[[Path], T]) -> T:
        """What `read` makes of a file. A download that it refuses is tried again."""
        if not self.address.startswith(("http://", "https://")):
            file = Path(self.address).expanduser() / path
            if not file.is_file():
                raise Fatal(f"there is no file {file}.")
            return read(file)
        problem = ""
        for attempt in range(ATTEMPTS):
            if self.unreachable:
                raise Fatal(self.unreachable)
            time.sleep(BACKOFF_SECONDS * (2**attempt - 1) / 2)
            with tempfile.NamedTemporaryFile(prefix="accelbench-download-") as scratch:
                try:
                    self._download(path, Path(scratch.name))
                    return read(Path(scratch.name))
                except requests.HTTPError as error:
                    problem = f"{self.address}/{path} answered {error.response.status_code}."
                    if error.response.status_code in (404, 410):
                        break
                except requests.RequestException as error:
                    problem = f"{self.address} could not be read ({type(error).__name__})."
                    if isinstance(error, requests.ConnectionError) and attempt == ATTEMPTS - 1:
                        self.unreachable = f"{problem} Set spmm.mirror to a copy of the collection."
                except Fatal as error:
                    problem = str(error)
        raise Fatal(self.unreachable or problem)

    def _download(self, path: str, target: Path) -> None:
        # The site redirects to another host, over plain HTTP; the content is verified afterwards.
        address = f"{self.address}/{path}"
        with requests.get(address, stream=True, timeout=TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            with target.open("wb") as file:
                for chunk in response.iter_content(2**20):
                    file.write(chunk)
                    check_unpacked(path, file.tell())

    def index(self, refresh: bool = False) -> dict[str, Entry]:
        cached = self.cache / "ssstats.csv"
        if refresh or not cached.exists():
            self.fetch(INDEX, lambda path: _keep_index(path, cached))
        return _parse_index(cached)


def _keep_index(path: Path, cached: Path) -> None:
    _parse_index(path)
    with replacing(cached) as scratch:
        scratch.write_bytes(path.read_bytes())


def _parse_index(path: Path) -> dict[str, Entry]:
    """The count, a date, then a line for each matrix."""
    try:
        (count,), _, *rows = csv.reader(path.read_text().splitlines())
        index = {"/".join(r[:2]): Entry(int(r[2]), int(r[3]), int(r[4]), r[11]) for r in rows}
        if len(index) == int(count):
            return index
    except (ValueError, IndexError):
        pass
    raise Fatal(f"{INDEX} is not the collection's whole index.")
