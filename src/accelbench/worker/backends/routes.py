"""A case on a back end: its operands there, and the library calls that can compute it."""

from __future__ import annotations

import functools
from typing import Any, Callable, NamedTuple

from ..ops import Operator
from ..ops.arrays import Array, Arrays
from ..ops.check import Expected
from ..records.outcomes import WrongResult

Call = Callable[[], Any]


class Route(NamedTuple):
    """One way to run an operator. `build` does the one-off preparation and returns the call."""

    name: str
    build: Callable[[], Call]
    settle: float = 0.0  # seconds to leave the cores alone before a visit
    threads: int = 0  # that the call keeps for itself


def bound(name: str, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Route:
    """A route that needs no preparation."""
    return Route(name, lambda: functools.partial(function, *args, **kwargs))


class Routes:
    def __init__(self, op: Operator, arrays: Arrays) -> None:
        self.op: Any = op  # of the class that a subclass serves
        self.arrays: Any = arrays
        self.inputs = op.operands(arrays)

    def stock(self) -> Route:
        raise NotImplementedError

    def tuned(self) -> list[Route]:
        """Library routes for the same arithmetic. The first stays unless another beats it."""
        return [self.stock()]

    def before_block(self, repeats: int) -> None:
        """Untimed work before a block of calls."""

    def as_array(self, output: Any) -> Array:
        """One output of a call as the back end's ordinary array."""
        return output

    def expect(self) -> list[Expected]:
        """Nothing, if the result cannot be checked."""
        return self.op.expect(self.arrays, self.inputs)

    def observe(self, result: Any) -> list[Array]:
        """The views that the check compares. Several outputs come as a tuple."""
        outputs = [
            self.as_array(out) for out in (result if isinstance(result, tuple) else [result])
        ]
        types = tuple(map(self.arrays.type_of, outputs))
        if types != self.op.output_types:
            wanted = ", ".join(self.op.output_types)
            raise WrongResult(f"the result is {', '.join(types)}, not {wanted}")
        return self.op.views(self.arrays, self.inputs, *outputs)
