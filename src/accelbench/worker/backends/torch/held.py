"""Times blocks of calls with device events, leaving out the time that the host takes to queue them.

A spinning kernel holds the stream until the whole block is queued.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..base import OVERHEAD_SHARE
from ..routes import Call, Routes

if TYPE_CHECKING:
    from .gpu import EventDevice

MARGIN, SPARE_SECONDS = 1.25, 5e-5  # a hold outlasts the expected queuing by this factor and time
FIRST_LAUNCH = 1e-4  # seconds, assumed until a block has shown them
LONGEST_HOLD = 0.02
TRIES = 3  # for a block whose hold ends too early
SHORTEST_EXACT = 2e-5  # below this, the events' own microseconds show
LAUNCH_BOUND = 0.8  # the host took this share of the device's time just to queue the block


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
