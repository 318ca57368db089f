"""One call that a model makes, described as data. docs/models.md has the format."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Iterator, Sequence

from ..records.precision import size_of
from ..records.types import Shape
from .arrays import Array, Arrays, product
from .attention import Attention
from .base import Operator
from .check import Expected
from .conv import Conv
from .matmul import Matmul

IN_PLACE_REPEATS = 8  # before the operand is restored, and long before it could overflow or vanish
SMALL_BYTES = 2**14  # where such a tensor lies makes no difference
NEARBY_BYTES = 2**23  # more than a core's own cache, and less than the shared one
KEPT_BYTES = 2**27  # of earlier results, where a model keeps them too
# It stands for all calls that only relabel or reserve memory, and so cost only the host's time.
VIEW = {
    "name": "transpose.int",
    "args": [{"sizes": [16, 16], "strides": [16, 1], "type": "float32"}, 0, 1],
    "options": {},
    **dict.fromkeys(["flops", "read", "written"], 0),
}


def tensors(value: Any) -> Iterator[Shape]:
    """Those among a call's arguments, in order."""
    if isinstance(value, dict) and "sizes" in value:
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors(item)


def extent(tensor: Shape) -> int:
    """Elements from its first to its last."""
    ends = (stride * (size - 1) for size, stride in zip(tensor["sizes"], tensor["strides"]))
    return 1 + sum(ends) if product(tensor["sizes"]) else 0


def as_layer(args: list[Any]) -> Shape:
    """A convolution's arguments as the conv suite's shape. Empty, unless it is a plain Conv2D."""
    images, weights, _, *geometry, transposed, _, groups = args
    if transposed or len(images["sizes"]) != 4:
        return {}
    (batch, channels, *size), (out, _, *kernel) = images["sizes"], weights["sizes"]
    # One number stands for both directions.
    pairs = {name: (2 * x)[:2] for name, x in zip(("stride", "padding", "dilation"), geometry)}
    layer = {"in": channels, "out": out, "size": size, "kernel": kernel}
    return {**layer, **pairs, "groups": groups, "batch": batch}


class ModelCall(Operator, name="calls.Call"):
    @classmethod
    def shrink(cls, shape: Shape, data: Path) -> Shape:
        return VIEW

    def count(self) -> None:
        shape = self.shape
        self.name, self.args, self.options = (
            shape["name"].split(".")[0],
            shape["args"],
            shape["options"],
        )
        self.tensors = list(tensors([self.args, self.options]))
        self.flops, self.bytes = shape["flops"], shape["read"] + shape["written"]
        operands = [(extent(tensor) * size_of(tensor["type"]), tensor) for tensor in self.tensors]
        self.scratch = max(0, sum(size for size, _ in operands) - shape["read"])
        self.span = shape.get("span", 0)
        self.cache = "cold weights" if self.span else ""
        self.in_place = self.name.endswith("_") or "out" in self.options
        if self.in_place:
            self.max_repeats = IN_PLACE_REPEATS
        # What is no plain view of the pool has memory of its own.
        self.held = sum(size for size, x in operands if x["type"] != self.precision.storage)
        if self.in_place or "backward" in shape:
            self.held += 2 * shape["written"]
        self.kept = 0  # how many earlier results a CPU holds on to
        if shape["written"] >= SMALL_BYTES and not self.in_place:
            ring = KEPT_BYTES if "kept" in shape else NEARBY_BYTES
            self.kept = min(512, ring // shape["written"])
        self.held += self.kept * shape["written"]
        self.end_to_end = shape == VIEW
        self.family = str(shape)
        self.twin = self._twin()

    def _twin(self) -> Operator | None:
        """The suites' operator that does the same, and whose check therefore serves."""
        found = self._as_operator()
        if not found or not all(product(tensor["sizes"]) for tensor in self.tensors):
            return None
        if any(x["type"] != self.precision.storage for x in self.tensors[:2]):
            return None
        return found[0]({**self.identity, "shape": found[1]})

    def _as_operator(self) -> tuple[type[Operator], Shape] | None:
        sizes = [tensor["sizes"] for tensor in self.tensors]
        if self.name in ("mm", "addmm", "bmm") and not self.options:
            (*lead, m, k), n = sizes[-2], sizes[-1][-1]
            return Matmul, {"m": m, "n": n, "k": k, **dict(zip(["heads"], lead))}
        if self.name == "convolution" and as_layer(self.args):
            return Conv, as_layer(self.args)
        if self.name == "attention" and len(sizes[0]) == 4 and not self.options["dropout_p"]:
            query, key, value = sizes[:3]
            if key == value and query[0] == key[0]:
                found = dict(zip(("batch", "heads", "queries", "size"), query))
                found.update(key_heads=key[1], keys=key[2], scale=self.options["scale"])
                causal, backward = self.options["is_causal"], "backward" in self.shape
                return Attention, {**found, "causal": causal, "backward": backward}
        return None

    def operands(self, arrays: Arrays) -> list[Any]:
        return []  # a back end lays them out, since only it has strides

    def _twins_operands(self, inputs: Sequence[Any]) -> Sequence[Any]:
        if self.name == "attention":  # a mask hides nothing, so the check needs none
            return [*inputs[:3], inputs[-1]] if "backward" in self.shape else inputs[:3]
        return inputs[1:] if self.name == "addmm" else inputs[:2]

    def views(self, arrays: Arrays, inputs: Sequence[Any], *outputs: Array) -> list[Array]:
        assert self.twin is not None
        if self.name in ("addmm", "convolution") and len(inputs) == 3:
            bias = inputs[0] if self.name == "addmm" else inputs[2].reshape(-1, 1, 1)
            outputs = (arrays.cast(outputs[0], self.precision.check_type) - bias,)
        return self.twin.views(arrays, self._twins_operands(inputs), *outputs)

    def expect(self, arrays: Arrays, inputs: Sequence[Any]) -> list[Expected]:
        assert self.twin is not None
        return self.twin.expect(arrays, self._twins_operands(inputs))
