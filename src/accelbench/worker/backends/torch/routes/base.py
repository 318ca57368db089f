"""What torch's routes share."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from ....ops import Operator
from ...routes import Routes

SETTLE = 0.01  # torch's idle threads spin for about this long, on cores that other libraries need
IMPLEMENTED: dict[type[Operator], type[Routes]] = {}


def channels_last(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
    return [tensor.contiguous(memory_format=torch.channels_last) for tensor in tensors]


class TorchRoutes(Routes):
    def __init_subclass__(cls, op: type[Operator] | None = None) -> None:
        if op:
            IMPLEMENTED[op] = cls

    @property
    def place(self) -> str:
        return self.arrays.place

    @property
    def numpy_suits(self) -> bool:
        return self.place == "cpu" and self.op.precision.size >= 4

    def as_array(self, output: Any) -> torch.Tensor:
        return torch.from_numpy(output) if isinstance(output, np.ndarray) else output

    def empty_output(self) -> torch.Tensor:
        """Filled with NaN, so that the check sees whatever a route leaves unwritten."""
        return self.inputs[0].new_full(self.op.out_shape, float("nan"))


class Graphable(TorchRoutes):
    """Its plain call can be captured in a CUDA graph."""


class Traceable(Graphable):
    """Its plain call is one function of the operands, which the IPU and RDU can compile."""

    def function(self, *inputs: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError
