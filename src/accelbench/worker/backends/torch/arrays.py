"""Operands and views as torch tensors, on the device."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Sequence

import numpy as np
import torch

from ...ops.arrays import PERIOD, Arrays
from ...records.outcomes import Unsupported
from ...records.precision import Precision

RESERVED = 2**27  # elements


def _whole_periods(count: int) -> int:
    return math.ceil(count / PERIOD) * PERIOD


class Tensors(Arrays):
    _pool: torch.Tensor
    _filled: int

    def __init__(self, place: str, precision: Precision, data: Path) -> None:
        if not hasattr(torch, precision.storage):
            raise Unsupported(f"torch {torch.__version__} has no {precision.storage}")
        self.place = place
        if place != "cpu":
            self.chunk *= 64
            self.ranks = torch.cuda.device_count() if place == "cuda" else 1
        super().__init__(precision, data)

    def put(self, values: np.ndarray, type_name: str = "") -> torch.Tensor:
        tensor = torch.from_numpy(values)
        return (self.cast(tensor, type_name) if type_name else tensor).to(self.place)

    def get(self, array: torch.Tensor | np.ndarray) -> np.ndarray:
        return torch.as_tensor(array).detach().cpu().double().numpy()

    def type_of(self, array: torch.Tensor) -> str:
        return str(array.dtype).rpartition(".")[2]

    def cast(self, array: torch.Tensor, type_name: str) -> torch.Tensor:
        return array.to(getattr(torch, type_name))

    def beside(self, array: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        return array.to(other.device)

    def join(self, parts: Sequence[torch.Tensor]) -> torch.Tensor:
        return torch.cat(list(parts))

    def pad(self, images: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
        return torch.nn.functional.pad(images, (columns, columns, rows, rows))

    def exp(self, array: torch.Tensor) -> torch.Tensor:
        return array.exp()

    def pick(self, array: torch.Tensor, *indices: np.ndarray) -> torch.Tensor:
        if "float8" in self.type_of(array):  # which older kernels cannot index
            return super().pick(array.view(torch.uint8), *indices).view(array.dtype)
        return super().pick(array, *indices)

    def add_up(self, values: torch.Tensor, index: torch.Tensor, count: int) -> torch.Tensor:
        return values.new_zeros(count).index_add_(0, index, values)

    def pool(self, count: int) -> torch.Tensor:
        if count > self._filled:
            self._grow(count)
        return self._pool

    def _grow(self, count: int) -> None:
        on_host = self.place == "cpu"
        if count > self._pool.numel():
            # A host's memory costs nothing until it is written. Elsewhere, small pools double.
            room = max(count, RESERVED if on_host else min(2 * self._pool.numel(), RESERVED))
            self._pool, self._filled = self.period, PERIOD  # frees the old pool first
            self._pool, self._filled = self.period.new_empty(_whole_periods(room)), 0
        end = _whole_periods(count) if on_host else self._pool.numel()
        self._pool[self._filled : end].view(-1, PERIOD).copy_(self.period)
        self.held += (end - self._filled) * self.precision.size
        self._filled = end

    def release(self) -> None:
        super().release()
        self._pool, self._filled = self.period, PERIOD
