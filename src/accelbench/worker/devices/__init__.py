"""Back ends: one class for each vendor framework."""

from __future__ import annotations

import importlib

from ..job import Job
from ..journal import Record
from ..outcomes import Fatal
from .base import Device

BACKENDS = {
    "cpu": "cpu.Cpu",
    "cuda": "gpu.Cuda",
    "rocm": "gpu.Rocm",
    "xpu": "gpu.Xpu",
    "mps": "others.Mps",
    "hpu": "others.Hpu",
    "ipu": "ipu.Ipu",
    "rdu": "rdu.Rdu",
}

__all__ = ["BACKENDS", "Device", "open_device"]


def open_device(backend: str, job: Job, options: Record) -> Device:
    module, name = BACKENDS[backend].split(".")
    try:
        return getattr(importlib.import_module(f".{module}", __name__), name)(job, options)
    except ImportError as error:
        raise Fatal(f"the {backend} back end cannot start in this environment: {error}") from error
