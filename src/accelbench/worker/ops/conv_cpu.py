"""Conv2D's tuned routes on a CPU: oneDNN, and for FP64, which it lacks, products and taps."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..lazy import torch
from . import panels
from .base import SETTLE, Call, Route

if TYPE_CHECKING:
    from .conv import Conv

PIECE_BYTES = 2**19  # of unfolded pixels, which then stay in a core's cache
FEWEST_PIXELS = 96  # in a piece, to pay for reading the weights
TAP_BYTES = 2**22  # of the result for each thread, added to while it is in the cache


def routes(op: Conv) -> list[Route]:
    found = []
    precision, dense = op.precision.name, op.groups == 1
    if precision != "fp64":
        found.append(Route("oneDNN convolution, packed weights", partial(_packed, op)))
    if precision == "fp32":
        found.append(Route("oneDNN convolution, blocked layout", partial(_blocked, op)))
    if precision != "fp64" and dense and _pointwise(op):
        found.append(Route("oneDNN linear, channels last", partial(_linear, op)))
    if precision == "fp64":
        found.append(Route("im2col and numpy.matmul", partial(_unfolded, op), SETTLE))
    if precision == "fp64" and op.groups == op.shape["in"] == op.shape["out"]:
        found.append(Route("addcmul for each tap, channels last", partial(_depthwise, op)))
    worthwhile = precision == "fp64" or (precision == "fp32" and _pointwise(op))
    if worthwhile and dense and panels.suits(op.length, op.shape["out"], op.precision.size):
        found.append(Route("im2col and numpy.matmul, packed panels", partial(_panels, op), SETTLE))
    return found


def _pointwise(op: Conv) -> bool:
    return (op.kernel, op.stride, op.padding) == ([1, 1], [1, 1], [0, 0])


def _geometry(op: Conv) -> tuple[Any, ...]:
    """In oneDNN's order."""
    return op.padding, op.stride, op.dilation, op.groups


def _packed(op: Conv) -> Call:
    images, weights = op.channels_last()
    library = torch.ops.mkldnn
    packed = library._reorder_convolution_weight(weights, *_geometry(op), images.shape)
    convolve = library._convolution_pointwise.default
    return partial(convolve, images, packed, None, *_geometry(op), "none", [], "")


def _blocked(op: Conv) -> Call:
    images, weights = (tensor.to_mkldnn() for tensor in op.inputs)
    packed = torch._C._nn.mkldnn_reorder_conv2d_weight(weights, *_geometry(op))
    return partial(torch.mkldnn_convolution, images, packed, None, *_geometry(op))


def _linear(op: Conv) -> Call:
    pixels = op.channels_last()[0].permute(0, 2, 3, 1)
    library = torch.ops.mkldnn
    packed = library._reorder_linear_weight(op.inputs[1].flatten(1), pixels.numel() // op.length)
    linear = library._linear_pointwise.default
    return lambda: linear(pixels, packed, None, "none", [], "").permute(0, 3, 1, 2)


def _unfolded(op: Conv) -> Call:
    """Image by image, on the BLAS library's own threads."""
    images, weights = (tensor.numpy() for tensor in op.inputs)
    inside, windows = (view[0].numpy() for view in op.padded(op.inputs[0][:1]))
    weights = weights.reshape(op.groups, -1, op.length)
    out = op.empty_output(op.inputs[0]).numpy()
    by_group = out.reshape(len(out), *weights.shape[:2], -1)
    pointwise = _pointwise(op)

    def convolve() -> np.ndarray:
        for image, target in zip(images, by_group):
            if not pointwise:
                np.copyto(inside, image)
            columns = (image if pointwise else windows).reshape(op.groups, op.length, -1)
            np.matmul(weights, columns, out=target)
        return out

    return convolve


def _panels(op: Conv) -> Call:
    """The images lie channels last within a border of zeros, and are unfolded piece by piece."""
    windows = op.padded(op.channels_last()[0])[1].permute(0, 4, 5, 2, 3, 1).numpy()
    packed = panels.pack(op.inputs[1].permute(2, 3, 1, 0).reshape(op.length, -1))
    batch, channels, height, width = op.out_shape
    out = op.empty_output(op.inputs[0]).view(batch, height, width, channels)
    result = out.numpy()

    def unfold_and_multiply(pieces: list[Any]) -> panels.Steps:
        room = op.inputs[0].new_empty(max(windows[piece].size for piece in pieces)).numpy()
        steps: panels.Steps = []
        for piece in pieces:
            source = windows[piece]
            pixels = room[: source.size].reshape(-1, op.length)
            steps.append(partial(np.copyto, pixels.reshape(source.shape), source))
            steps += panels.multiply(pixels, packed, result[piece].reshape(-1, channels))
        return steps

    if _pointwise(op):
        pixels, target = windows.reshape(-1, op.length), result.reshape(-1, channels)
        work = panels.multiply_in_shares(pixels, packed, target)
    else:
        pieces = _pieces(op)
        work = [unfold_and_multiply(pieces[part]) for part in panels.shares(len(pieces))]
    return panels.together(work, out.permute(0, 3, 1, 2))


def _pieces(op: Conv) -> list[Any]:
    """Indices of a few whole images each, or of a few rows of one, in even sizes."""
    batch, _, height, width = op.out_shape
    pixels = max(PIECE_BYTES // (op.length * op.precision.size), FEWEST_PIXELS)
    threads = panels.threads()
    count = threads * max(1, round(batch * height * width / pixels / threads))
    if count <= batch:
        return list(panels.shares(batch, count))
    parts = panels.shares(height, -(-count // batch))
    return [(image, rows) for image in range(batch) for rows in parts]


def _depthwise(op: Conv) -> Call:
    """A few images at a time, so that all the taps find them in the cache."""
    images = op.channels_last()[0]
    filters = op.inputs[1].permute(2, 3, 0, 1).contiguous().unsqueeze(-1)
    out = op.empty_output(images).contiguous(memory_format=torch.channels_last)
    windows = op.padded(images)[1]
    step = max(1, TAP_BYTES * torch.get_num_threads() // (out[0].numel() * op.precision.size))
    pieces = [
        (target, [(source[:, :, y, x], filters[y, x]) for y, x in np.ndindex(*op.kernel)])
        for source, target in zip(windows.split(step), out.split(step))
    ]

    def convolve() -> torch.Tensor:
        for target, (first, *taps) in pieces:
            torch.mul(*first, out=target)
            for tap in taps:
                target.addcmul_(*tap)
        return out

    return convolve
