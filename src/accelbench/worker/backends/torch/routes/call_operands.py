"""Operands for a model's call: laid out as they were, with values that the call can take."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from ....ops.arrays import PERIOD, ROW, product
from ....ops.calls import NEARBY_BYTES, Call, extent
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


def _limit(op: Call, tensor: Shape) -> int:
    """What an integer operand has to stay below."""
    sizes = [each["sizes"] for each in op.tensors]
    if op.name == "embedding_dense_backward":
        return op.args[2]
    if op.name.startswith(("embedding", "_embedding_bag")):
        return sizes[0][0] if tensor is op.tensors[1] else 1
    if op.name.startswith("nll_loss"):
        return sizes[op.name.endswith("backward")][1]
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


def _integers(op: Call, tensor: Shape) -> np.ndarray:
    count = extent(tensor)
    if op.name == "_grouped_mm":  # where each expert's tokens end. They share them evenly
        tokens = op.args[0]["sizes"][len(op.args[1]["sizes"]) == 2]
        return np.arange(1, count + 1) * tokens // count
    if "max_pool" in op.name:  # any one place of each window would do
        plane = product(op.tensors[1]["sizes"][2:])
        return np.linspace(0, plane - 1, product(tensor["sizes"][2:])).astype(int)[
            np.arange(count) % product(tensor["sizes"][2:])
        ]
    if tensor["type"] == "bool":
        return np.ones(count) if op.name == "attention" else np.arange(count) % 3 > 0
    # As few repeats as may be, since writes to one place would have no order.
    return np.resize(np.random.default_rng(count).permutation(_limit(op, tensor)), count)


def _type(op: Call, index: int, arrays: Tensors) -> str:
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


def lay_out(op: Call, arrays: Tensors) -> list[list[torch.Tensor]]:
    """Copies of the call's tensors, all with the same values.

    A cold tensor lies elsewhere in each copy, over as much memory as the model's step goes through,
    so that taking the copies in turn finds it out of the caches, as that step would. On a CPU the
    others move a little, since a real step seldom finds them in a core's own cache.
    """
    storage, starts, ends = arrays.precision.storage, [], {False: 0, True: 0}
    for tensor in op.tensors:
        cold = tensor.get("cold", False) and tensor["type"] == storage
        starts.append((cold, ends[cold]))
        ends[cold] += math.ceil(extent(tensor) / ROW) * ROW
    spans = {True: op.span, False: NEARBY_BYTES * (arrays.place == "cpu")}
    strides = {cold: math.ceil(max(end, 1) / PERIOD) * PERIOD for cold, end in ends.items()}
    counts = {cold: max(1, spans[cold] // arrays.precision.size // strides[cold]) for cold in ends}
    copies = max(counts[cold] for cold in ends if ends[cold] or not cold)
    pool = arrays.pool(sum(strides[cold] * counts[cold] for cold in ends if ends[cold]))
    positive = [op.tensors[place] for place in POSITIVE.get(op.name, ()) if place < len(op.tensors)]

    columns = []
    for index, (tensor, (cold, start)) in enumerate(zip(op.tensors, starts)):
        start += strides[False] * counts[False] * (cold and ends[False] > 0)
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
            places = [
                pool.as_strided(*shape, start + n * strides[cold]) for n in range(counts[cold])
            ]
            columns.append([places[n % len(places)] for n in range(copies)])
        else:
            columns.append([flat.as_strided(*shape)] * copies)
    return [list(row) for row in zip(*columns)] or [[]]


def _may_write(op: Call, index: int, tensor: Shape) -> bool:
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
