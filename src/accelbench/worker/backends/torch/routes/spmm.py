"""A sparse matrix by a dense one."""

from __future__ import annotations

import functools
from functools import partial
from typing import Any

import torch

from ....ops import Operator, spmm
from ....ops.arrays import Arrays
from ....records.outcomes import Unsupported
from ...routes import Call, Route
from .base import TorchRoutes


@functools.lru_cache(maxsize=None)
def _message_passing() -> Any:
    try:
        from torch_geometric.nn import MessagePassing
    except ImportError:
        raise Unsupported("PyTorch Geometric is not installed here") from None

    class Product(MessagePassing):
        """Gathers a row for each edge and scatters the sums; it never reaches torch's CSR."""

        def forward(self, x: Any, edges: Any, weight: Any, size: Any) -> Any:
            return self.propagate(edges, x=(x, None), weight=weight, size=size)

        def message(self, x_j: Any, weight: Any) -> Any:
            return weight.view(-1, 1) * x_j

    return Product(aggr="add")


class Spmm(TorchRoutes, op=spmm.Spmm):
    def __init__(self, op: Operator, arrays: Arrays) -> None:
        super().__init__(op, arrays)
        self.pattern, self.dense = self.inputs

    def _shared(self, form: str, make: Any) -> Any:
        return self.arrays.shared(form, self.op.family, make)

    def _csr(self, index: torch.dtype) -> torch.Tensor:
        pattern = self.pattern
        return self._shared(
            f"csr {index}",
            lambda: torch.sparse_csr_tensor(
                pattern.pointers.to(index),
                pattern.columns.to(index),
                pattern.values,
                pattern.shape,
                device=pattern.values.device,
            ),
        )

    def _stock_csr(self) -> Call:
        return partial(torch.matmul, self._csr(torch.int64), self.dense)

    def _stock_coo(self) -> Call:
        pattern = self.pattern
        matrix = self._shared(
            "coo",
            # The pattern is sorted and has no duplicates already.
            lambda: torch.sparse_coo_tensor(
                torch.stack([pattern.rows, pattern.columns]), pattern.values, pattern.shape
            )._coalesced_(True),
        )
        return partial(torch.sparse.mm, matrix, self.dense)

    def _stock_pyg(self) -> Call:
        pattern = self.pattern
        edges = self._shared("edges", lambda: torch.stack([pattern.columns, pattern.rows]))
        return partial(_message_passing(), self.dense, edges, pattern.values, pattern.shape[::-1])

    def stock(self) -> Route:
        return {
            "csr": Route("torch CSR", self._stock_csr),
            "coo": Route("torch COO", self._stock_coo),
            "pyg": Route("PyG MessagePassing", self._stock_pyg),
        }[self.op.implementation]

    def tuned(self) -> list[Route]:
        routes = [
            Route("torch CSR", self._stock_csr),
            Route("torch CSR, int32 indices, out=", self._narrow_csr),
            Route("embedding_bag with weights", self._embedding_bag),
        ]
        if self.place == "cpu":  # torch's own kernel, not MKL's
            routes.append(Route("torch CSR, reduce=sum", self._reducing_csr))
        return routes

    def _narrow_csr(self) -> Call:
        out = self.dense.new_zeros(self.op.shape["rows"], self.op.width)
        return partial(torch.addmm, out, self._csr(torch.int32), self.dense, beta=0, out=out)

    def _reducing_csr(self) -> Call:
        return partial(torch.sparse.mm, self._csr(torch.int32), self.dense, "sum")

    def _embedding_bag(self) -> Call:
        pattern = self.pattern
        columns, pointers = self._shared(
            "bags", lambda: (pattern.columns.int(), pattern.pointers.int())
        )
        arguments = self.dense, columns, pointers, False, 0, False, pattern.values, True
        bags = partial(torch.embedding_bag, *arguments)
        return lambda: bags()[0]
