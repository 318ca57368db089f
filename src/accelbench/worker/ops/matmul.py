"""Dense products: (batch, m, k) by (k, n), or with `heads`, a pair of matrices for each head."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, ClassVar, Sequence

from ..records.precision import size_of
from .arrays import VARIANCE, Array, Arrays, product
from .base import Operator
from .check import Expected, sample_indices, tolerance


class Matmul(Operator, name="matmul.Matmul"):
    bounded_by_peak = True
    tiny: ClassVar = {"m": 64, "n": 64, "k": 64, "batch": 1, "heads": 2}

    def count(self) -> None:
        m, n, k = self.m, self.n, self.k = [self.shape[name] for name in "mnk"]
        lead = tuple(self.shape[name] for name in ("batch", "heads") if name in self.shape)
        self.paired = "heads" in self.shape
        self.shapes = (*lead, m, k), (*(lead if self.paired else ()), k, n)
        self.out_shape = (*lead, m, n)
        self.flops = 2 * product(self.out_shape) * k
        self.output_types = (self.precision.widened or self.precision.storage,)
        self.bytes = self.precision.size * sum(map(product, self.shapes))
        self.bytes += size_of(self.output_types[0]) * product(self.out_shape)
        # Square products scale with each other; other shapes only along the batch.
        self.family = "square" if m == n == k and not lead else (m, n, k, self.paired)

    @property
    def scales_with(self) -> Any:
        """Products that are large in every direction all run at about one rate."""
        return "square" if min(self.m, self.n, self.k) >= 128 and not self.paired else self.family

    def operands(self, arrays: Arrays) -> list[Any]:
        if not self.precision.widened:
            return arrays.random(*self.shapes)
        # GPUs want the second operand of an 8-bit product by columns, as a layer's weights are.
        a, b = arrays.random(self.shapes[0], (*self.shapes[1][:-2], self.n, self.k))
        return [a, b.swapaxes(-1, -2)]

    def views(self, arrays: Arrays, inputs: Sequence[Any], *outputs: Array) -> list[Array]:
        out = outputs[0].reshape(self.out_shape)
        projected = arrays.project(out.reshape(-1, self.n), arrays.signs(self.n))
        return [arrays.pick(out, *sample_indices(self.out_shape)), projected]

    def expect(self, arrays: Arrays, inputs: Sequence[Any]) -> list[Expected]:
        a, b = inputs
        *lead, row, column = sample_indices(self.out_shape)
        rows = arrays.exact(arrays.pick(a, *lead, row))
        columns = arrays.exact(
            arrays.pick(b.swapaxes(-1, -2), *(lead if self.paired else ()), column)
        )
        projected = arrays.project(b, arrays.signs(self.n))
        if self.paired:
            projected = arrays.widened(lambda left, right: left @ right[..., None], a, projected)
        else:
            projected = arrays.project(a.reshape(-1, self.k), projected)
        scale = VARIANCE * self.precision.span**2 * math.sqrt(self.k)
        allowed = partial(tolerance, self.precision)
        one = allowed(self.k) if self.precision.roundoff else 0  # integers are exact
        whole = scale * math.sqrt(self.n), allowed(2 * (self.k + self.n))
        return [
            Expected("sampled outputs", (rows * columns).sum(1), scale, one),
            Expected("projection", projected.reshape(-1), *whole),
        ]


class Offload(Matmul, name="offload.Offload"):
    """A square product whose operands start and end on the host, done there or on the device."""

    end_to_end = True
    bounded_by_peak = False

    def count(self) -> None:
        super().count()
        self.held = self.bytes
