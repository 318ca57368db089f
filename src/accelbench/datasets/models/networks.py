"""The convolutions of three ImageNet networks on a 224×224 image, from their architectures."""

from collections.abc import Callable
from typing import Any

Layer = dict[str, Any]


def _layer(
    inputs: int, outputs: int, side: int, kernel: int, stride: int = 1, groups: int = 1
) -> Layer:
    return {
        "in": inputs,
        "out": outputs,
        "size": [side, side],
        "kernel": [kernel, kernel],
        "stride": [stride, stride],
        "padding": [kernel // 2, kernel // 2],
        "dilation": [1, 1],
        "groups": groups,
    }


def _resnet(depths: tuple[int, ...], bottleneck: bool) -> list[Layer]:
    layers = [_layer(3, 64, 224, 7, 2)]
    channels, side = 64, 56  # after max pooling
    for stage, depth in enumerate(depths):
        width = 64 << stage
        outputs = 4 * width if bottleneck else width
        for block in range(depth):
            stride = 2 if stage and not block else 1
            if bottleneck:
                layers.append(_layer(channels, width, side, 1))
                layers.append(_layer(width, width, side, 3, stride))
                layers.append(_layer(width, outputs, side // stride, 1))
            else:
                layers.append(_layer(channels, width, side, 3, stride))
                layers.append(_layer(width, width, side // stride, 3))
            if channels != outputs:
                layers.append(_layer(channels, outputs, side, 1, stride))
            channels, side = outputs, side // stride
    return layers


def _mobilenet_v2() -> list[Layer]:
    layers = [_layer(3, 32, 224, 3, 2)]
    channels, side = 32, 112
    # Each stage's output channels, blocks and first stride.
    stages = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for outputs, depth, first_stride in stages:
        for stride in [first_stride] + [1] * (depth - 1):
            hidden = channels if outputs == 16 else 6 * channels
            if hidden != channels:
                layers.append(_layer(channels, hidden, side, 1))
            layers.append(_layer(hidden, hidden, side, 3, stride, hidden))
            channels, side = outputs, side // stride
            layers.append(_layer(hidden, outputs, side, 1))
    return [*layers, _layer(channels, 1280, side, 1)]


TITLES = {"resnet18": "ResNet-18", "resnet50": "ResNet-50", "mobilenet_v2": "MobileNetV2"}
NETWORKS: dict[str, Callable[[], list[Layer]]] = {
    "resnet18": lambda: _resnet((2, 2, 2, 2), bottleneck=False),
    "resnet50": lambda: _resnet((3, 4, 6, 3), bottleneck=True),
    "mobilenet_v2": _mobilenet_v2,
}
