"""Conv2D."""

from __future__ import annotations

from functools import partial
from typing import Any

import torch

from ....ops import conv
from ...routes import Call, Route, bound
from . import conv_cpu
from .base import Traceable, channels_last


class Conv(Traceable, op=conv.Conv):
    def _arguments(self) -> tuple[Any, ...]:
        return None, self.op.stride, self.op.padding, self.op.dilation, self.op.groups

    def function(self, *inputs: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.conv2d(inputs[0], inputs[1], *self._arguments())

    def stock(self) -> Route:
        return bound("conv2d", torch.nn.functional.conv2d, *self.inputs, *self._arguments())

    def tuned(self) -> list[Route]:
        plain, last = self.stock(), Route("conv2d, channels last", self._in_channels_last)
        if self.place == "cpu":
            return [plain, last, *conv_cpu.routes(self)]
        if self.place != "cuda":
            return [plain, last]
        # torch keeps one algorithm for each shape, layout and value of `deterministic`, whether it
        # was guessed or autotuned. So that switch keeps the plain call's own in the race.
        return [plain, _autotuned(plain, deterministic=True), _autotuned(last, deterministic=False)]

    def _in_channels_last(self) -> Call:
        return partial(torch.nn.functional.conv2d, *channels_last(self.inputs), *self._arguments())


def _autotuned(route: Route, deterministic: bool) -> Route:
    def build() -> Call:
        cudnn, convolve = torch.backends.cudnn, route.build()

        def call() -> torch.Tensor:
            cudnn.benchmark, cudnn.deterministic = True, deterministic
            try:
                return convolve()
            finally:
                cudnn.benchmark = cudnn.deterministic = False

        call()  # the search is part of the preparation
        return call

    return Route(f"{route.name}, autotuned", build)
