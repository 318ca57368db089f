"""Back ends: a folder for each framework, and in it a class for each kind of device."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from ..records.job import Job
from ..records.outcomes import Fatal

if TYPE_CHECKING:
    from .base import Device

BACKENDS = {
    "cpu": ".torch.cpu:Cpu",
    "cuda": ".torch.gpu:Cuda",
    "rocm": ".torch.gpu:Rocm",
    "xpu": ".torch.gpu:Xpu",
    "mps": ".torch.others:Mps",
    "hpu": ".torch.others:Hpu",
    "ipu": ".torch.ipu:Ipu",
    "rdu": ".torch.rdu:Rdu",
    "tpu": ".jax.device:Tpu",
    "cpu-jax": ".jax.device:Cpu",
    "cuda-jax": ".jax.device:Cuda",
}


def open_device(backend: str, job: Job, options: dict[str, str]) -> Device:
    module, name = BACKENDS[backend].split(":")
    try:
        return getattr(importlib.import_module(module, __name__), name)(job, options)
    except ImportError as error:
        raise Fatal(f"the {backend} back end cannot start in this environment: {error}") from error
