"""The host's processor."""

from __future__ import annotations

import ctypes
import gc
import os
import platform

from ... import stack
from ...ops import Operator
from ...timing.sensors import Rapl, Sensor
from .device import TorchDevice

CORE_CACHE = 2**18  # bytes of operands that need next to no warm-up
SHARED_CACHE_SECONDS = 0.012  # until it has settled on larger ones


class Cpu(TorchDevice):
    packages = (*TorchDevice.packages, "onnxruntime")
    usable = 0.6  # the system and the user's other programs live here too
    cold_streams = False
    mixes_precisions = True
    shares_cores = True
    setup_seconds = 0.02

    def model(self) -> str:
        return stack.processor()

    def memory(self) -> int:
        return stack.memory()

    def footprint(self, op: Operator) -> int:
        return op.memory + op.cpu_scratch

    def settling(self, op: Operator) -> float:
        if op.bytes < CORE_CACHE or op.starts_processes:
            return 0.0
        return SHARED_CACHE_SECONDS

    def allocator(self) -> str:
        kept = platform.libc_ver()[0] == "glibc" and "GLIBC_TUNABLES" in os.environ
        return "glibc, keeping freed memory" if kept else "the system's"

    def release(self) -> None:
        super().release()
        gc.collect(1)
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)

    def open_sensor(self) -> Sensor:
        return Rapl()
