"""Conv2D's tuned routes on a CPU: oneDNN, and for FP64, which it lacks, products."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch

from ...routes import Call, Route
from .base import SETTLE, TorchRoutes, channels_last


def routes(conv: TorchRoutes) -> list[Route]:
    op = conv.op
    if op.precision.name == "fp64":
        return [Route("im2col and numpy.matmul", partial(_unfolded, conv), SETTLE)]
    found = [Route("oneDNN convolution, packed weights", partial(_packed, conv))]
    if op.groups == 1 and _pointwise(op):
        found.append(Route("oneDNN linear, channels last", partial(_linear, conv)))
    return found


def _pointwise(op: Any) -> bool:
    return (op.kernel, op.stride, op.padding) == ([1, 1], [1, 1], [0, 0])


def _geometry(op: Any) -> tuple[Any, ...]:
    """In oneDNN's order."""
    return op.padding, op.stride, op.dilation, op.groups


def _packed(conv: TorchRoutes) -> Call:
    op = conv.op
    images, weights = channels_last(conv.inputs)
    library = torch.ops.mkldnn
    packed = library._reorder_convolution_weight(weights, *_geometry(op), images.shape)
    convolve = library._convolution_pointwise.default
    return partial(convolve, images, packed, None, *_geometry(op), "none", [], "")


def _linear(conv: TorchRoutes) -> Call:
    op = conv.op
    pixels = channels_last(conv.inputs)[0].permute(0, 2, 3, 1)
    library = torch.ops.mkldnn
    packed = library._reorder_linear_weight(conv.inputs[1].flatten(1), pixels.numel() // op.length)
    linear = library._linear_pointwise.default
    return lambda: linear(pixels, packed, None, "none", [], "").permute(0, 3, 1, 2)


def _unfolded(conv: TorchRoutes) -> Call:
    """Image by image, on the BLAS library's own threads."""
    op = conv.op
    images, weights = (tensor.numpy() for tensor in conv.inputs)
    weights = weights.reshape(op.groups, -1, op.length)
    out = conv.empty_output().numpy()
    by_group = out.reshape(len(out), *weights.shape[:2], -1)
    border = [(0, 0), *((pad, pad) for pad in op.padding)]
    sizes = (images.shape[1], *op.kernel, *op.out_shape[2:])

    def convolve() -> np.ndarray:
        for image, target in zip(images, by_group):
            padded = np.pad(image, border) if any(op.padding) else image
            channel, *pixel = padded.strides
            steps = [step * by for step, by in zip(pixel * 2, op.dilation + op.stride)]
            windows = np.lib.stride_tricks.as_strided(padded, sizes, (channel, *steps))
            np.matmul(weights, windows.reshape(op.groups, op.length, -1), out=target)
        return out

    return convolve
