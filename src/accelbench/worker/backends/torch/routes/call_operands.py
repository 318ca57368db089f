"""Operands for a model's call: laid out as they were, with values that the call can take."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from ....ops.arrays import PERIOD, ROW, product
from ....ops.calls import NEARBY_BYTES, ModelCall, extent
from ....records.outcomes import Unsupported
from ....records.types import Shape
from ..arrays import Tensors

# The tensors that have to be positive, by their place among the call's.
POSITIVE = {
    **dict.fromkeys(["rsqrt", "sqrt", "log", "log2", "log1p", "reciprocal", "pow"], (0,)),
    **dict.fromkeys(["div", "div_", "floor_divide", "remainder", "fmod"], (1,)),
    **dict.fromkeys(["nll_loss_backward", "nll_loss2d_backward"], (-1,)),
    "native_batch_norm": (-1,),
    "native_batch_norm_backward": (-3, -1),
    "_native_batch_norm_legit_no_training": (-1,),
}
ALONG_A_DIMENSION = ("gather", "scatter", "index_select", "index_add", "index_copy", "index_fill")
CONSTANTS = {"dtype": torch.dtype, "layout": torch.layout, "format": torch.memory_format}


def _limit(op: ModelCall, tensor: Shape) -> int:
    """What an integer operand has to stay below."""
    sizes = [each["sizes"] for each in op.tensors]
    if op.name == "embedding_dense_backward":
        return op.args[2]
    if op.name.startswith(("embedding", "_embedding_bag")):
        return sizes[0][0] if tensor is op.tensors[1] else 1
    if op.name.startswith("nll_loss"):
        scores = sizes[1] if op.name.endswith("backward") else sizes[0]
        return scores[1]
    if op.name.startswith(ALONG_A_DIMENSION) and tensor is op.tensors[1]:
        return sizes[0][op.args[1]]
    if op.name.startswith(("index", "_unsafe_index", "_index_put")) and isinstance(
        op.args[1], list
    ):
        places = [place for place, index in enumerate(op.args[1]) if index is tensor]
        return sizes[0][places[0]] if places else 1
    if op.name.startswith(("sort", "argsort", "histc", "bincount", "eq", "ne")):
        return 8  # such as experts' numbers
    return 1


def _integers(op: ModelCall, tensor: Shape) -> np.ndarray:
    count = extent(tensor)
    if op.name == "_grouped_mm":  # where each expert's tokens end. They share them evenly
        left, right = op.args[0]["sizes"], op.args[1]["sizes"]
        tokens = left[1] if len(right) == 2 else left[0]
        return np.arange(1, count + 1) * tokens // count
    if "max_pool" in op.name:  # any one place of each window would do
        plane = product(op.tensors[1]["sizes"][2:])
        places = np.linspace(0, plane - 1, product(tensor["sizes"][2:])).astype(int)
        return np.resize(places, count)
    if tensor["type"] == "bool":
        return np.ones(count) if op.name == "attention" else np.arange(count) % 3 > 0
    # As few repeats as may be, since writes to one place would have no order.
    return np.resize(np.random.default_rng(count).permutation(_limit(op, tensor)), count)


def _type(op: ModelCall, index: int, arrays: Tensors) -> str:
    """As traced, but for a few that differ by device."""
    types = [tensor["type"] for tensor in op.tensors]
    if op.name == "histc" and arrays.place == "cpu":
        return "float32"
    places = {
        "native_layer_norm_backward": (2, 3),
        "native_batch_norm_backward": (len(types) - 2, len(types) - 1),
    }
    if index not in places.get(op.name, ()):
        return types[index]
    # The statistics that a forward pass saves.
    weight = op.args[5 if "layer" in op.name else 2]
    x = arrays.put(np.eye(2), types[1])
    scale = weight and arrays.put(np.ones(2), weight["type"])
    if "layer" in op.name:
        return arrays.type_of(torch.native_layer_norm(x, [2], scale, None, 1e-5)[1])
    return arrays.type_of(torch.native_batch_norm(x, scale, None, None, None, True, 0.1, 1e-5)[1])


class _Region:
    """A stretch of the pool that holds copies of some tensors, over at most `span` bytes."""

    def __init__(self, span: int) -> None:
        self.span = span
        self.length = 0  # of one copy, in elements

    def add(self, tensor: Shape) -> int:
        """Returns where the tensor starts within a copy."""
        start = self.length
        self.length += math.ceil(extent(tensor) / ROW) * ROW
        return start

    def place(self, start: int, size: int) -> None:
        """Copies lie whole periods apart, so their values are equal. `size` is an element's."""
        self.stride = math.ceil(self.length / PERIOD) * PERIOD
        self.copies = max(1, self.span // size // self.stride) if self.stride else 1
        self.start, self.end = start, start + self.copies * self.stride


def lay_out(op: ModelCall, arrays: Tensors) -> list[list[torch.Tensor]]:
    """Copies of the call's tensors, all with the same values.

    A cold tensor lies elsewhere in each copy, over as much memory as the model's step goes through,
    so that taking the copies in turn finds it out of the caches, as that step would. On a CPU the
    others move a little, since a real step seldom finds them in a core's own cache.
    """
    storage = arrays.precision.storage
    warm, cold = _Region(NEARBY_BYTES if arrays.place == "cpu" else 0), _Region(op.span)
    regions = [cold if x.get("cold") and x["type"] == storage else warm for x in op.tensors]
    starts = [region.add(tensor) for region, tensor in zip(regions, op.tensors)]
    warm.place(0, arrays.precision.size)
    cold.place(warm.end, arrays.precision.size)
    copies = max(warm.copies, cold.copies)
    pool = arrays.pool(cold.end)
    positive = [op.tensors[place] for place in POSITIVE.get(op.name, ()) if place < len(op.tensors)]

    columns = []
    for index, (tensor, region) in enumerate(zip(op.tensors, regions)):
        start = region.start + starts[index]
        flat = view = pool[start : start + extent(tensor)]
        if "float" not in tensor["type"]:
            flat = arrays.put(_integers(op, tensor))
        elif op.name == "attention" and tensor is op.options["attn_mask"]:
            flat = torch.zeros_like(flat)
        if any(tensor is other for other in positive):
            flat = flat.abs() + 1
        flat = arrays.cast(flat, _type(op, index, arrays))
        if flat is view and _may_write(op, index, tensor):
            flat = flat.clone()
        shape = tensor["sizes"], tensor["strides"]
        if flat is view:
            offsets = (start + n % region.copies * region.stride for n in range(copies))
            columns.append([pool.as_strided(*shape, offset) for offset in offsets])
        else:
            columns.append([flat.as_strided(*shape)] * copies)
    return [list(row) for row in zip(*columns)] or [[]]


def _may_write(op: ModelCall, index: int, tensor: Shape) -> bool:
    """Batch normalisation updates its running statistics without saying so."""
    several = op.name.startswith("_foreach") and op.in_place
    statistics = "batch_norm" in op.name and len(tensor["sizes"]) == 1
    return (
        several or statistics or (op.in_place and (index == 0 or tensor is op.options.get("out")))
    )


def filled(value: Any, operands: Any, place: str) -> Any:
    """A call's arguments, with the next of `operands` for each tensor. No text is evaluated."""
    if isinstance(value, list):
        return [filled(item, operands, place) for item in value]
    if not isinstance(value, dict):
        return value
    if "sizes" in value:
        return next(operands)
    ((kind, name),) = value.items()
    if kind == "device":
        return torch.device(place)
    if kind == "number":
        return float(name)
    if not isinstance(getattr(torch, name, None), CONSTANTS.get(kind, ())):
        raise Unsupported(f"an argument of the kind {name} cannot be replayed")
    return getattr(torch, name)
