"""A model's call, replayed with torch alone."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections import deque
from functools import partial
from typing import Any, Callable, Iterator, Sequence

import torch

from ....ops import Operator, calls
from ....ops.arrays import Arrays, product
from ....ops.check import LOOSEST, Expected, tolerance
from ....ops.conv import TRANSFORM_ERROR
from ....records.outcomes import Unsupported, WrongResult
from ....records.precision import PRECISIONS
from ...routes import Call, Route
from .attention import fused, require_fused
from .base import TorchRoutes
from .call_operands import filled, lay_out

RANDOM = ("dropout", "bernoulli", "rand", "normal", "uniform", "multinomial", "exponential")
WIDENED_CHUNKS = 128  # a call with more elements is too large to repeat in FP64


def _flat(result: Any) -> list[torch.Tensor]:
    if isinstance(result, (tuple, list)):
        return [tensor for part in result for tensor in _flat(part)]
    return [result] if isinstance(result, torch.Tensor) and result.numel() else []


def _grouped(a: torch.Tensor, b: torch.Tensor, offs: torch.Tensor) -> torch.Tensor:
    """_grouped_mm in FP64, one expert at a time."""
    parts = [slice(*ends) for ends in zip([0, *offs.tolist()], offs.tolist())]
    if b.dim() == 2:
        return torch.stack([a[:, part].double() @ b[part].double() for part in parts])
    busy = [(part, weights) for part, weights in zip(parts, b) if part.stop > part.start]
    return torch.cat([a[part].double() @ weights.double() for part, weights in busy])


class Replay(TorchRoutes, op=calls.ModelCall):
    def __init__(self, op: Operator, arrays: Arrays) -> None:
        super().__init__(op, arrays)
        self.function = self._function()
        self.copies = lay_out(self.op, self.arrays)
        self.inputs = self.copies[0]
        self.original = self.inputs[0].clone() if self.op.in_place and self.inputs else None
        self.reference: list[tuple[torch.Tensor, float]] = []  # each with its typical size

    def _function(self) -> Callable[..., Any]:
        name, _, overload = self.op.shape["name"].partition(".")
        if name == "attention":
            require_fused(self.op.args[0]["sizes"][-3:-2] != self.op.args[1]["sizes"][-3:-2])
            return fused
        if name == "dropout":
            return torch.nn.functional.dropout
        function = None
        with contextlib.suppress(AttributeError, RuntimeError):
            function = getattr(getattr(torch.ops.aten, name), overload)
        if not isinstance(function, torch._ops.OpOverload):
            raise Unsupported(f"torch {torch.__version__} has no operator {name}")
        return function

    def _arguments(self, operands: Sequence[torch.Tensor]) -> tuple[list[Any], dict[str, Any]]:
        each = iter(operands)
        args = filled(self.op.args, each, self.place)
        return args, {name: filled(x, each, self.place) for name, x in self.op.options.items()}

    def stock(self) -> Route:
        build = self._backward if "backward" in self.op.shape else self._forward
        keeps = self.op.kept and self.place == "cpu"
        return Route(self.op.shape["name"], partial(self._keeping, build) if keeps else build)

    def _keeping(self, build: Callable[[], Call]) -> Call:
        """A result then goes to memory that has left the caches, not to the last one's place."""
        call, count = build(), self.op.kept
        room = (torch.zeros(self.op.shape["written"], dtype=torch.uint8) for _ in range(count + 1))
        earlier = deque(room, count)

        def keeping() -> Any:
            earlier.append(call())
            return earlier[-1]

        return keeping

    def _forward(self) -> Call:
        function, turns = self.function, itertools.cycle(map(self._arguments, self.copies))
        for _ in self.copies:  # so that none is made while the clock runs
            next(turns)

        def call() -> Any:
            args, options = next(turns)
            return function(*args, **options)

        return call

    def _backward(self) -> Call:
        """Of a function that picks its own kernels, through a forward pass that is kept."""
        # As `data`, or autograd would take the pool's growth for a change of these operands.
        *operands, upstream = (operand.data for operand in self.inputs)
        count = 3 if self.op.name == "attention" else 1
        leaves = [operand.requires_grad_() for operand in operands[:count]]
        args, options = self._arguments([*leaves, *operands[count:], upstream])
        del options["upstream"]
        with torch.enable_grad():
            out = self.function(*args, **options)
        return lambda: (
            out.detach(),
            *torch.autograd.grad(out, leaves, upstream, retain_graph=True),
        )

    def before_block(self, repeats: int) -> None:
        if self.original is not None:
            self.inputs[0].copy_(self.original)

    def _wider(self) -> list[torch.Tensor]:
        """The results in FP64, from the operands as they were. None, if that cannot be had."""
        op, operands = self.op, list(self.inputs)
        if op.name == "attention" or any(word in op.name for word in RANDOM):
            return []
        if op.name == "embedding":
            return [operands[0][operands[1]].double()]
        if op.name == "_grouped_mm":
            return [_grouped(*operands)] if len(operands) == 3 else []
        if (op.memory // op.precision.size) > WIDENED_CHUNKS * self.arrays.chunk:
            return []
        if self.original is not None:
            operands[0] = self.original
        place = self.place if self.place == "cuda" else "cpu"  # others may lack FP64

        def copied(x: torch.Tensor) -> torch.Tensor:
            return x.to(place).to(torch.float64 if x.is_floating_point() else x.dtype, copy=True)

        def widened(value: Any) -> Any:
            if isinstance(value, torch.device):
                return torch.device(place)
            floating = isinstance(value, torch.dtype) and value.is_floating_point
            return torch.float64 if floating else value

        try:
            args, options = self._arguments(list(map(copied, operands)))
            wide = {name: widened(value) for name, value in options.items()}
            return _flat(self.function(*map(widened, args), **wide))
        except (RuntimeError, NotImplementedError):  # it has no FP64, or that does not fit
            return []

    def observe(self, result: Any) -> list[torch.Tensor]:
        outputs = _flat(result)
        if self.op.twin:
            return self.op.views(self.arrays, self.inputs, *outputs)
        self.types = {self.arrays.type_of(x) for x in (*outputs, *self.inputs)}
        # Indices can differ where rounding makes a tie, so they count only if there is no more.
        floats = any(out.is_floating_point() for out in outputs)
        pairs = [
            pair for pair in zip(outputs, self._wider()) if pair[0].is_floating_point() == floats
        ]
        worst = [_worst(got, want, self.arrays.chunk) for got, want in pairs]
        self.reference = [(want, typical) for _, want, typical in worst]
        return [got for got, _, _ in worst]

    def expect(self) -> list[Expected]:
        if self.op.twin:
            return super().expect()
        ranked = (PRECISIONS[name] for name in ("bf16", "fp16"))
        coarsest = next((each for each in ranked if each.storage in self.types), self.op.precision)
        if "float32" in self.types and coarsest.size == 8:
            coarsest = PRECISIONS["fp32"]
        longest = max((product(tensor["sizes"]) for tensor in self.op.tensors), default=1)
        allowed = (
            4 * tolerance(coarsest, longest) + TRANSFORM_ERROR[coarsest.name] * coarsest.roundoff
        )
        reference, self.reference = self.reference, []
        return [
            Expected("every output", want, typical, min(allowed, LOOSEST))
            for want, typical in reference
        ]


def _finite(tensor: torch.Tensor) -> torch.Tensor:
    """In FP64. A mask's lowest value differs by type, and NaN has to match NaN."""
    return tensor.double().clamp(-6e4, 6e4).nan_to_num(7e4)


def _parts(tensor: torch.Tensor, chunk: int) -> Iterator[torch.Tensor]:
    return map(_finite, tensor.reshape(-1).split(chunk))


def _worst(
    got: torch.Tensor, want: torch.Tensor, chunk: int
) -> tuple[torch.Tensor, torch.Tensor, float]:
    """Both values where each chunk errs most, and an output's typical size.

    In chunks, since whole copies in FP64 would take many times the memory of the call itself.
    """
    if got.shape != want.shape:
        raise WrongResult(f"every output: shape {tuple(got.shape)}, not {tuple(want.shape)}")
    squares = sum(float(part.square().sum()) for part in _parts(want, chunk))
    # A few outputs may be sums that cancel, so they count as no smaller than the operands.
    typical = max(math.sqrt(squares / want.numel()), 0.1 if want.numel() < 16 else 1e-6)
    pairs = []
    for ours, exact in zip(_parts(got.to(want.device), chunk), _parts(want, chunk)):
        at = ((ours - exact).abs() / exact.abs().clamp(min=typical)).argmax()
        pairs.append(torch.stack([ours[at], exact[at]]))
    found, expected = torch.stack(pairs, 1)
    return found, expected, typical
