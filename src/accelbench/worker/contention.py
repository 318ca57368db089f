"""Keeps other programs' load out of a CPU's times.

A threaded call stalls whenever one of its threads has no core, and a short one can then read a
hundred times too slow. Linux counts how long each thread has stood in line for a core.
"""

from __future__ import annotations

import contextlib
import os
import time
from typing import Callable, NamedTuple, TypeVar

from . import stack
from .outcomes import Busy

T = TypeVar("T")

# The threads' waits together may be this share of a measurement: for each thread, and at most.
WAIT_PER_THREAD, WAIT_AT_MOST = 0.05, 0.4
MISSING_CORES = 0.2  # other programs may take this much of what the threads need
WINDOW = 0.25  # seconds over which load is judged, since /proc/stat counts in hundredths
BRIEF = 0.1  # a measurement this short is cheaper to repeat than to explain
PATIENCE = 30.0  # seconds of waiting for other programs
ATTEMPTS = 8


class Usage(NamedTuple):
    at: float
    available: float  # core-seconds so far that were idle or ours


class Host:
    """What the kernel says about this process and its cores."""

    clock = staticmethod(time.monotonic)
    sleep = staticmethod(time.sleep)

    def __init__(self) -> None:
        self.cpus = {f"cpu{number}" for number in stack.usable_cpus()}
        self.keeps_count = os.path.exists("/proc/self/schedstat")

    def waited(self) -> float:
        """Seconds that the living threads have spent on a run queue."""
        nanoseconds = 0
        for thread in os.listdir("/proc/self/task"):
            path = f"/proc/self/task/{thread}/schedstat"
            with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:  # it ended
                nanoseconds += int(file.read(100).split()[1])
        return nanoseconds / 1e9

    def usage(self) -> Usage:
        rows = map(str.split, stack.system_file("/proc/stat").splitlines())
        idle = sum(int(row[4]) + int(row[5]) for row in rows if row[0] in self.cpus)  # and iowait
        return Usage(self.clock(), idle / os.sysconf("SC_CLK_TCK") + time.process_time())


class Guard:
    def __init__(self, host: Host, threads: int, announce: Callable[[], None]) -> None:
        self.host = host
        self.announce = announce
        self.needed = min(threads, len(host.cpus)) - MISSING_CORES
        self.tolerated = min(WAIT_PER_THREAD * threads, WAIT_AT_MOST)
        self.earlier = self.later = host.usage()
        self.patience = PATIENCE  # what is left of it, until the cores are next seen free

    def undisturbed(self, measure: Callable[[], T], beat: Callable[[], None]) -> T:
        """Repeat `measure` until it has had the cores to itself. Raises Busy if it never has."""
        for attempt in range(ATTEMPTS):
            if self.host.clock() - self.later.at >= WINDOW:
                self._close_window()
            waited, start = self.host.waited(), self.host.clock()
            result = measure()
            seconds = self.host.clock() - start
            if self.host.waited() - waited <= self.tolerated * seconds:
                return result
            if attempt or seconds > BRIEF:
                since = self.earlier if seconds < WINDOW else self.later
                if not self._crowded(since, self.host.usage()):
                    return result  # the call's own threads were in each other's way
                self._wait(beat)
            del result
        raise Busy

    def _crowded(self, start: Usage, end: Usage) -> bool:
        return end.available - start.available < self.needed * (end.at - start.at)

    def _close_window(self) -> bool:
        """Whether the cores were free during it."""
        self.earlier, self.later = self.later, self.host.usage()
        if self._crowded(self.earlier, self.later):
            return False
        self.patience = PATIENCE
        return True

    def _wait(self, beat: Callable[[], None]) -> None:
        if self.patience > 0:
            self.later = self.host.usage()
        while self.patience > 0:
            beat()
            self.host.sleep(WINDOW)
            if self._close_window():
                return
            if self.patience == PATIENCE - 4 * WINDOW:
                self.announce()
            self.patience -= WINDOW
        raise Busy
