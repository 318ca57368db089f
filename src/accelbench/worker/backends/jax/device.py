"""JAX's devices. Operands are made and results checked on the host, where nothing is compiled."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ... import stack
from ...ops import Operator
from ...ops.arrays import PERIOD, Arrays
from ...records.job import Job
from ...records.outcomes import Fatal, Unsupported
from ...records.precision import Precision
from ...records.privacy import digest
from ...timing.sensors import Rapl, Sensor
from ...timing.trial import Stopwatch
from ..base import Device
from ..routes import Call, Routes
from . import calls  # noqa: F401  (it adds its route)
from .routes import IMPLEMENTED

MAX_QUEUED, QUEUED_BYTES = 100, 2**30  # each call in the queue holds a result of its own
DISPATCH_SHARE = 0.1  # of a call's time, beyond which it is flagged


class HostArrays(Arrays):
    _pool: np.ndarray

    def __init__(self, device: Any, precision: Precision, data: Path) -> None:
        self.device = device
        super().__init__(precision, data)

    def pool(self, count: int) -> np.ndarray:
        if count > len(self._pool):
            self._pool = np.tile(self.period, -(-max(count, 2 * len(self._pool)) // PERIOD))
            self.held = self._pool.nbytes
        return self._pool

    def release(self) -> None:
        super().release()
        self._pool = self.period


class JaxDevice(Device):
    method = 1
    packages = ("jax", "jaxlib", "libtpu", "numpy")
    implemented = IMPLEMENTED
    platforms = "cpu"  # JAX starts no others
    cold_streams = False
    copies_operands = True
    compile_seconds = 300.0

    def __init__(self, job: Job, options: dict[str, str]) -> None:
        super().__init__(job, options)
        os.environ["PJRT_NPROC"] = str(job.threads)
        jax.config.update("jax_platforms", self.platforms)
        try:
            self.device = jax.devices()[0]
        except (RuntimeError, AssertionError) as error:
            raise Fatal(f"JAX {jax.__version__} finds no such device here: {error}") from None
        # A program for one processor can use instructions that another lacks.
        cache = Path(job.cache).absolute() / f"jax-{digest(self.model(), 6)}"
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)
        self.dispatch = 0.0

    def model(self) -> str:
        return self.device.device_kind

    def memory(self) -> int:
        return self.device.memory_stats()["bytes_limit"]

    def software(self) -> dict[str, str]:
        return {"jax": jax.__version__}

    def arrays(self, precision: Precision) -> HostArrays:
        if precision.name == "tf32" and self.device.platform != "gpu":
            raise Unsupported(f"{self.model()} has no TF32")
        jax.config.update("jax_enable_x64", precision.size == 8)  # or FP64 would become FP32
        return HostArrays(self.device, precision, Path(self.job.data))

    def compile(self, loaded: Routes) -> None:
        loaded.stock().build()

    def host_block(self, call: Call, repeats: int) -> float:
        """A device runs its queue in order, so the last result stands for them all."""
        start, result = self.clock(), None
        for _ in range(repeats):
            result = call()
        jax.block_until_ready(result)
        return self.clock() - start

    def first_call(self, op: Operator, call: Call) -> tuple[Any, float]:
        start = self.clock()
        return jax.block_until_ready(call()), self.clock() - start

    def _dispatch(self) -> float:
        """The seconds that a call takes if it has next to nothing to do."""
        one = jax.device_put(np.ones(1, np.float32), self.device)
        negate = jax.jit(jax.numpy.negative).lower(one).compile()
        return min(self.host_block(lambda: negate(one), 20) for _ in range(5)) / 20

    def stopwatch(self, loaded: Routes, call: Call, cold: bool) -> Stopwatch:
        """Each repeat is a dispatch of its own, so the compiler cannot fold them into one."""
        plain = super().stopwatch(loaded, call, cold)
        self.dispatch = self.dispatch or self._dispatch()
        flags: set[str] = set()

        def block(repeats: int) -> float:
            seconds = plain.block(repeats)
            flags.clear()
            if self.dispatch * repeats > DISPATCH_SHARE * seconds:
                flags.add("overhead_bound")
            return seconds

        if self.shares_cores:
            return replace(plain, block=block, flags=flags)
        # Waiting for the device costs several dispatches, so a block has to be long.
        most = max(1, min(MAX_QUEUED, QUEUED_BYTES // max(1, loaded.op.bytes)))
        shortest = MAX_QUEUED * self.dispatch
        return replace(
            plain,
            block=block,
            flags=flags,
            max_repeats=most,
            shortest=shortest,
            caches_warm_up=False,
        )


class Cpu(JaxDevice):
    usable = 0.3  # the host holds the operands twice
    shares_cores = crowds_cores = True

    def model(self) -> str:
        return stack.processor()

    def memory(self) -> int:
        return stack.memory()

    def settling(self, op: Operator) -> float:
        """Besides the cache, JAX's threads have to find their cores."""
        return 0.03

    def host_block(self, call: Call, repeats: int) -> float:
        """One call at a time, or the next one's dispatch would take a core from it."""
        start = self.clock()
        for _ in range(repeats):
            result = call()
            (result[0] if isinstance(result, tuple) else result).block_until_ready()
            del result
        return self.clock() - start

    def open_sensor(self) -> Sensor:
        return Rapl()


class Tpu(JaxDevice):
    platforms = "tpu,cpu"

    def __init__(self, job: Job, options: dict[str, str]) -> None:
        if not stack.has_tpu():  # libtpu would ask the cloud's metadata server for one
            raise Fatal("this machine has no TPU. `accelbench bundle tpu` measures one elsewhere.")
        super().__init__(job, options)


class Cuda(JaxDevice):
    method = 2
    platforms = "cuda,cpu"

    def card(self) -> str:
        return os.getenv("CUDA_VISIBLE_DEVICES", "")
