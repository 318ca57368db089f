"""Square, ReLU and sigmoid."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from .. import check
from ..check import Expected
from ..lazy import torch
from ..operands import PERIOD, ROW, Operands
from .base import Call, Operator, Route, bound

REFERENCES: dict[str, Any] = {
    "square": np.square,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
}
ROUNDOFFS = 16  # vector libraries give up a few bits in exp


class Stream(Operator):
    """One output for each input. The pool repeats, so one period's reference serves any size."""

    streams = True

    def count(self) -> None:
        self.size = self.shape["n"]
        self.out_shape = (self.size,)
        self.bytes = 2 * self.size * self.precision.size
        self.family = self.shape["name"]

    def reference(self, values: np.ndarray) -> np.ndarray:
        return values

    def load(self, operands: Operands) -> None:
        self.inputs = operands.random(self.out_shape)
        self.operands = operands
        (self.samples,) = check.sample_indices(self.out_shape)

    def observe(self, out: torch.Tensor) -> list[torch.Tensor]:
        """Samples, the last elements, and the sum of each whole row."""
        whole = self.size // ROW * ROW
        last = np.concatenate([self.samples, np.arange(whole, self.size)])
        views = [check.pick(out, last)]
        if whole:
            rows = out[:whole].view(-1, ROW)
            views.append(
                check.in_chunks(lambda part: part.sum(1), self.precision.check_dtype, rows)
            )
        return views

    def expect(self) -> list[Expected]:
        period, rows = self.operands.period, self.size // ROW
        last = np.concatenate([self.samples, np.arange(rows * ROW, self.size)])
        roundoff = self.precision.roundoff
        tolerance = roundoff * (2 if self.precision.size == 2 else ROUNDOFFS)

        def row_sums() -> torch.Tensor:
            sums = self.reference(period.cpu().double().numpy()).reshape(-1, ROW).sum(1)
            return torch.from_numpy(sums).to(self.precision.check_dtype).to(period.device)

        sums = self.operands.shared(f"sums of {self.family}", None, row_sums)
        sampled = self.reference(check.exact(check.pick(period, last % PERIOD)))
        return [
            Expected("sampled outputs", sampled, 0.5, tolerance),
            Expected("row sums", sums.repeat(math.ceil(rows / len(sums)))[:rows], 16.0, tolerance),
        ]


class Elementwise(Stream):
    graphable = True

    def count(self) -> None:
        super().count()
        self.flops = self.size

    def reference(self, values: np.ndarray) -> np.ndarray:
        return REFERENCES[self.family](values)

    def function(self, *inputs: torch.Tensor) -> torch.Tensor:
        return getattr(torch, self.family)(*inputs)

    def stock(self) -> Route:
        return bound(f"torch.{self.family}", getattr(torch, self.family), *self.inputs)

    def tuned(self) -> list[Route]:
        (x,) = self.inputs
        function: Any
        name, function, args = {
            "square": ("torch.mul", torch.mul, (x, x)),
            "relu": ("torch.clamp_min", torch.clamp_min, (x, 0)),
            "sigmoid": ("torch.sigmoid", torch.sigmoid, (x,)),
        }[self.family]
        routes = [
            self.stock(),
            Route(f"{name} with out=", lambda: partial(function, *args, out=self.empty_output(x))),
        ]
        # NumPy has one thread but less overhead, and no sigmoid.
        if self.numpy_suits(x) and self.size <= 2**18 and self.family != "sigmoid":
            routes.append(Route("NumPy with out=", self._numpy))
        return routes

    def _numpy(self) -> Call:
        x, out = self.inputs[0].numpy(), self.empty_output(self.inputs[0]).numpy()
        if self.family == "square":
            return partial(np.square, x, out)
        zero: Any = np.zeros_like(x)  # its vector loop needs two arrays
        return partial(np.maximum, x, zero, out=out)
