"""Small applications in our own torch code."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import torch

from ....ops import apps
from ...routes import Call, Route, bound
from .base import SETTLE, TorchRoutes
from .fused import fused


class Solve(TorchRoutes, op=apps.Solve):
    def stock(self) -> Route:
        (matrix, right), place = map(torch.from_numpy, self.inputs), self.place
        return bound(
            "torch.linalg.solve",
            lambda: torch.linalg.solve(matrix.to(place), right.to(place)).cpu(),
        )

    def tuned(self) -> list[Route]:
        routes = [self.stock()]
        # NumPy would solve an FP32 system in FP64.
        if self.place == "cpu" and self.op.precision.name == "fp64":
            routes.append(
                Route("numpy.linalg.solve", lambda: partial(np.linalg.solve, *self.inputs), SETTLE)
            )
        if self.place == "cpu":
            routes.append(Route("LAPACK getrf and getrs through SciPy", self._lapack, SETTLE))
        return routes

    def _lapack(self) -> Any:
        from scipy.linalg import get_lapack_funcs  # optional, as any tuned route's library is

        matrix, right = self.inputs
        factor, solve = get_lapack_funcs(("getrf", "getrs"), (matrix,))
        # To LAPACK a row-major matrix is its transpose.
        return lambda: solve(*factor(matrix.T)[:2], right, trans=1)[0]


def _sobel(image: torch.Tensor) -> torch.Tensor:
    smooth_down = image[:-2] + 2 * image[1:-1] + image[2:]
    change_down = image[2:] - image[:-2]
    across = smooth_down[:, 2:] - smooth_down[:, :-2]
    down = change_down[:, :-2] + 2 * change_down[:, 1:-1] + change_down[:, 2:]
    return across.hypot(down)


class Sobel(TorchRoutes, op=apps.Sobel):
    def stock(self) -> Route:
        return Route("our torch code: separable filter on slices", partial(self._filtering, _sobel))

    def tuned(self) -> list[Route]:
        return [self.stock(), *fused(self.place, self.op.n, _sobel, self._filtering)]

    def _filtering(self, sobel: Any) -> Call:
        image = torch.from_numpy(self.inputs[0])
        return lambda: sobel(image.to(self.place)).cpu()


class Training(TorchRoutes, op=apps.Training):
    def _train(self, batches: Any, truth: Any, *start: torch.Tensor) -> torch.Tensor:
        """The loss at each step. The trained weights come back to the host as well."""
        functional, place = torch.nn.functional, self.place
        weights = [w.to(place, copy=True).requires_grad_() for w in start]
        losses = []
        for images, labels in zip(batches, truth):
            with torch.enable_grad():
                x = images.to(place)
                for filters in weights[:2]:
                    x = functional.avg_pool2d(functional.conv2d(x, filters, padding=1).relu(), 2)
                scores = functional.linear(x.flatten(1), weights[2])
                loss = functional.cross_entropy(scores, labels.to(place))
                gradients = torch.autograd.grad(loss, weights)
            with torch.no_grad():
                for weight, gradient in zip(weights, gradients):
                    weight.sub_(gradient, alpha=apps.LEARNING_RATE)
            losses.append(loss.detach())
        self.trained = [weight.detach().cpu() for weight in weights]
        return torch.stack(losses).cpu()

    def stock(self) -> Route:
        return bound("our torch code: SGD", self._train, *map(torch.from_numpy, self.inputs))
