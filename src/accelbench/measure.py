"""The measuring stage: one job for each platform and shard, in that platform's environment."""

import contextlib
import fcntl
import json
import os
import shlex
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from . import paths, receipts
from .catalogue import Platform
from .errors import Fatal
from .launch import Launcher, launcher_for
from .launch.base import DEVICE_VARIABLES
from .receipts import Receipt
from .terminal import console
from .worker import stack
from .worker.job import Job
from .worker.journal import Record, digest
from .worker.outcomes import postponed_notice

EVENT = "accelbench {"
PLAIN_PROGRESS_SECONDS = 15
FAILURES = {"crashed", "wrong_result"}

Show = Callable[[Record], None]


def hardware() -> str:
    """Changes when a local run would meet another processor, driver or card."""
    cards = sorted(path.name for path in Path("/proc/driver/nvidia/gpus").glob("*"))
    return digest(
        [
            stack.processor(),
            stack.driver(),
            cards,
            [os.environ.get(name) for name in DEVICE_VARIABLES],
        ]
    )


def prepare_environment(platform: Platform, log: TextIO) -> Receipt:
    """A failure goes into the receipt, so that other platforms still reach the paper."""
    try:
        launcher = launcher_for(platform)
        if not launcher.stack() and (platform.launcher != "native" or platform.environment):
            console.print(f"{platform.name}: preparing {launcher.describe()} (see {log.name})")
        launcher.prepare(log)
        return {"stack": launcher.stack()}
    except Fatal as error:
        return {"error": str(error)}


def compile_ahead(platform: Platform, environment: Receipt, job: Job, log: TextIO) -> None:
    """Whatever fails here is compiled, or reported, when its case is measured."""
    if not environment.get("error"):
        with contextlib.suppress(Fatal):
            _follow(launcher_for(platform), job, log, lambda event: None)


def measure(platform: Platform, environment: Receipt, job: Job, log: TextIO) -> Receipt:
    receipt: Receipt = {"platform": platform.name, "at": time.time()}
    if "SLURM_JOB_ID" not in os.environ:
        receipt["hardware"] = hardware()
    try:
        if environment.get("error"):
            raise Fatal(environment["error"])
        end = _measure(platform, job, log)
    except Fatal as error:
        return {**receipt, "error": str(error)}
    statuses = end["statuses"]
    if statuses and "ok" not in statuses and (FAILURES & statuses.keys() or job.shards == 1):
        counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
        receipt["error"] = f"no case succeeded ({counts}): {end['commonest_failure']}"
    if end["postponed"]:
        console.print(f"{platform.name}: {postponed_notice(end['postponed'])}")
    if end["reused"]:
        console.print(reuse_notice(platform.name, end["reused"], end["reused_dates"]))
    return {**receipt, **end, **receipts.watching(map(Path, end["files"]))}


def reuse_notice(platform: str, count: int, dates: list[str]) -> str:
    when = dates[0] if dates[0] == dates[-1] else f"{dates[0]} to {dates[-1]}"
    return (
        f"{platform}: reusing {count} measurements taken {when}. "
        "To take new ones and keep these, add --config run=NAME."
    )


def _measure(platform: Platform, job: Job, log: TextIO) -> Record:
    launcher = launcher_for(platform)
    job.launcher = platform.launcher
    job.image = "" if platform.launcher == "native" else launcher.stack()
    # A file of its own, so that no two jobs on any hosts ever write to the same one.
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
    job.output = str(paths.JOURNAL / f"{stamp}-{platform.slug}-{os.urandom(4).hex()}.jsonl")
    job.history = [str(paths.JOURNAL)]
    paths.JOURNAL.mkdir(exist_ok=True)
    label = platform.name + (f" (shard {job.shard + 1} of {job.shards})" if job.shards > 1 else "")
    with _machine_to_ourselves(platform), _progress(label) as show:
        console.print(f"{label}: launcher {launcher.describe()}; {job.threads} threads")
        return _follow(launcher, job, log, show)


def _follow(launcher: Launcher, job: Job, log: TextIO, show: Show) -> Record:
    """Run the worker to its end, and return its last event."""
    tail: deque[str] = deque(maxlen=2)
    end = None
    print("$", shlex.join(launcher.command("supervise", job.dumps())), file=log)
    with launcher.start("supervise", job.dumps()) as output:
        for line in output:
            if line.startswith(EVENT):
                event = json.loads(line[len(EVENT) - 1 :])
                kind = event.pop("event")
                if kind == "end":
                    end = event
                elif kind == "notice":
                    console.print(event["text"])
                else:
                    show(event)
            elif line.strip():
                tail.append(line.strip())
                with contextlib.suppress(OSError):  # a full disk is the journal's to report
                    log.write(line)
                    log.flush()
    if end is None:
        # After an unforeseen error, the line before the supervisor's has the cause.
        lines = list(tail) if "outside any case" in "".join(tail) else list(tail)[-1:]
        reason = (
            "; ".join(line.removeprefix("error: ") for line in lines[::-1])
            or "the worker ended without a word"
        )
        raise Fatal(f"{reason} (see {log.name})")
    return end


@contextlib.contextmanager
def _machine_to_ourselves(platform: Platform) -> Iterator[None]:
    """Wait for measuring jobs of other folders and users. Slurm hands out its own devices."""
    if "SLURM_JOB_ID" in os.environ and platform.backend != "cpu":
        yield
        return
    lock = Path("/tmp/accelbench.lock")  # a folder, which any user may open
    with contextlib.suppress(FileExistsError):
        lock.mkdir()
        lock.chmod(0o755)
    descriptor = os.open(lock, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            console.print("Waiting for another measurement on this machine to finish.")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _progress(label: str) -> Iterator[Show]:
    """Redrawn only when the worker reports, so that it takes no time from a sample."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[left]}"),
    )
    last_line = time.monotonic()
    with Progress(
        *columns, console=console, auto_refresh=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None, left="")

        def show(event: Record) -> None:
            nonlocal last_line
            done, total, seconds = event["done"], event["total"], event["seconds_left"]
            left = f"about {seconds // 60:.0f}:{seconds % 60 // 1:02.0f} left" if seconds else ""
            bar.update(task, completed=done, total=total, left=left, refresh=True)
            due = time.monotonic() - last_line > PLAIN_PROGRESS_SECONDS or (
                done == total and seconds is not None
            )
            if due and not console.is_terminal:
                last_line = time.monotonic()
                console.print(f"{label}: {done}/{total} cases done{', ' * bool(left)}{left}")

        yield show
