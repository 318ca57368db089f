"""What every script in scripts/ starts with: its arguments, the config and its log."""

import argparse
import contextlib
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from ..config import schema
from ..host import paths
from ..host.errors import Fatal
from ..host.terminal import complain
from ..worker.records.events import End
from .outputs import LOG_MARK

OWNER = "ACCELBENCH_OWNER"  # the process whose death ends every job
CONFIG = "ACCELBENCH_CONFIG"  # a file with the merged config. Params would show it in reports

Started = tuple[schema.Config, argparse.Namespace]


class Ended(NamedTuple):
    """The output of a job that prepares or measures a platform. A failure is an output too."""

    platform: str
    revision: str
    end: End | None
    error: str

    @classmethod
    def read(cls, path: Path) -> "Ended":
        platform, revision, end, error = paths.read_json(path)
        return cls(platform, revision, end and End(*end), error)


def _end_with_owner() -> None:
    """Even `kill -9` of Snakemake then leaves nothing running."""
    with contextlib.suppress(psutil.NoSuchProcess):
        owner = psutil.Process(int(os.environ[OWNER]))
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    Path(os.environ[CONFIG]).unlink(missing_ok=True)
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            child.terminate()
    os.kill(os.getpid(), signal.SIGTERM)


@contextlib.contextmanager
def stage(about: str | None, *files: str, **types: type) -> Iterator[Started]:
    """Takes `--NAME VALUE` for each of `files` and `types`, and gives the config and the values.

    `args.log` is open for writing. An error that the user can mend ends the script in one line.
    """
    parser = argparse.ArgumentParser(description=about)
    for name, kind in (types | dict.fromkeys(files, Path)).items():
        parser.add_argument(f"--{name}", type=kind, required=True)
    parser.add_argument("--log", default=os.devnull)
    parser.add_argument("--configfile", type=Path, nargs="+", default=[], help="for a run by hand")
    args, values = parser.parse_args(), {}
    if OWNER in os.environ:
        threading.Thread(target=_end_with_owner, daemon=True).start()
        values = paths.read_json(Path(os.environ[CONFIG]))
    gc.freeze()  # the collector would keep walking over the libraries, and a journal's rows
    gc.set_threshold(100_000)
    try:
        with open(args.log, "w", buffering=1) as args.log:
            args.log.write(LOG_MARK)
            yield schema.from_values(schema.layered(args.configfile, values)), args
    except (Fatal, OSError) as error:
        complain(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
