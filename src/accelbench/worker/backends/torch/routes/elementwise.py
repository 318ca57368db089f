"""Square, ReLU and sigmoid."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch

from ....ops import streams
from ...routes import Call, Route, bound
from . import onnx_runtime
from .base import Traceable


class Elementwise(Traceable, op=streams.Elementwise):
    def function(self, *inputs: torch.Tensor) -> torch.Tensor:
        return getattr(torch, self.op.family)(*inputs)

    def stock(self) -> Route:
        return bound(f"torch.{self.op.family}", getattr(torch, self.op.family), *self.inputs)

    def tuned(self) -> list[Route]:
        (x,) = self.inputs
        function: Any
        name, function, args = {
            "square": ("torch.mul", torch.mul, (x, x)),
            "relu": ("torch.clamp_min", torch.clamp_min, (x, 0)),
            "sigmoid": ("torch.sigmoid", torch.sigmoid, (x,)),
        }[self.op.family]
        routes = [
            self.stock(),
            Route(f"{name} with out=", lambda: partial(function, *args, out=self.empty_output())),
        ]
        # NumPy has one thread but less overhead, and no sigmoid.
        if self.numpy_suits and self.op.size <= 2**18 and self.op.family != "sigmoid":
            routes.append(Route("NumPy with out=", self._numpy))
        if self.op.family == "sigmoid":
            routes += onnx_runtime.routes(self, "Sigmoid", [x])
        return routes

    def _numpy(self) -> Call:
        x, out = self.inputs[0].numpy(), self.empty_output().numpy()
        if self.op.family == "square":
            return partial(np.square, x, out)
        zero: Any = np.zeros_like(x)  # its vector loop needs two arrays
        return partial(np.maximum, x, zero, out=out)
