"""Operands: views into one pool of seeded random numbers, so a new case costs no generation."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Callable, Sequence, TypeVar

import numpy as np

from .lazy import torch
from .precision import Precision

T = TypeVar("T")

ROW = 256
PERIOD = ROW * 1021  # the pool repeats; the prime keeps that out of step with any tile
VARIANCE = 1 / 3  # of the uniform distribution on (-1, 1)


def product(values: Sequence[int]) -> int:
    total = 1
    for value in values:
        total *= value
    return total


class Operands:
    def __init__(self, place: str, precision: Precision, data: Path) -> None:
        self.place = place
        self.precision = precision
        self.data = data
        values = np.random.default_rng(0).uniform(-1, 1, PERIOD)
        self.period = torch.from_numpy(values).to(precision.dtype).to(place)
        self._pool = self.period
        self._shared: dict[str, tuple[Any, Any]] = {}
        self.held = 0  # bytes of every pool that a view may still refer to

    def random(self, *shapes: Sequence[int]) -> list[torch.Tensor]:
        """Aligned tensors that do not overlap. The first starts where the period does."""
        starts = [0]
        for shape in shapes:
            starts.append(starts[-1] + math.ceil(product(shape) / ROW) * ROW)
        if starts[-1] > self._pool.numel():
            self._grow(starts[-1])
        return [
            self._pool[start : start + product(shape)].view(*shape)
            for start, shape in zip(starts, shapes)
        ]

    def _grow(self, count: int) -> None:
        # Small pools double; large ones take only what is asked for.
        count = max(count, min(2 * self._pool.numel(), 2**27))
        self._pool = self.period
        self._pool = self.period.repeat(math.ceil(count / PERIOD))
        self.held += self._pool.numel() * self.precision.size

    def signs(self, count: int) -> torch.Tensor:
        """Random ±1, the weights of a projection."""
        signs = np.random.default_rng(1).integers(0, 2, count) * 2.0 - 1
        return torch.from_numpy(signs).to(self.precision.check_dtype).to(self.place)

    def shared(self, slot: str, name: Any, make: Callable[[], T]) -> T:
        """Something costly that consecutive cases have in common. A slot keeps the latest."""
        if slot not in self._shared or self._shared[slot][0] != name:
            self._shared.pop(slot, None)
            self._shared[slot] = name, make()
        return self._shared[slot][1]

    def release(self) -> None:
        self._pool, self.held = self.period, 0
