"""What an operator defines: its counts, its operands, and what its outputs should be."""

from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar, Sequence

from ..records.precision import PRECISIONS
from ..records.types import Problem, Shape
from .arrays import Array, Arrays
from .check import Expected

OPERATORS: dict[str, type[Operator]] = {}


class Operator:
    """One case. It holds no arrays, and reaches a back end's only through `Arrays`."""

    flops = 0
    bytes = 0  # each operand read once and the result written once
    held = 0  # bytes that a loaded case keeps besides views of the pool
    scratch = 0  # bytes that a call needs besides its operands and result
    cpu_scratch = 0  # more of them, on a CPU only
    out_shape: tuple[int, ...] = ()
    tiny: ClassVar[Shape] = {}  # parts of a shape that make it quick enough for a first try
    family: Any = None  # cases of one family take time in proportion to their work

    streams = False  # memory-bound, and so timed cold on devices with a cache
    cache = ""  # what the caches hold, if the operator sees to that itself
    end_to_end = False  # timed by the host's clock
    bounded_by_peak = False  # no algorithm does it in fewer FLOPs than counted
    alone = False  # cannot take turns with other cases
    starts_processes = False  # whose load would look like that of other programs
    max_repeats = 10_000
    patience = 0.0  # seconds on top of limits.hang_seconds

    def __init_subclass__(cls, name: str = "") -> None:
        """Journals and case keys hold the name, so it never changes, wherever the class moves."""
        if name:
            OPERATORS[name] = cls

    def __init__(self, problem: Problem) -> None:
        self.shape, self.implementation = problem["shape"], problem["implementation"]
        self.precision = PRECISIONS[problem["precision"]]
        self.identity = Problem(
            op=problem["op"],
            shape=self.shape,
            implementation=self.implementation,
            precision=self.precision.name,
        )
        self.output_types: tuple[str, ...] = (self.precision.storage,)  # one for each output
        self.count()

    @classmethod
    def shrink(cls, shape: Shape, data: Path) -> Shape:
        """A tiny shape of the same kind. Any file that it needs goes into `data`."""
        return {name: cls.tiny.get(name, value) for name, value in shape.items()}

    def count(self) -> None:
        """Set `flops`, `bytes` and the like from the shape."""
        raise NotImplementedError

    @property
    def memory(self) -> int:
        return self.bytes + self.scratch

    @property
    def scales_with(self) -> Any:
        """A key that is equal for cases whose times predict each other."""
        return self.family

    @property
    def work(self) -> int:
        return self.flops or self.bytes

    def operands(self, arrays: Arrays) -> list[Any]:
        raise NotImplementedError

    def views(self, arrays: Arrays, inputs: Sequence[Any], *outputs: Array) -> list[Array]:
        """What the check looks at, one for each entry of `expect`: by default, every output."""
        return list(outputs)

    def expect(self, arrays: Arrays, inputs: Sequence[Any]) -> list[Expected]:
        raise NotImplementedError
