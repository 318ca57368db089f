"""Those of a model's calls that JAX has a route for. The others count as untimed."""

from __future__ import annotations

import itertools
from typing import Any, Callable

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...ops import Operator, calls
from ...ops.arrays import Arrays
from ...ops.check import Expected, tolerance
from ...records.outcomes import Unsupported
from ..routes import Call, Route
from .routes import JaxRoutes, attend, convolve

MOST_COPIES = 128  # of the cold operands
# Each takes the array library, so that NumPy gives the reference.
PLAIN: dict[str, Callable[..., Any]] = {
    "add.Tensor": lambda xp, a, b: a + b,
    "add_.Tensor": lambda xp, a, b: a + b,
    "sub.Tensor": lambda xp, a, b: a - b,
    "mul.Tensor": lambda xp, a, b: a * b,
    "neg.default": lambda xp, a: -a,
    "pow.Tensor_Scalar": lambda xp, a, power: abs(a) ** power,
    "rsqrt.default": lambda xp, a: (abs(a) + 1) ** -0.5,
    "relu.default": lambda xp, a: xp.maximum(a, 0),
    "relu_.default": lambda xp, a: xp.maximum(a, 0),
    "silu.default": lambda xp, a: a / (1 + xp.exp(-a)),
    "tanh.default": lambda xp, a: xp.tanh(a),
    "sin.default": lambda xp, a: xp.sin(a),
    "cos.default": lambda xp, a: xp.cos(a),
    "mean.dim": lambda xp, a, axes, keep=False: a.mean(tuple(axes), keepdims=keep),
    "cat.default": lambda xp, parts, axis=0: xp.concatenate([x for x in parts if x.size], axis),
}


class Replay(JaxRoutes, op=calls.ModelCall):
    def __init__(self, op: Operator, arrays: Arrays) -> None:
        super().__init__(op, arrays)
        op, tensors = self.op, self.op.tensors
        plain = op.shape["name"] in PLAIN and not op.options
        whole = self.op.twin and "backward" not in op.shape and not self.op.options.get("attn_mask")
        if not (plain or whole) or any("float" not in tensor["type"] for tensor in tensors):
            raise Unsupported(f"this back end has no route for {self.op.name}")
        flat = arrays.random(*([calls.extent(tensor)] for tensor in tensors))
        self.inputs = []
        for values, tensor in zip(flat, tensors):
            values = values.astype(tensor["type"], copy=False)
            strides = [stride * values.itemsize for stride in tensor["strides"]]
            self.inputs.append(as_strided(values, tensor["sizes"], strides, writeable=False))

    def _plain(self, library: Any, operands: Any) -> Any:
        each = iter(operands)

        def filled(value: Any) -> Any:
            if isinstance(value, list):
                return [filled(item) for item in value]
            return next(each) if isinstance(value, dict) else value

        return PLAIN[self.op.shape["name"]](library, *filled(self.op.args))

    def _function(self, *operands: Any) -> Any:
        op = self.op
        if op.name == "attention":
            by_token = (operand.swapaxes(1, 2) for operand in operands)
            return attend(op.twin, self.arrays.device, *by_token).swapaxes(1, 2)
        if op.name == "convolution":
            return sum(
                (bias[:, None, None] for bias in operands[2:]), convolve(op.twin, *operands[:2])
            )
        if op.twin:
            return sum(operands[:-2], operands[-2] @ operands[-1])
        return self._plain(jnp, operands)

    def stock(self) -> Route:
        return Route(f"JAX for {self.op.name}", self._build)

    def _build(self) -> Call:
        """JAX has no strides, so each operand is stored in the order that it lay in."""
        orders = [np.argsort([-step for step in x.strides], kind="stable") for x in self.inputs]
        stored = [x.transpose(order) for x, order in zip(self.inputs, orders)]
        colds = [tensor.get("cold", False) for tensor in self.op.tensors]
        size = sum(x.nbytes for x, cold in zip(stored, colds) if cold)
        count = min(MOST_COPIES, min(self.op.span, calls.KEPT_BYTES) // size) if size else 0
        self.op.held += count * size
        first = self.put(stored)
        turns = itertools.cycle(
            [first]
            + [
                [self.put([x])[0] if cold else same for x, cold, same in zip(stored, colds, first)]
                for _ in range(count - 1)
            ]
        )

        def function(*operands: Any) -> Any:
            return self._function(
                *(x.transpose(np.argsort(order)) for x, order in zip(operands, orders))
            )

        compiled = self.compiled(function, first)
        return lambda: compiled(*next(turns))

    def observe(self, result: Any) -> list[np.ndarray]:
        out = self.as_array(result)
        return self.op.views(self.arrays, self.inputs, out) if self.op.twin else [out]

    def expect(self) -> list[Expected]:
        if self.op.twin:
            return super().expect()
        want = self._plain(np, map(self.arrays.get, self.inputs))
        coarsest = max(float(jax.numpy.finfo(x.dtype).eps) for x in self.inputs)
        allowed = 8 * coarsest + tolerance(self.op.precision, self.inputs[0].size)
        return [Expected("every output", np.asarray(want), 0.5, allowed)]
