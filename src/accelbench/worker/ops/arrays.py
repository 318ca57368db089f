"""How operators get operands and look at results, whichever framework holds them.

This class does it with NumPy. A back end overrides the first group of methods, so that large arrays
stay on its device. Besides these, operators use only what all array libraries share: arithmetic,
`@`, indexing, `reshape`, `swapaxes`, `sum`, `clip` and `max`.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, Callable, Sequence, TypeVar

import numpy as np

from ..records.precision import Precision

Array = Any
T = TypeVar("T")

ROW = 256
PERIOD = ROW * 1021  # the pool repeats; the prime keeps that out of step with any tile
VARIANCE = 1 / 3  # of the uniform distribution on (-1, 1)
SIGNS = 2**15  # made at once


def product(values: Sequence[int]) -> int:
    total = 1
    for value in values:
        total *= value
    return total


class Arrays:
    """Of one precision. Operands are views of one pool, so a new case costs no generation."""

    chunk = 2**20  # elements converted at a time, to stay in a CPU's cache
    ranks = 2  # processes that an all-reduce joins

    def __init__(self, precision: Precision, data: Path) -> None:
        self.precision, self.data = precision, data
        self.values = np.random.default_rng(0).uniform(-precision.span, precision.span, PERIOD)
        self.period = self.put(self.values, precision.storage)
        self.release()

    def put(self, values: np.ndarray, type_name: str = "") -> Array:
        """On the device, as their own type or the one named."""
        return values.astype(type_name or values.dtype)

    def get(self, array: Array) -> np.ndarray:
        """On the host, as FP64."""
        return np.asarray(array, np.float64)

    def type_of(self, array: Array) -> str:
        return array.dtype.name

    def cast(self, array: Array, type_name: str) -> Array:
        return array.astype(type_name)

    def beside(self, array: Array, other: Array) -> Array:
        """Moved to where the other lies. Some results come back to the host."""
        return array

    def join(self, parts: Sequence[Array]) -> Array:
        return np.concatenate(parts)

    def pad(self, images: Array, rows: int, columns: int) -> Array:
        return np.pad(images, [(0, 0), (0, 0), (rows, rows), (columns, columns)])

    def exp(self, array: Array) -> Array:
        return np.exp(array)

    def add_up(self, values: Array, index: Array, count: int) -> Array:
        """For each index below `count`, the sum of its values."""
        return np.bincount(index, values, count)

    def pool(self, count: int) -> Array:
        """The period, repeated to at least this length."""
        return self.join([self.period] * math.ceil(count / PERIOD))

    def release(self) -> None:
        """Let go of all but the period. However small, an array can pin a large block."""
        self._shared: dict[str, tuple[Any, Any]] = {}
        self.held = 0  # bytes of every pool that a view may still refer to

    # The rest is built on those.

    def random(self, *shapes: Sequence[int]) -> list[Array]:
        """Aligned arrays that do not overlap. The first starts where the period does."""
        starts = [0]
        for shape in shapes:
            starts.append(starts[-1] + math.ceil(product(shape) / ROW) * ROW)
        pool = self.pool(starts[-1])
        return [pool[at : at + product(shape)].reshape(shape) for at, shape in zip(starts, shapes)]

    def shared(self, slot: str, name: Any, make: Callable[[], T]) -> T:
        """Something costly that consecutive cases have in common. A slot keeps the latest."""
        if slot not in self._shared or self._shared[slot][0] != name:
            self._shared.pop(slot, None)
            self._shared[slot] = name, make()
        return self._shared[slot][1]

    def signs(self, count: int) -> Array:
        """Random ±1, the weights of a projection."""

        def make() -> Array:
            signs = np.random.default_rng(1).integers(0, 2, max(count, SIGNS)) * 2.0 - 1
            return self.put(signs, self.precision.check_type)

        return self.shared("signs", max(count, SIGNS), make)[:count]

    def exact(self, array: Array) -> np.ndarray:
        """A host copy in a precision above the array's own."""
        values = self.get(array)
        return values.astype(np.longdouble) if self.type_of(array) == "float64" else values

    def pick(self, array: Array, *indices: np.ndarray) -> Array:
        """The indices reach the device in one copy, since the host waits for each."""
        joined = self.beside(self.put(np.concatenate([part.ravel() for part in indices])), array)
        ends = np.cumsum([part.size for part in indices]).tolist()
        parts = (
            joined[end - part.size : end].reshape(part.shape) for part, end in zip(indices, ends)
        )
        return array[tuple(parts)]

    def widened(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """`function` of the arrays in the check's type, in chunks that bound the copies."""
        wide, count = self.precision.check_type, len(arrays[0])
        if self.type_of(arrays[0]) == wide:
            return function(*arrays)
        step = max(1, self.chunk * count // max(1, product(arrays[0].shape)))
        chunks = ([array[at : at + step] for array in arrays] for at in range(0, count, step))
        return self.join([function(*(self.cast(part, wide) for part in chunk)) for chunk in chunks])

    def project(self, array: Array, weights: Array) -> Array:
        """The weighted sum over the last axis."""
        weights = self.beside(weights, array)
        return self.widened(lambda part: part @ weights, array)
