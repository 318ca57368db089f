"""JAX's plain call for each operator that it has."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import sparse

from ...ops import Operator, attention, conv, matmul, spmm, streams
from ...records.outcomes import Unsupported
from ..routes import Call, Route, Routes

IMPLEMENTED: dict[type[Operator], type[Routes]] = {}
# Left to itself, a TPU multiplies FP32 in one pass of BF16, and an NVIDIA GPU in TF32.
PRODUCT_PRECISIONS = {"fp32": "highest", "fp64": "highest", "tf32": "tensorfloat32"}


class JaxRoutes(Routes):
    def __init_subclass__(cls, op: type[Operator] | None = None) -> None:
        if op:
            IMPLEMENTED[op] = cls

    def put(self, operands: Sequence[Any]) -> list[Any]:
        """Copies on the device."""
        return jax.block_until_ready([jnp.array(x, device=self.arrays.device) for x in operands])

    def compiled(self, function: Callable[..., Any], operands: Sequence[Any]) -> Callable[..., Any]:
        with jax.default_matmul_precision(PRODUCT_PRECISIONS.get(self.op.precision.name)):
            return jax.jit(function).lower(*operands).compile()

    def route(self, name: str, function: Callable[..., Any], operands: Sequence[Any]) -> Route:
        def build() -> Call:
            there = self.put(operands)
            return partial(self.compiled(function, there), *there)

        return Route(name, build)

    def as_array(self, output: Any) -> np.ndarray:
        return np.asarray(output)


class Matmul(JaxRoutes, op=matmul.Matmul):
    def stock(self) -> Route:
        a, b = self.inputs
        if not self.op.precision.widened:
            return self.route("jax.numpy.matmul", jnp.matmul, [a, b])

        def multiply(left: Any, right: Any) -> Any:
            wide = self.op.precision.widened  # or an INT8 product would stay INT8
            return jnp.matmul(left, right.swapaxes(-1, -2), preferred_element_type=wide)

        return self.route("jax.numpy.matmul", multiply, [a, b.swapaxes(-1, -2)])


def convolve(op: conv.Conv, images: Any, weights: Any) -> Any:
    padding = [(pad, pad) for pad in op.padding]
    return jax.lax.conv_general_dilated(
        images, weights, op.stride, padding, rhs_dilation=op.dilation, feature_group_count=op.groups
    )


class Conv(JaxRoutes, op=conv.Conv):
    def stock(self) -> Route:
        return self.route("jax.lax.conv_general_dilated", partial(convolve, self.op), self.inputs)


class Elementwise(JaxRoutes, op=streams.Elementwise):
    def stock(self) -> Route:
        name = self.op.family
        module = jnp if name == "square" else jax.nn
        return self.route(f"{module.__name__}.{name}", getattr(module, name), self.inputs)


def fuses(op: attention.Attention, device: Any) -> bool:
    """Whether cuDNN takes the case. JAX's own attention is unfused, and holds every score."""
    if device.platform != "gpu" or float(device.compute_capability) < 8:
        return False
    return op.precision.size == 2 and op.shape["size"] <= 128 and op.shape["size"] % 8 == 0


def attend(op: attention.Attention, device: Any, *operands: Any) -> Any:
    """With a token's heads together, as JAX has them."""
    if op.precision.size == 8:
        raise Unsupported("JAX's attention takes its softmax in FP32")
    function = partial(
        jax.nn.dot_product_attention,
        scale=op.scale,
        is_causal=op.causal,
        implementation="cudnn" if fuses(op, device) else "xla",
    )
    if not op.backward:
        return function(*operands[:3])
    out, backward = jax.vjp(function, *operands[:3])
    return (out, *backward(operands[3]))


class Attention(JaxRoutes, op=attention.Attention):
    def stock(self) -> Route:
        operands = [operand.swapaxes(1, 2) for operand in self.inputs]
        op, device = self.op, self.arrays.device
        name = f"jax.nn.dot_product_attention, {'cuDNN' if fuses(op, device) else 'unfused'}"
        return self.route(name, partial(attend, op, device), operands)

    def as_array(self, output: Any) -> np.ndarray:
        return np.asarray(output).swapaxes(1, 2)


class Spmm(JaxRoutes, op=spmm.Spmm):
    def stock(self) -> Route:
        (pattern, dense), kind = self.inputs, self.op.implementation
        if kind == "pyg" or self.arrays.device.platform == "tpu":
            raise Unsupported("JAX has no such sparse product")
        known = {"shape": pattern.shape, "indices_sorted": True, "unique_indices": True}
        indices = [np.stack([pattern.rows, pattern.columns], 1)]
        if kind != "coo":
            indices = [pattern.columns, pattern.pointers]
        layout: Any = sparse.BCOO if kind == "coo" else sparse.BCSR
        operands = [dense, pattern.values, *(part.astype(np.int32) for part in indices)]
        return self.route(
            f"jax.experimental.sparse.{layout.__name__}",
            lambda right, *matrix: layout(matrix, **known) @ right,
            operands,
        )


class Copy(JaxRoutes, op=streams.Copy):
    def stock(self) -> Route:
        if self.op.implementation == "copy":
            return self.route("jax.numpy.copy", jnp.copy, self.inputs)
        if self.op.implementation in ("push", "pull"):
            raise Unsupported("this back end copies within one device, and to and from the host")
        return Route("jax.device_put", self._over_the_link)

    def _over_the_link(self) -> Call:
        direction, _, memory = self.op.implementation.partition("_")
        sharding = jax.sharding.SingleDeviceSharding
        device, host = sharding(self.arrays.device), sharding(jax.devices("cpu")[0])
        if memory == "pinned":
            host = sharding(self.arrays.device, memory_kind="pinned_host")
        start, end = (host, device) if direction == "h2d" else (device, host)
        source = jax.device_put(self.inputs[0], start).block_until_ready()
        return lambda: jax.device_put(source, end, may_alias=False).block_until_ready()
