"""Runs one job of the workflow: `python -m accelbench.workflow STAGE LOG ARGS`.

A stage is the function of that name in stages/. Its parameters' types say how ARGS are read.
"""

import contextlib
import gc
import importlib
import inspect
import os
import signal
import sys
import threading
import time
from pathlib import Path

import psutil

from ..config import schema
from ..host import paths
from ..host.errors import Fatal
from ..host.terminal import complain
from .outputs import LOG_MARK
from .project import CONFIG, OWNER
from .stages import Step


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


def main(name: str, log_name: str, *words: str) -> None:
    threading.Thread(target=_end_with_owner, daemon=True).start()
    gc.set_threshold(100_000)  # or it would keep walking over a large journal's rows
    paths.spare_a_read_only_home()
    module, function = name.split(".")
    stage = getattr(importlib.import_module(f".stages.{module}", __package__), function)
    _, *parameters = inspect.signature(stage).parameters.values()
    config = schema.from_values(paths.read_json(Path(os.environ[CONFIG])))
    with open(log_name, "w", buffering=1) as log:
        log.write(LOG_MARK)
        pairs = zip(parameters, words, strict=True)
        stage(Step(config, log), *(parameter.annotation(word) for parameter, word in pairs))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (Fatal, OSError) as error:
        complain(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
