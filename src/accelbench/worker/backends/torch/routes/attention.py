"""Fused attention."""

from __future__ import annotations

import inspect
from typing import Any, Callable

import torch

from ....ops import attention
from ....records.outcomes import Unsupported
from ...routes import Call, Route
from .base import TorchRoutes

MATH_SCORES = 2**24  # the unfused back end holds them all


def _grouping(query: torch.Tensor, key: torch.Tensor) -> dict[str, Any]:
    return {"enable_gqa": True} if query.shape[-3] != key.shape[-3] else {}


def fused(query: torch.Tensor, key: torch.Tensor, *rest: Any, **options: Any) -> torch.Tensor:
    function: Any = torch.nn.functional.scaled_dot_product_attention
    return function(query, key, *rest, **options, **_grouping(query, key))


def _word(backend: str) -> str:
    return backend.split("_")[0].lower()


def require_fused(grouped: bool) -> None:
    function = getattr(torch.nn.functional, "scaled_dot_product_attention", None)
    if function is None or (grouped and "enable_gqa" not in (inspect.getdoc(function) or "")):
        raise Unsupported(f"torch {torch.__version__} has no fused attention of this kind")


class Attention(TorchRoutes, op=attention.Attention):
    def _operands(self) -> list[torch.Tensor]:
        require_fused(self.op.group > 1)
        return [x.detach().requires_grad_(self.op.backward) for x in self.inputs[:3]]

    def _chosen(self) -> str:
        """The back end that torch picks. The math one is unfused, and far slower."""
        query, key, value = self._operands()
        options = {"is_causal": self.op.causal, **_grouping(query, key)}
        with torch.set_grad_enabled(self.op.backward):
            number = torch._fused_sdp_choice(query, key, value, **options)
        return _word(torch.backends.cuda.SDPBackend(number).name)

    def _route(self, name: str, attend: Callable[..., torch.Tensor], backend: Any = None) -> Route:
        operands = self._operands()

        def forward() -> torch.Tensor:
            return attend(*operands, is_causal=self.op.causal)

        def both() -> tuple[torch.Tensor, ...]:
            with torch.enable_grad():
                out = forward()
            return (out.detach(), *torch.autograd.grad(out, operands, self.inputs[3]))

        call: Call = both if self.op.backward else forward

        def on_backend() -> Any:
            try:
                with torch.nn.attention.sdpa_kernel(backend):
                    return call()
            except RuntimeError as error:
                if "No available kernel" in str(error):
                    raise Unsupported("this back end does not take the shape") from None
                raise

        return Route(name, lambda: on_backend if backend else call)

    def stock(self) -> Route:
        name = "scaled_dot_product_attention"
        return self._route(f"{name}, {self._chosen()}" if self.place == "cuda" else name, fused)

    def tuned(self) -> list[Route]:
        routes, shape = [self.stock()], self.op.shape
        if self.op.group > 1 and not self.op.causal:
            routes.append(self._route("a group's heads as queries", self._folded))
        if not hasattr(torch.nn, "attention"):
            return routes
        names = []
        if self.place != "cpu":
            names += ["CUDNN_ATTENTION", "FLASH_ATTENTION", "EFFICIENT_ATTENTION"]
        if shape["batch"] * shape["heads"] * shape["queries"] * shape["keys"] <= MATH_SCORES:
            names.append("MATH")
        for name in names:
            backend = getattr(torch.nn.attention.SDPBackend, name)
            attend = self._repeated if name == "EFFICIENT_ATTENTION" else fused
            routes.append(self._route(f"attention's {_word(name)} back end", attend, backend))
        return routes

    def _folded(self, query: torch.Tensor, *rest: torch.Tensor, **options: Any) -> torch.Tensor:
        """Each key is then read once, not once for each head."""
        rows = query.reshape(*rest[0].shape[:2], -1, query.shape[-1])
        return fused(rows, *rest, **options).reshape(query.shape)

    def _repeated(self, query: torch.Tensor, *rest: torch.Tensor, **options: Any) -> torch.Tensor:
        """For a back end that takes no grouped heads."""
        if self.op.group > 1:
            rest = tuple(x.repeat_interleave(self.op.group, 1) for x in rest)
        return fused(query, *rest, **options)
