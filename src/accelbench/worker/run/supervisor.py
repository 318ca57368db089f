"""Keeps a sweep going: restarts the measuring process when it dies or stops answering."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from dataclasses import replace

from ..records.job import Job, own_command
from ..records.outcomes import Fatal, Restart, StartEmpty
from ..stack import system_file
from .descendants import end_marked
from .variables import WHOLE_BLOCKS, environment, steering, writable_home

BEAT_SECONDS = 0.05
PULSE_SIZE = 128
STARTUP_SECONDS = 900.0


def exit_with_parent(whole_group: bool = False) -> None:
    """End when standard input closes, which it does however the parent dies."""

    def watch() -> None:
        while os.read(0, 1):
            pass
        if whole_group:
            end_marked(os.getpid())
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class Pulse:
    """The case under way and when to give it up. It is a file, so no write wakes a reader."""

    def __init__(self, path: str) -> None:
        self.descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        self.last, self.stale_at = ("", 0.0), 0.0

    def beat(self, key: str, patience: float) -> None:
        """Most repeats are passed over: a write between calls lets idle threads doze off."""
        now = time.monotonic()
        if (key, patience) == self.last and now < self.stale_at:
            return
        self.last, self.stale_at = (key, patience), now + BEAT_SECONDS
        entry = json.dumps([key, self.stale_at + patience]).ljust(PULSE_SIZE)
        os.pwrite(self.descriptor, entry.encode(), 0)

    def read(self) -> tuple[str, float]:
        while True:
            with contextlib.suppress(ValueError):  # caught in the middle of a beat
                key, due = json.loads(os.pread(self.descriptor, PULSE_SIZE, 0))
                return key, due


def supervise(job: Job) -> None:
    with tempfile.TemporaryDirectory(prefix="accelbench-") as scratch:
        job = replace(job, session=uuid.uuid4().hex[:8], scratch=scratch)
        job.pulse, job.variables = os.path.join(scratch, "pulse"), steering(job.configured)
        os.environ.update(writable_home(scratch))
        pulse = Pulse(job.pulse)
        while True:
            pulse.stale_at = 0  # the child has written since
            pulse.beat("", STARTUP_SECONDS)
            kills = _oom_kills()
            code = _run_child(job, pulse)
            if code == 0:
                return
            if code == Fatal.exit_status:
                sys.exit(code)  # the child has said why
            if code in (Restart.exit_status, StartEmpty.exit_status):
                job = replace(
                    job, died_in="", emptied=job.emptied or code == StartEmpty.exit_status
                )
                continue
            status, reason = _cause(code, _oom_kills() > kills)
            key, _ = pulse.read()
            if not key:
                raise Fatal(f"the worker failed outside any case: {reason}")
            job = replace(job, died_in=key, death={"status": status, "reason": reason})


def _run_child(job: Job, pulse: Pulse) -> int | None:
    """The child's exit status, or None if it had to be stopped."""
    with subprocess.Popen(
        own_command("sweep", job.dumps()),
        stdin=subprocess.PIPE,
        env={**environment(job.threads), **(WHOLE_BLOCKS if job.emptied else {})},
        start_new_session=True,
    ) as child:
        waiter = threading.Thread(target=child.wait, daemon=True)
        waiter.start()
        try:
            while True:
                waiter.join(1.0)
                if not waiter.is_alive():
                    return child.returncode
                if time.monotonic() > pulse.read()[1]:
                    return None
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            end_marked(child.pid)


def _cause(code: int | None, memory_ran_out: bool) -> tuple[str, str]:
    if code is None:
        return "too_slow", "the call did not return within limits.hang_seconds"
    if code == -signal.SIGKILL and memory_ran_out:
        return "out_of_memory", "the system killed the worker for lack of memory"
    if code < 0:
        return "crashed", f"the worker died of {signal.Signals(-code).name}"
    return "crashed", f"the worker exited with status {code}"


def _oom_kills() -> int:
    match = re.search(r"^oom_kill (\d+)", system_file("/proc/vmstat"), re.MULTILINE)
    return int(match.group(1)) if match else 0
