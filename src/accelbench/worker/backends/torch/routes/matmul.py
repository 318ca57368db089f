"""Dense products."""

from __future__ import annotations

from functools import partial

import numpy as np
import torch

from ....ops import matmul
from ....records.outcomes import Unsupported
from ...routes import Call, Route, bound
from ..arrays import Tensors
from . import onnx_runtime
from .base import SETTLE, TorchRoutes, Traceable


class Matmul(Traceable, op=matmul.Matmul):
    def function(self, *inputs: torch.Tensor) -> torch.Tensor:
        return torch.matmul(*inputs)

    def stock(self) -> Route:
        if self.op.precision.widened:
            return self._eight_bit()
        return bound("torch.matmul", torch.matmul, *self.inputs)

    def _eight_bit(self, **options: bool) -> Route:
        name = "_int_mm" if self.op.precision.name == "int8" else "_scaled_mm"
        if self.op.paired or not hasattr(torch, name):
            raise Unsupported(f"torch {torch.__version__} has no 8-bit product of this kind")
        a, b = self.inputs[0].reshape(-1, self.op.k), self.inputs[1]
        if name == "_int_mm":
            return bound("torch._int_mm", torch._int_mm, a, b)
        one, title = torch.ones(()).to(self.place), ", ".join([f"torch.{name}", *options])
        return bound(title, torch._scaled_mm, a, b, one, one, out_dtype=torch.bfloat16, **options)

    def tuned(self) -> list[Route]:
        if self.op.precision.widened:
            fast = self.op.precision.name == "fp8" and self.place == "cuda"
            return [self.stock(), *([self._eight_bit(use_fast_accum=True)] if fast else [])]
        a, b = self.inputs
        on_cpu = self.place == "cpu"
        weights = not self.op.paired  # in attention B is an activation too, and stays as it is
        routes = [self.stock()]
        if weights:
            routes.append(Route("torch.matmul, B transposed in memory", self._transposed))
        if self.op.flops < 1e8 or not on_cpu:
            routes.append(
                Route(
                    "torch.matmul with out=",
                    lambda: partial(torch.matmul, a, b, out=self.empty_output()),
                )
            )
        if on_cpu and self.op.precision.size < 8 and weights:
            routes.append(Route("oneDNN linear, packed weights", self._onednn))
        if self.numpy_suits:
            routes.append(Route("numpy.matmul", self._numpy, SETTLE))
        operands = ([a], b) if weights else ([a, b],)
        return routes + onnx_runtime.routes(self, "MatMul", *operands)

    def _transposed(self) -> Call:
        a, b = self.inputs
        return partial(torch.matmul, a, b.transpose(-1, -2).contiguous().transpose(-1, -2))

    def _onednn(self) -> Call:
        a, b = self.inputs
        library = torch.ops.mkldnn
        packed = library._reorder_linear_weight(b.t().contiguous(), a.numel() // self.op.k)
        return partial(library._linear_pointwise.default, a, packed, None, "none", [], "")

    def _numpy(self) -> Call:
        a, b = (tensor.numpy() for tensor in self.inputs)
        out = self.empty_output().numpy()
        if not self.op.paired:  # one large product, not one for each batch entry
            a, out = a.reshape(-1, self.op.k), out.reshape(-1, self.op.n)
        return partial(np.matmul, a, b, out=out)


class Offload(TorchRoutes, op=matmul.Offload):
    def _on_host(self) -> Matmul:
        return Matmul(self.op, Tensors("cpu", self.op.precision, self.arrays.data))

    def stock(self) -> Route:
        if self.op.implementation == "host":
            return self._on_host().stock()
        (a, b), place = self._on_host().inputs, self.place
        return bound("copy in, torch.matmul, copy out", lambda: (a.to(place) @ b.to(place)).cpu())

    def tuned(self) -> list[Route]:
        return self._on_host().tuned() if self.op.implementation == "host" else [self.stock()]
