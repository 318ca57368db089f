"""Records the calls that a model makes, as data that the worker can replay."""

import contextlib
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.flop_counter import flop_registry

from ...host.errors import Fatal
from ...worker.ops.attention import pairs
from ...worker.ops.calls import tensors
from ...worker.records.types import Shape

aten = torch.ops.aten
functional = torch.nn.functional

MAX_CALLS = 1_000_000
COLD_AFTER = 2**25  # bytes of other traffic, which push a tensor out of a usual cache
SMALLEST_COLD = 2**14
LARGEST_SPAN = 2**29
FREE = re.compile(r"_unsafe_view|(new_)?empty.*|lift_fresh.*|_local_scalar_dense|_assert.*")
LOOKUPS = ("embedding", "index", "index_select", "gather")  # which read only what they return
CPU_ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"
CONSTANTS = {torch.dtype: "dtype", torch.layout: "layout", torch.memory_format: "format"}


def _name(constant: Any) -> str:
    return str(constant).removeprefix("torch.")


def describe(value: Any) -> Any:
    if isinstance(value, torch.Tensor) and value.layout == torch.strided:
        sizes, strides = list(map(int, value.shape)), list(map(int, value.stride()))
        return {"sizes": sizes, "strides": strides, "type": _name(value.dtype)}
    if isinstance(value, list | tuple):
        return list(map(describe, value))
    if type(value) in CONSTANTS:
        return {CONSTANTS[type(value)]: _name(value)}
    if isinstance(value, torch.device):
        return {"device": ""}
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}
    is_word = isinstance(value, str) and re.fullmatch(r"\w{0,20}", value)  # and so no file's name
    return (
        value
        if is_word or isinstance(value, int | float | None)
        else {"other": type(value).__name__}
    )


def _tensors(value: Any) -> list[torch.Tensor]:
    found = (leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor))
    return [tensor for tensor in found if tensor.layout == torch.strided]


def _bytes(tensor: torch.Tensor) -> int:
    """A broadcast dimension counts once."""
    sizes = (
        size if stride else min(size, 1) for size, stride in zip(tensor.shape, tensor.stride())
    )
    return int(math.prod(sizes)) * tensor.element_size()


class Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.order: list[str] = []  # each call, as JSON
        self.views = 0
        self.paused = False
        self.traffic = 0  # bytes so far
        self.last_use: dict[int, int] = {}  # the traffic then, by storage
        self.cold: Counter[tuple[str, int]] = Counter()  # by call and tensor
        self.cold_bytes = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self.paused or func.namespace in ("prim", "profiler"):
            return func(*args, **kwargs)
        if func.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
            with self:  # under inference_mode, `linear` and the like arrive whole
                return func.decompose(*args, **kwargs)
        out = func(*args, **kwargs)
        name = func.overloadpacket.__name__
        relabels = func.is_view or torch.Tag.inplace_view in func.tags
        if relabels or FREE.fullmatch(name) or not (_tensors(out) or name.endswith("_")):
            self.views += 1
            self._touch(_tensors(out) if "empty" in name else [])
        elif name.startswith(CPU_ATTENTION):  # from a scripted or exported model
            named = dict(zip((entry.name for entry in func._schema.arguments), args)) | kwargs
            options = {key: named.get(key, usual) for key, usual in ATTENTION.items()}
            operands = [named[key] for key in ("query", "key", "value")]
            self.whole("attention", operands, options, out, named.get("grad_out"))
        else:
            if name == "_convolution":
                func, args = aten.convolution.default, args[:9]
            full = (
                func.__name__ if func.namespace == "aten" else f"{func.namespace}::{func.__name__}"
            )
            self._add({"name": full}, args, kwargs, out, _flops(func, args, kwargs, out))
        return out

    def whole(self, name: str, args: Any, options: Any, out: Any, upstream: Any = None) -> None:
        """A function that each device takes apart in its own way, or its backward pass."""
        flops = 0
        if name == "attention":
            query, key, value = (operand.shape for operand in args)
            seen = math.prod(query[:-2]) * pairs(query[-2], key[-2], options["is_causal"])
            by_key, by_value = (1, 1) if upstream is None else (3, 2)
            flops = 2 * seen * (by_key * key[-1] + by_value * value[-1])
        if upstream is None:
            self._add({"name": name}, args, options, out, flops)
        else:
            self._add(
                {"name": name, "backward": True}, args, options | {"upstream": upstream}, out, flops
            )

    def _touch(self, touched: list[torch.Tensor]) -> None:
        self.last_use.update((x.untyped_storage()._cdata, self.traffic) for x in touched)

    def _add(self, call: Shape, args: Any, options: dict[str, Any], out: Any, flops: int) -> None:
        operands, results = _tensors([args, options]), _tensors(out)
        sizes, written = list(map(_bytes, operands)), sum(map(_bytes, results))
        name = call["name"].split(".")[0]
        if name in LOOKUPS:
            sizes[0] = min(sizes[0], written)
        elif name == "_grouped_mm" and args[1].dim() == 3:  # an expert without tokens is not read
            sizes[1] = sizes[1] * min(len(args[0]), len(args[1])) // len(args[1])
        call |= {
            "args": describe(args),
            "options": {key: describe(x) for key, x in options.items()},
        }
        text = json.dumps(call | {"flops": int(flops), "read": sum(sizes), "written": written})
        for index, (operand, size) in enumerate(zip(operands, sizes)):
            last = self.last_use.get(operand.untyped_storage()._cdata, -COLD_AFTER)
            if size >= SMALLEST_COLD and self.traffic - last >= COLD_AFTER:
                self.cold[text, index] += 1
                self.cold_bytes += size
        self.traffic += sum(sizes) + written
        self._touch([*operands, *results])
        self.order.append(text)
        if len(self.order) > MAX_CALLS:
            raise Fatal(f"one step makes more than the limit of {MAX_CALLS:,} calls.")

    def calls(self) -> list[tuple[Shape, int]]:
        """Each distinct call and its count. A tensor is cold if it was so in most of them."""
        span, found = min(LARGEST_SPAN, 1 << self.cold_bytes.bit_length()), []
        for text, count in Counter(self.order).items():
            call = json.loads(text)
            for index, tensor in enumerate(tensors([call["args"], call["options"]])):
                if 2 * self.cold[text, index] > count:
                    tensor["cold"], call["span"] = True, span
            found.append((call, count))
        return found

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        attend: Any = functional.scaled_dot_product_attention
        drop = functional.dropout

        def attention(query: Any, key: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
            grouped = kwargs.pop("enable_gqa", False)
            options = ATTENTION | dict(zip(ATTENTION, args)) | kwargs

            def compute(*operands: Any) -> Any:  # without dropout, for a fused kernel's layout
                return attend(*operands, **options | {"dropout_p": 0.0}, enable_gqa=grouped)

            return _Whole.apply(self, "attention", compute, options, query, key, value)

        def dropout(
            input: Any, p: float = 0.5, training: bool = True, inplace: bool = False
        ) -> Any:
            if not (training and p):
                return input
            return _Whole.apply(self, "dropout", lambda x: drop(x, p), {"p": p}, input)

        fast = torch.backends.mha.get_fastpath_enabled()
        torch.backends.mha.set_fastpath_enabled(False)  # it would hide a whole layer in one call
        try:
            with (
                mock.patch.multiple(
                    functional, scaled_dot_product_attention=attention, dropout=dropout
                ),
                self,
            ):
                yield
        finally:
            torch.backends.mha.set_fastpath_enabled(fast)


ATTENTION = {"attn_mask": None, "dropout_p": 0.0, "is_causal": False, "scale": None}


class _Whole(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        recorder: Recorder,
        name: str,
        compute: Callable[..., Any],
        options: Any,
        *operands: Any,
    ) -> Any:
        context.call = recorder, name, options
        context.save_for_backward(*operands)
        recorder.paused = True
        try:
            out = compute(*operands)
        finally:
            recorder.paused = False
        recorder.whole(name, operands, options, out)
        return out

    @staticmethod
    def backward(context: Any, upstream: torch.Tensor) -> Any:  # type: ignore[override]
        (recorder, name, options), operands = context.call, context.saved_tensors
        gradients = [torch.empty_like(operand) for operand in operands]
        if (
            name == "attention" and upstream.dim() == 4
        ):  # fused kernels keep a token's heads together
            gradients = [x.new_empty(x.transpose(1, 2).shape).transpose(1, 2) for x in operands]
        recorder.whole(name, operands, options, gradients, upstream)
        return None, None, None, None, *gradients


def _flops(func: Any, args: Any, kwargs: Any, out: Any) -> int:
    if func.overloadpacket is aten._grouped_mm:
        return 2 * args[0].numel() * args[1].shape[-1]
    formula = flop_registry.get(func.overloadpacket)
    return formula(*args, **kwargs, out_val=out) if formula else 0
