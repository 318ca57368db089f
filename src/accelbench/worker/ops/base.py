"""What an operator defines: its counts, operands, library routes and reference."""

from __future__ import annotations

import functools
from typing import Any, Callable, NamedTuple

import numpy as np

from ..check import Expected
from ..journal import Record
from ..lazy import torch
from ..operands import Operands
from ..precision import PRECISIONS

Call = Callable[[], Any]

SETTLE = 0.01  # torch's idle threads spin for about this long, on cores that other libraries need


class Route(NamedTuple):
    """One way to run an operator. `build` does the one-off preparation and returns the call."""

    name: str
    build: Callable[[], Call]
    settle: float = 0.0


class Operator:
    """One case. `__init__` only counts; `load` makes the operands."""

    flops = 0
    bytes = 0  # each operand read once and the result written once
    held = 0  # bytes that a loaded case keeps besides views of the pool
    scratch = 0  # bytes that a call needs besides its operands and result
    cpu_scratch = 0  # more of them, on a CPU only
    out_shape: tuple[int, ...] = ()
    family: Any = None  # cases of one family take time in proportion to their work

    streams = False  # memory-bound, and so timed cold on devices with a cache
    end_to_end = False  # timed by the host's clock
    bounded_by_peak = False  # no algorithm does it in fewer FLOPs than counted
    graphable = False  # can be captured in a CUDA graph
    alone = False  # cannot take turns with other cases
    starts_processes = False  # whose load would look like that of other programs
    max_repeats = 10_000
    patience = 0.0  # seconds on top of limits.hang_seconds

    def __init__(self, case: Record) -> None:
        self.identity = {
            name: case[name] for name in ("op", "shape", "implementation", "precision")
        }
        self.shape: Record = case["shape"]
        self.implementation: str = case["implementation"]
        self.precision = PRECISIONS[case["precision"]]
        self.inputs: list[torch.Tensor] = []
        self.count()
        self._counted = dict(vars(self))

    def count(self) -> None:
        """Set `flops`, `bytes` and the like from the shape."""
        raise NotImplementedError

    @property
    def memory(self) -> int:
        return self.bytes + self.scratch

    @property
    def work(self) -> int:
        return self.flops or self.bytes

    def load(self, operands: Operands) -> None:
        raise NotImplementedError

    def unload(self) -> None:
        """Let go of every tensor."""
        self.__dict__ = {**self._counted, "_counted": self._counted}

    def function(self, *inputs: torch.Tensor) -> torch.Tensor:
        """The plain call on `inputs`, in the form that a graph compiler traces."""
        raise NotImplementedError

    def stock(self) -> Route:
        raise NotImplementedError

    def tuned(self) -> list[Route]:
        """Library routes for the same arithmetic. The first stays unless another beats it."""
        return [self.stock()]

    def before_block(self, repeats: int) -> None:
        """Untimed work before a block of calls."""

    def as_tensor(self, out: Any) -> torch.Tensor:
        """A route's result as a tensor of `out_shape`."""
        if isinstance(out, np.ndarray):
            return torch.from_numpy(out)
        return out.to_dense() if out.is_mkldnn else out

    def observe(self, out: torch.Tensor) -> list[torch.Tensor]:
        """Views of the result, one for each entry of `expect`."""
        return [out]

    def expect(self) -> list[Expected]:
        raise NotImplementedError

    def empty_output(self, like: torch.Tensor) -> torch.Tensor:
        """Filled with NaN, so that the check sees whatever a route leaves unwritten."""
        return like.new_full(self.out_shape, float("nan"))

    def numpy_suits(self, tensor: torch.Tensor) -> bool:
        return tensor.device.type == "cpu" and self.precision.size >= 4


def bound(name: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Route:
    """A route that needs no preparation."""
    return Route(name, lambda: functools.partial(function, *args, **kwargs))
