"""What all of torch's devices share."""

from __future__ import annotations

from pathlib import Path

import torch

from ...records.job import Job
from ...records.precision import Precision
from ..base import Device
from .arrays import Tensors
from .routes import IMPLEMENTED


class TorchDevice(Device):
    method = 3
    implemented = IMPLEMENTED
    packages: tuple[str, ...] = (
        "torch",
        "numpy",
        "torch_geometric",
        "poptorch",
        "sambaflow",
        "habana_torch_plugin",
    )
    place = "cpu"  # where torch keeps the operands
    cache_bytes = 2**27  # written to push operands out of the caches

    def __init__(self, job: Job, options: dict[str, str]) -> None:
        super().__init__(job, options)
        torch.set_num_threads(job.threads)
        torch.set_grad_enabled(False)
        self._flush_buffer: torch.Tensor | None = None

    def software(self) -> dict[str, str]:
        return {"torch": str(torch.__version__)}

    def arrays(self, precision: Precision) -> Tensors:
        return Tensors(self.place, precision, Path(self.job.data))

    def release(self) -> None:
        self._flush_buffer = None

    def enter(self, precision: str) -> None:
        square = torch.rand(512, 512).to(self.place)
        start = self.clock()
        while self.clock() - start < 0.05:
            square @ square
            self.synchronize()

    def healthy(self) -> bool:
        try:
            return float(torch.ones(2).to(self.place).sum()) == 2
        except Exception:
            return False

    def flush(self) -> None:
        if self._flush_buffer is None:
            self._flush_buffer = torch.zeros(self.cache_bytes // 4).to(self.place)
        self._flush_buffer.add_(1)
