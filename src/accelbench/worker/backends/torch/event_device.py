"""Times a GPU's calls with device events, leaving out the time that the host takes to queue them.

A spinning kernel holds the stream until a whole block of calls is queued.
"""

from __future__ import annotations

import gc
import os
from typing import Any

import torch

from ... import stack
from ...ops import Operator
from ...records.job import Job
from ...records.outcomes import Fatal
from ...timing.trial import Stopwatch
from ..base import OVERHEAD_SHARE, SHORTEST_BLOCK
from ..routes import Call, Routes
from .device import TorchDevice

MAX_QUEUED = 100  # calls in a block; far below the driver's queue, which would block the host
LONG_CALL = 0.002  # a GPU refills its cache in a hundredth of this
BLOCK_SECONDS = 2 * SHORTEST_BLOCK  # such blocks agree within 0.2%, so a visit needs only one
RERUN_SECONDS = 1e-6  # by which an H100's short calls differ from one process to the next
MARGIN, SPARE_SECONDS = 1.25, 5e-5  # a hold outlasts the expected queuing by this factor and time
FIRST_LAUNCH = 1e-4  # seconds, assumed until a block has shown them
LONGEST_HOLD = 0.02
TRIES = 3  # for a block whose hold ends too early
SHORTEST_EXACT = 2e-5  # below this, the events' own microseconds show
LAUNCH_BOUND = 0.8  # the host took this share of the device's time just to queue the block


class EventDevice(TorchDevice):
    method = 5
    cache_bytes = 2**28
    fragments = True
    can_hold = False

    def __init__(self, job: Job, options: dict[str, str]) -> None:
        super().__init__(job, options)
        self.api: Any = getattr(torch, self.place, None)
        if self.api is None or not self.api.is_available():
            raise Fatal(
                f"torch {torch.__version__} finds no {self.place} device here. "
                "`accelbench doctor` shows what this machine has."
            )
        self.properties = self.api.get_device_properties(0)
        self.start, self.end = (self.api.Event(enable_timing=True) for _ in range(2))

    def model(self) -> str:
        return self.properties.name

    def card(self) -> str:
        """An older torch has no UUID, so the variables that chose the card stand in."""
        chosen = [os.getenv(name) for name in stack.CARD_VARIABLES]
        return str(getattr(self.properties, "uuid", chosen))

    def memory(self) -> int:
        return self.properties.total_memory

    def allocator(self) -> str:
        return "torch's caching allocator"

    def synchronize(self) -> None:
        self.api.synchronize()

    def release(self) -> None:
        super().release()
        gc.collect(1)
        self.api.empty_cache()

    def hold(self, seconds: float) -> None:
        """Keep the device busy while the host queues a block, if this device can."""

    def elapsed(self) -> float:
        self.end.synchronize()
        return self.start.elapsed_time(self.end) / 1e3

    def first_call(self, op: Operator, call: Call) -> tuple[Any, float]:
        if op.end_to_end:
            return super().first_call(op, call)
        self.hold(SHORTEST_BLOCK)
        self.start.record()
        out = call()
        self.end.record()
        return out, self.elapsed()

    def busy_block(self, call: Call, repeats: int) -> float:
        self.start.record()
        for _ in range(repeats):
            call()
        self.end.record()
        return self.elapsed()

    def stopwatch(self, loaded: Routes, call: Call, cold: bool) -> Stopwatch:
        if loaded.op.end_to_end:
            return super().stopwatch(loaded, call, cold)
        blocks = HeldBlocks(self, loaded, call, cold)
        return Stopwatch(
            blocks,
            BLOCK_SECONDS,
            1 if cold else min(MAX_QUEUED, loaded.op.max_repeats),
            like_first=True,
            long_call=LONG_CALL,
            visit_seconds=BLOCK_SECONDS,
            flags=blocks.flags,
            launches=blocks.launches,
            rerun_seconds=RERUN_SECONDS,
        )


class HeldBlocks:
    def __init__(self, device: EventDevice, loaded: Routes, call: Call, cold: bool) -> None:
        self.device, self.loaded, self.call, self.cold = device, loaded, call, cold
        self.holds = device.can_hold  # until the call turns out to wait for the device
        self.launch = FIRST_LAUNCH  # the latest estimate
        self.launches: list[float] = []  # the host's seconds for one call, in each block
        self.flags: set[str] = set()  # of the latest block

    def __call__(self, repeats: int) -> float:
        for _ in range(TRIES):
            seconds, queuing, caught_up = self._run(repeats)
            idled = caught_up and OVERHEAD_SHARE * seconds < queuing and seconds < LONGEST_HOLD
            if not (idled and self.holds):
                break
        else:
            if not self.launches:  # no hold was ever long enough, so the call waits for it
                self.holds = False
                seconds, queuing, caught_up = self._run(repeats)
        self.launches.append(queuing / repeats)
        starved = caught_up and queuing > LAUNCH_BOUND * seconds and seconds < 1e-3 * repeats
        self.flags.clear()
        if starved or seconds < SHORTEST_EXACT:
            self.flags.add("overhead_bound")
        return seconds

    def _run(self, repeats: int) -> tuple[float, float, bool]:
        """The device's seconds, the host's, and whether the device began before all was queued."""
        device, call = self.device, self.call
        self.loaded.before_block(repeats)
        if self.cold:
            device.flush()
        if self.holds:
            device.hold(min(MARGIN * self.launch * repeats + SPARE_SECONDS, LONGEST_HOLD))
        device.start.record()
        began = device.clock()
        for _ in range(repeats):
            call()
        queuing = device.clock() - began
        device.end.record()
        caught_up = device.start.query()
        self.launch = queuing / repeats
        return device.elapsed(), queuing, caught_up
