"""Runs someone else's benchmark program. Its figure is recorded as it printed it, unchecked."""

from __future__ import annotations

import hashlib
import math
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from ..records.outcomes import CaseFailure, TooSlow
from ..records.privacy import digest
from ..records.types import Outcome, PlannedCase
from .descendants import MARK, end_marked

LARGEST_READ = 2**28  # a larger file goes by its size and date


def files(command: list[str]) -> list[Path]:
    """The program, and the scripts or inputs among its arguments."""
    words = [shutil.which(command[0]) or command[0], *(word.split("=")[-1] for word in command[1:])]
    return [Path(word) for word in words if os.path.isfile(word)]


def version(command: list[str]) -> str:
    def contents(file: Path) -> object:
        stat = file.stat()
        if stat.st_size > LARGEST_READ or not os.access(file, os.R_OK):
            return stat.st_size, stat.st_mtime_ns
        return hashlib.sha256(file.read_bytes()).hexdigest()

    return digest([command, [contents(file) for file in files(command)]])


def _output(command: list[str], timeout: float) -> str:
    name = os.path.basename(command[0])
    # The program chooses its own allocator policy.
    env = {key: value for key, value in os.environ.items() if key != "GLIBC_TUNABLES"}
    env[MARK] = str(os.getpid())
    with tempfile.TemporaryFile() as log:  # its children would keep a pipe open
        try:
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env
            )
        except OSError as error:
            raise CaseFailure(f"{name} cannot be run: {error.strerror}") from None
        with child:
            try:
                child.wait(timeout)
            except subprocess.TimeoutExpired:
                end_marked(os.getpid(), child.pid)
                raise TooSlow(f"{name} ran past its timeout_seconds") from None
        end_marked(os.getpid())
        log.seek(0)
        output = log.read().decode(errors="replace")
    print(output[-4000:], flush=True)  # to the local log alone, since it may quote secrets
    if child.returncode:  # some print their time and only then fail their own check
        raise CaseFailure(f"{name} exited with status {child.returncode}; logs/ has its output")
    return output


def run(case: PlannedCase) -> Outcome:
    shape, command = case["shape"], case["command"]
    try:
        value = figure(_output(command, shape["timeout_seconds"]), shape["pattern"])
    except CaseFailure as failure:
        failure.facts["program"] = version(command)
        raise
    return {
        "status": "ok",
        "value": value,
        "unit": shape["unit"],
        "higher_is_better": shape["higher_is_better"],
        "route": os.path.basename(command[0]),
        "program": version(command),  # afterwards, since it may write to a file that it names
        "checked": False,
    }


def figure(output: str, pattern: str) -> float:
    """The number that the pattern's group matches last."""
    found = re.findall(pattern, output, re.MULTILINE)
    if not found:
        raise CaseFailure(f"no line of the output matches {pattern}")
    try:
        value = float(found[-1])
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise CaseFailure("what the pattern matched is not a number")
    return value
