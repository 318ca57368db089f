"""What the sweep asks of a device, whichever framework drives it."""

from __future__ import annotations

import itertools
import time
from pathlib import Path
from typing import Any, Callable, Mapping

from ..ops import Operator
from ..ops.arrays import Array, Arrays
from ..records.job import Job
from ..records.outcomes import Unsupported
from ..records.precision import Precision
from ..timing.sensors import Sensor
from ..timing.trial import Stopwatch
from .routes import Call, Route, Routes

SHORTEST_BLOCK = 1e-4
OVERHEAD_SHARE = 0.02  # of a block, at most


class Device:
    method = 2  # part of a series' identity: raise it with any change that can move a time
    implemented: Mapping[type[Operator], type[Routes]] = {}  # the framework's routes
    packages: tuple[str, ...] = ("numpy",)  # whose versions are part of a series too
    copies_operands = False  # a loaded case holds its own, not views of the pool
    usable = 0.95  # the share of memory() that a case may take by default
    cold_streams = True  # whether memory-bound operators are timed cold by default
    one_at_a_time = False  # it holds one compiled program, so cases cannot take turns
    separates_variants = False  # tuning empties the allocator, so variants take no turns
    fragments = False  # its allocator can fail with memory to spare
    mixes_precisions = False  # no switch is set for one, so cases of several can take turns
    shares_cores = False  # with the host's other programs
    crowds_cores = False  # it runs more threads than it is given cores
    compile_seconds = 0.0  # how long building a route may take
    setup_seconds = 0.2  # how much longer a route's first call may take, as it loads its kernels
    operations_per_call = 1
    clock: Callable[[], float] = staticmethod(time.perf_counter)

    def __init__(self, job: Job, options: dict[str, str]) -> None:
        self.job, self.options = job, options
        self._sensor: Sensor | None = None
        self._overhead: float | None = None

    def model(self) -> str:
        raise NotImplementedError

    def card(self) -> str:
        """Tells this card from others of its model in the same host."""
        return ""

    def memory(self) -> int:
        raise NotImplementedError

    def footprint(self, op: Operator) -> int:
        """Bytes that a case needs at least."""
        return op.memory

    def software(self) -> dict[str, str]:
        return {}

    def allocator(self) -> str:
        return "the framework's"

    def synchronize(self) -> None:
        """Wait for the work queued so far."""

    def release(self) -> None:
        """Hand cached memory back."""

    def after_case(self) -> None:
        """Unload a case that ran alone."""

    def compile(self, loaded: Routes) -> None:
        """Fill the compile cache for a case, without the hardware."""

    def enter(self, precision: str) -> None:
        """Switch to a precision and wake the device, whose clocks may have dropped."""

    def healthy(self) -> bool:
        """After some errors a device refuses all further work from this process."""
        return True

    def flush(self) -> None:
        """Push the operands out of the caches."""
        raise Unsupported("this back end cannot time with a cold cache")

    def open_sensor(self) -> Sensor:
        return Sensor()

    def stay_attached(self) -> None:
        """Hold the device, idle, where its sensor answers only then."""

    def sensor(self) -> Sensor:
        if self._sensor is None:
            try:
                self._sensor = self.open_sensor()
            except Exception as error:  # the vendor's library is optional, and has its own errors
                self._sensor = Sensor()
                self._sensor.silence += f" ({type(error).__name__}: {error})"
        return self._sensor

    def arrays(self, precision: Precision) -> Arrays:
        return Arrays(precision, Path(self.job.data))

    def load(self, op: Operator, arrays: Arrays) -> Routes:
        if type(op) not in self.implemented:
            raise Unsupported(f"this back end has no route for {op.identity['op']}")
        return self.implemented[type(op)](op, arrays)

    def routes(self, loaded: Routes, variant: str) -> list[Route]:
        return loaded.tuned() if variant == "tuned" else [loaded.stock()]

    def observe(self, loaded: Routes, result: Any) -> list[Array]:
        return loaded.observe(result)

    def host_block(self, call: Call, repeats: int) -> float:
        self.synchronize()
        start = self.clock()
        for _ in itertools.repeat(None, repeats):
            call()
        self.synchronize()
        return self.clock() - start

    def first_call(self, op: Operator, call: Call) -> tuple[Any, float]:
        """The result to check, and the seconds that it took."""
        start = self.clock()
        out = call()
        self.synchronize()
        return out, self.clock() - start

    def busy_block(self, call: Call, repeats: int) -> float:
        """Run calls back to back. Returns the seconds that the device spent on them."""
        return self.host_block(call, repeats)

    def settling(self, op: Operator) -> float:
        """Seconds until a call that is repeated runs at its steady speed, if that takes long."""
        return 0.0

    def stopwatch(self, loaded: Routes, call: Call, cold: bool) -> Stopwatch:
        """By the host's clock, with one wait for the device at the end of a block."""
        if self._overhead is None:
            self._overhead = sorted(self.host_block(call, 0) for _ in range(9))[4]
        overhead, flags = self._overhead, set()

        def block(repeats: int) -> float:
            loaded.before_block(repeats)
            if cold:
                self.flush()
            seconds = self.host_block(call, repeats)
            if cold and overhead > OVERHEAD_SHARE * seconds:
                flags.add("overhead_bound")
            return seconds

        shortest = max(SHORTEST_BLOCK, overhead / OVERHEAD_SHARE)
        if cold:
            return Stopwatch(block, shortest, max_repeats=1, flags=flags)
        return Stopwatch(
            block,
            shortest,
            loaded.op.max_repeats,
            like_first=True,
            caches_warm_up=True,
            stay_seconds=self.settling(loaded.op),
        )
