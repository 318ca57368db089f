"""What every script of the workflow starts with."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import psutil

from .catalogue import Platform
from .config import Config, from_values
from .errors import Fatal
from .session import OWNER, PROBLEMS


class Step(NamedTuple):
    config: Config
    log: TextIO
    wildcards: Any

    @property
    def platform(self) -> Platform:
        return next(
            entry
            for entry in self.config.chosen_platforms()
            if entry.slug == self.wildcards.platform
        )


def _exit_with_owner() -> None:
    """Even `kill -9` of Snakemake then leaves nothing running."""
    with contextlib.suppress(psutil.NoSuchProcess):
        owner = psutil.Process(int(os.environ[OWNER]))
        while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            child.terminate()
    os._exit(1)


@contextlib.contextmanager
def step(snakemake: Any) -> Iterator[Step]:
    """An error that the user can mend is kept for the end of the run, without a traceback."""
    threading.Thread(target=_exit_with_owner, daemon=True).start()
    try:
        with Path(snakemake.log[0]).open("a") as log:
            yield Step(from_values(snakemake.config), log, snakemake.wildcards)
    except (Fatal, OSError) as error:
        try:
            with PROBLEMS.open("a") as problems:
                print(error, file=problems)
        except OSError:  # the disk is full
            print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
