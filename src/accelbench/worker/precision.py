"""The number formats."""

from __future__ import annotations

from typing import NamedTuple

from .lazy import torch


class Precision(NamedTuple):
    name: str
    storage: str
    size: int
    roundoff: float  # of the operands and the result
    accumulator: float  # roundoff of the sums in a dense product

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.storage)

    @property
    def check_dtype(self) -> torch.dtype:
        """What projections are summed in, on the device."""
        return torch.float64 if self.size == 8 else torch.float32


PRECISIONS = {
    precision.name: precision
    for precision in (
        Precision("fp16", "float16", 2, 2**-11, 2**-24),
        Precision("bf16", "bfloat16", 2, 2**-8, 2**-24),
        # Tensor cores may truncate to TF32 instead of rounding.
        Precision("tf32", "float32", 4, 2**-10, 2**-24),
        Precision("fp32", "float32", 4, 2**-24, 2**-24),
        Precision("fp64", "float64", 8, 2**-53, 2**-53),
    )
}
