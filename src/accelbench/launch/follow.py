"""Runs the worker in a platform's environment, and follows what it reports."""

import contextlib
import os
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TextIO

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from ..config.catalogue import Platform
from ..host import paths
from ..host.errors import Fatal
from ..host.terminal import console
from ..worker.locks import lock
from ..worker.records import events
from ..worker.records.job import Job
from . import Launcher, launcher_for

FAILURES = {"crashed", "wrong_result"}

Show = Callable[[events.Progress | events.Notice], None]


def prepare(platform: Platform, log: TextIO) -> Launcher:
    launcher = launcher_for(platform)
    if obstacle := launcher.obstacle("SLURM_JOB_ID" in os.environ):
        raise Fatal(obstacle)
    launcher.provide(log)
    if (platform.launcher != "native" or platform.environment) and not launcher.stack():
        console.print(f"{platform.name}: preparing {launcher.describe()} (see {log.name})")
        launcher.prepare(log)
    return launcher


def compile_ahead(platform: Platform, job: Job, log: TextIO) -> list[str]:
    """Returns the worker's errors."""
    try:
        return _follow(launcher_for(platform), job, log, lambda event: None)[1]
    except Fatal as error:
        return [str(error)]


def measure(platform: Platform, job: Job, log: TextIO) -> events.End:
    launcher = prepare(platform, log)  # its image may have been removed since it was built
    job.launcher, job.configured = platform.launcher, list(platform.variables)
    job.image = "" if platform.launcher == "native" else launcher.stack()
    # A file of its own, so that no two jobs on any hosts ever write to the same one.
    stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
    job.output = str(paths.JOURNAL / f"{stamp}-{platform.slug}-{os.urandom(4).hex()}.jsonl")
    job.history = [str(paths.JOURNAL)]
    paths.JOURNAL.mkdir(exist_ok=True)
    label = platform.name + (f" (shard {job.shard + 1} of {job.shards})" if job.shards > 1 else "")
    with _machine_to_ourselves(platform), _progress(label) as show:
        console.print(f"{label}: launcher {launcher.describe()}; {job.threads} threads")
        end, errors = _follow(launcher, job, log, show)
    if end is None:
        raise Fatal(f"{'; '.join(errors)} (see {log.name})")
    return end


def probe(platform: Platform, job: Job, log: TextIO, show: Show) -> events.End:
    launcher = prepare(platform, log)
    job.probe_only, job.configured = True, list(platform.variables)
    with _machine_to_ourselves(platform):
        end, errors = _follow(launcher, job, log, show)
    if end is None:
        raise Fatal("; ".join(errors))
    return end


def nothing_succeeded(end: events.End, job: Job) -> str:
    """An error if no case succeeded. A shard may hold only unsupported cases; a platform not."""
    statuses = end.statuses
    if not statuses or "ok" in statuses or "postponed" in statuses:
        return ""
    if job.shards > 1 and not FAILURES & statuses.keys():
        return ""
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    return f"no case succeeded ({counts}): {end.commonest_failure}"


def _follow(
    launcher: Launcher, job: Job, log: TextIO, show: Show
) -> tuple[events.End | None, list[str]]:
    """Runs the worker. Returns its End event, or None and the errors that say why it has none."""
    end, errors, last_words = None, [], "the worker ended without a word"
    print("$", shlex.join(launcher.command("supervise", job.dumps())), file=log)
    with launcher.start("supervise", job.dumps()) as output:
        for line in output:
            event = events.decode(line)
            if isinstance(event, events.End):
                end = event
            elif isinstance(event, events.Error):
                errors.append(event.text)
            elif event:
                show(event)
            elif line.strip():
                last_words = line.strip()  # all that there is if Python itself cannot start
                with contextlib.suppress(OSError):  # a full disk is the journal's to report
                    log.write(line)
    return end, errors[-2:] or [last_words]


@contextlib.contextmanager
def _machine_to_ourselves(platform: Platform) -> Iterator[None]:
    """Wait for measuring jobs of other folders and users. Slurm hands out its own devices."""
    if "SLURM_JOB_ID" in os.environ and platform.hardware != "cpu":
        yield
        return
    folder = Path(os.getenv("ACCELBENCH_LOCK", "/tmp/accelbench.lock"))  # any user may open it
    with contextlib.suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o1777)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not lock(descriptor):
            console.print(f"Waiting for another measurement on this machine{_holder(folder)}.")
            lock(descriptor, wait=True)
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(PermissionError):  # another user's folder may be closed
                note = stack.enter_context(tempfile.NamedTemporaryFile(dir=folder, buffering=0))
                note.write(bytes(Path.cwd()))
                os.chmod(note.name, 0o644)
            yield
    finally:
        os.close(descriptor)


def _holder(folder: Path) -> str:
    """Where the lock's holder runs, by the newest note. Killed runs leave older notes behind."""
    try:
        note = max(folder.iterdir(), key=os.path.getmtime)
        return f", in {os.fsdecode(note.read_bytes())!r}"
    except (OSError, ValueError):
        return ""


@contextlib.contextmanager
def _progress(label: str) -> Iterator[Show]:
    """Redrawn only when the worker reports, so that it takes no time from a sample."""
    name, left = TextColumn("{task.description}", markup=False), TextColumn("{task.fields[left]}")
    columns, throttle = (name, BarColumn(), MofNCompleteColumn(), left), events.Throttle()
    with Progress(
        *columns, console=console, auto_refresh=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=None, left="")

        def show(event: events.Progress | events.Notice) -> None:
            if isinstance(event, events.Progress) and console.is_terminal:
                bar.update(
                    task, completed=event.done, total=event.total, left=event.left, refresh=True
                )
            elif throttle.passes(event):
                console.print(f"{label}: {event}")

        yield show
