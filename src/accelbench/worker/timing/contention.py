"""Keeps other programs' load out of a CPU's times.

A threaded call stalls whenever one of its threads has no core, and a short one can then read a
hundred times too slow. Linux counts how long each thread has stood in line for a core.
"""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import time
from typing import Callable, NamedTuple, TypeVar

from .. import stack
from ..records.outcomes import Busy

T = TypeVar("T")

# The threads' waits together may be this share of a measurement: for each thread, and at most.
WAIT_PER_THREAD, WAIT_AT_MOST = 0.05, 0.4
MISSING_CORES = 0.2  # other programs may take this much of what the threads need
WINDOW = 0.1  # seconds over which load is judged, since /proc/stat counts in hundredths
PATIENCE = 30.0  # seconds of waiting for other programs
ANNOUNCED_AFTER = 2.0
PAUSES = 8  # for one measurement, under load that comes and goes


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
        """Seconds that the living threads have spent on a run queue, unless they are meant to."""
        nanoseconds, policy = 0, os.sched_getscheduler(0)
        for thread in os.listdir("/proc/self/task"):
            path = f"/proc/self/task/{thread}/schedstat"
            with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:  # it ended
                if os.sched_getscheduler(int(thread)) == policy:  # Gloo's threads give way
                    nanoseconds += int(file.read(100).split()[1])
        return nanoseconds / 1e9

    def usage(self) -> Usage:
        rows = map(str.split, stack.system_file("/proc/stat").splitlines())
        idle = sum(int(row[4]) + int(row[5]) for row in rows if row[0] in self.cpus)  # and iowait
        return Usage(self.clock(), idle / os.sysconf("SC_CLK_TCK") + time.process_time())


class Guard:
    def __init__(
        self, host: Host, threads: int, announce: Callable[[], None], crowded: bool = False
    ) -> None:
        """`crowded` is for a library with more threads than cores, which always wait."""
        self.host, self.crowded = host, crowded
        self.free = False  # whether the cores were, in the last window
        self.announce = announce
        self.needed = threads - MISSING_CORES
        self.tolerated = min(WAIT_PER_THREAD * threads, WAIT_AT_MOST)
        self.window = WINDOW * math.sqrt(max(1, len(host.cpus) / 8))  # each count is rounded
        self.since = host.usage()
        self.paused = 0.0  # seconds since the cores were last seen free
        self.slept = 0.0  # in all

    def working_time(self) -> float:
        """A clock that stands still while we wait for other programs."""
        return self.host.clock() - self.slept

    def undisturbed(self, measure: Callable[[], T], beat: Callable[[], None]) -> T:
        """Repeat `measure` until it has had the cores to itself. Raises Busy if it never has."""
        if self.paused and self._window_is_over():
            self._cores_were_free()
        for _ in range(PAUSES):
            for attempt in itertools.count():
                waited, start = self.host.waited(), self.host.clock()
                result = measure()
                if self.host.waited() - waited <= self.tolerated * (self.host.clock() - start):
                    return result
                if (
                    self.crowded
                    and self.free
                    and (not self._window_is_over() or self._cores_were_free())
                ):
                    return result
                judged = attempt > 0 and self._window_is_over()
                if judged and self._cores_were_free():
                    return result  # the call's own threads are in each other's way
                del result  # it may be a large tensor
                if judged:
                    break
                if not attempt:
                    self.since = self.host.usage()
            self._pause(beat)
        raise Busy

    def _window_is_over(self) -> bool:
        return self.host.clock() - self.since.at >= self.window

    def _cores_were_free(self) -> bool:
        """Judges the window, and starts the next."""
        start, self.since = self.since, self.host.usage()
        self.free = self.since.available - start.available >= self.needed * (
            self.since.at - start.at
        )
        if self.free:
            self.paused = 0.0
        return self.free

    def _pause(self, beat: Callable[[], None]) -> None:
        while self.paused < PATIENCE:
            beat()
            self.host.sleep(self.window)
            self.slept += self.window
            if self._cores_were_free():
                return
            if self.paused < ANNOUNCED_AFTER <= self.paused + self.window:
                self.announce()
            self.paused += self.window
        raise Busy
