"""Scaled dot-product attention, in which groups of heads share their keys and values."""

from __future__ import annotations

import itertools
from typing import Any, ClassVar, Sequence

import numpy as np

from .arrays import Array, Arrays, product
from .base import Operator
from .check import Expected, sample_indices, tolerance

SCORES_AT_ONCE = 4  # times the arrays' chunk
ROWS = 8  # that are recomputed on the host


def pairs(queries: int, keys: int, causal: bool) -> int:
    """Of a query and a key that it sees. With `causal`, query i sees the keys up to i."""
    seen = min(queries, keys)
    return seen * (seen + 1) // 2 + (queries - seen) * keys if causal else queries * keys


class Attention(Operator, name="attention.Attention"):
    """Operands are batch × heads × tokens × size.

    With `backward`, the upstream gradient is a fourth, and three gradients follow the output.
    """

    tiny: ClassVar = {"batch": 1, "heads": 4, "key_heads": 2, "queries": 16, "keys": 16, "size": 16}

    def count(self) -> None:
        shape = self.shape
        batch, size = shape["batch"], shape["size"]
        self.causal, self.backward = shape["causal"], shape["backward"]
        self.scale, self.group = (
            shape.get("scale") or size**-0.5,
            shape["heads"] // shape["key_heads"],
        )
        self.out_shape = (batch, shape["heads"], shape["queries"], size)
        keys = (batch, shape["key_heads"], shape["keys"], size)
        self.shapes = [self.out_shape, keys, keys]
        self.bytes = 2 * (product(self.out_shape) + product(keys)) * self.precision.size
        if self.backward:
            self.shapes.append(self.out_shape)
            self.output_types *= 4
            self.bytes *= 2
        seen = batch * shape["heads"] * pairs(shape["queries"], shape["keys"], self.causal)
        self.flops = 2 * size * seen * (7 if self.backward else 2)  # backward takes five products
        self.streams = shape["queries"] == 1  # a cache of keys is read once a step
        self.family = shape["heads"], shape["key_heads"], size, self.streams, self.backward

    def operands(self, arrays: Arrays) -> list[Any]:
        return arrays.random(*self.shapes)

    def _rows(self) -> list[np.ndarray]:
        return [index[-ROWS:] for index in sample_indices(self.out_shape[:3])]

    def views(self, arrays: Arrays, inputs: Sequence[Any], *outputs: Array) -> list[Array]:
        signs = arrays.signs(self.shape["size"])
        sampled = [arrays.pick(out, *self._rows()) for out in outputs[:2]]
        return [*sampled, *(arrays.project(out, signs).reshape(-1) for out in outputs)]

    def _sampled(self, arrays: Arrays, inputs: Sequence[Any]) -> list[np.ndarray]:
        """Rows of the output and of the queries' gradient."""
        outputs, gradients = [], []
        for batch, head, row in zip(*(index.tolist() for index in self._rows())):
            seen = batch, head // self.group, slice(row + 1 if self.causal else None)
            keys, values = (arrays.exact(operand[seen]) for operand in inputs[1:3])
            scores = keys @ arrays.exact(inputs[0][batch, head, row]) * self.scale
            weights = np.exp(scores - scores.max())
            weights /= weights.sum()
            outputs.append(weights @ values)
            if self.backward:
                upstream = values @ arrays.exact(inputs[3][batch, head, row])
                gradients.append(weights * (upstream - weights @ upstream) @ keys * self.scale)
        return [np.array(rows) for rows in (outputs, gradients) if rows]

    def _head(self, arrays: Arrays, operands: Sequence[Array], signs: Array) -> list[Array]:
        """One head's projections, from plain products in the check's type, some rows at a time."""
        queries, keys, values, *rest = operands
        places = arrays.put(np.arange(max(len(queries), len(keys))))
        step = max(1, SCORES_AT_ONCE * arrays.chunk // len(keys))
        out, by_queries, by_keys, by_values = [], [], 0, 0
        for start in range(0, len(queries), step):
            rows = slice(start, min(start + step, len(queries)))
            # The operands lie between -1 and 1, so no power overflows.
            weights = arrays.exp(queries[rows] @ keys.swapaxes(0, 1) * self.scale)
            if self.causal:
                weights = weights * (places[None, : len(keys)] <= places[rows, None])
            weights = weights / weights.sum(1)[:, None]
            out.append(weights @ (values @ signs))
            if self.backward:
                upstream = rest[0][rows] @ values.swapaxes(0, 1)
                scores = weights * (upstream - (weights * upstream).sum(1)[:, None]) * self.scale
                by_queries.append(scores @ (keys @ signs))
                by_keys = by_keys + (queries[rows] @ signs) @ scores
                by_values = by_values + (rest[0][rows] @ signs) @ weights
        gradients = [arrays.join(by_queries), by_keys, by_values] if self.backward else []
        return [arrays.join(out), *gradients]

    def _projected(self, arrays: Arrays, inputs: Sequence[Any]) -> list[Array]:
        signs, wide = arrays.signs(self.shape["size"]), self.precision.check_type
        parts: list[list[Array]] = [[] for _ in self.output_types]
        for batch, shared in itertools.product(*map(range, self.shapes[1][:2])):
            keys, values = (arrays.cast(operand[batch, shared], wide) for operand in inputs[1:3])
            heads = []
            for head in range(shared * self.group, (shared + 1) * self.group):
                queries, *upstream = (arrays.cast(x[batch, head], wide) for x in inputs[::3])
                heads.append(self._head(arrays, [queries, keys, values, *upstream], signs))
            for index, results in enumerate(zip(*heads)):
                parts[index] += results if index < 2 else [sum(results)]
        return [arrays.join(part) for part in parts]

    def expect(self, arrays: Arrays, inputs: Sequence[Any]) -> list[Expected]:
        length = self.shape["keys"] * self.group + self.shape["size"]
        allowed = tolerance(self.precision, length) * (1 if self.precision.size == 2 else 4)
        # A mean of so many values is about this large. The first row's gradient is exactly 0.
        seen = np.minimum(self._rows()[2] + 1 if self.causal else np.inf, self.shape["keys"])
        usual = np.reshape(0.5 / np.sqrt(seen), (-1, 1))
        names = [
            "outputs",
            "gradient of the queries",
            "gradient of the keys",
            "gradient of the values",
        ]
        sampled = [
            Expected(f"sampled {name}", rows, np.maximum(abs(rows).max(1)[:, None], usual), allowed)
            for name, rows in zip(names, self._sampled(arrays, inputs))
        ]
        whole = [
            Expected(
                f"projected {name}", want, 8 * float((want * want).mean()) ** 0.5 + 0.1, allowed
            )
            for name, want in zip(names, self._projected(arrays, inputs))
        ]
        return [*sampled, *whole]
