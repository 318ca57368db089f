"""Records the calls that a model makes, as data that the worker can replay."""

import contextlib
import functools
import json
import math
import re
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch._subclasses.fake_tensor import is_fake
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from ...host.errors import Fatal
from ...worker.ops.attention import pairs
from ...worker.ops.calls import SMALL_BYTES, VIEW, tensors
from ...worker.records.types import Shape

aten = torch.ops.aten
functional = torch.nn.functional

MAX_CALLS = 1_000_000
COLD_AFTER = 2**25  # bytes of other traffic, which push a tensor out of a usual cache
LARGEST_SPAN = 2**29
FREE = re.compile(r"_unsafe_view|(new_)?empty.*|lift_fresh.*|_local_scalar_dense|_assert.*")
LOOKUPS = ("embedding", "index", "index_select", "gather")  # which read only what they return
CPU_ATTENTION = "_scaled_dot_product_flash_attention_for_cpu"
ATTENTION = {"attn_mask": None, "dropout_p": 0.0, "is_causal": False, "scale": None}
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
    if is_word or isinstance(value, int | float | None):
        return value
    return {"other": type(value).__name__}


def _tensors(value: Any) -> list[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return [value] if value.layout == torch.strided else []
    if isinstance(value, dict):
        value = list(value.values())
    return [x for part in value for x in _tensors(part)] if isinstance(value, list | tuple) else []


@functools.cache
def _is_composite(func: Any) -> bool:
    """Whether it is only a name for other calls, with no kernel of its own."""
    has, keys = func.has_kernel_for_dispatch_key, torch._C.DispatchKey
    return has(keys.CompositeImplicitAutograd) and not has(keys.CPU)


@functools.cache
def _is_pure(func: Any) -> bool:
    free = FREE.fullmatch(func.overloadpacket.__name__)
    return not (func.is_view or func._schema.is_mutable or free)


def _bytes(tensor: torch.Tensor) -> int:
    """The memory that a tensor's elements take. A broadcast dimension counts once."""
    dimensions = zip(tensor.shape, tensor.stride())
    sizes = (size if stride else min(size, 1) for size, stride in dimensions)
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
        self.young: deque[tuple[int, str, StorageWeakRef]] = deque()  # results, and when they came
        self.kept: Counter[str] = Counter()  # calls whose result outlived the caches' contents
        self.layouts: dict[str, Any] = {}  # of each distinct call's results

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.namespace in ("prim", "profiler"):
            return func(*args, **kwargs)
        if _is_composite(func):
            with self:  # under inference_mode, `linear` and the like arrive whole
                return func.decompose(*args, **kwargs)
        out = self._run(func, args, kwargs)
        if self.paused:
            return out
        name = func.overloadpacket.__name__
        relabels = func.is_view or torch.Tag.inplace_view in func.tags
        does_work = any(map(torch.numel, _tensors(out))) or name.endswith("_")
        if relabels or FREE.fullmatch(name) or not does_work:
            self.views += 1
            if "empty" in name:
                self._touch(_tensors(out))
        elif name.startswith(CPU_ATTENTION):  # from a scripted or exported model
            named = dict(zip((entry.name for entry in func._schema.arguments), args)) | kwargs
            options = {key: named.get(key, usual) for key, usual in ATTENTION.items()}
            operands = [named[key] for key in ("query", "key", "value")]
            self.whole("attention", operands, options, out, named.get("grad_out"))
        else:
            if name == "_convolution":
                func, args = aten.convolution.default, args[:9]
            full = func.__name__
            if func.namespace != "aten":
                full = f"{func.namespace}::{full}"
            self._add({"name": full}, args, kwargs, out, _flops(func, args, kwargs, out))
        return out

    def _run(self, func: Any, args: Any, kwargs: Any) -> Any:
        """Makes the call. On the slow meta device, a repeated call reuses its result's layout."""
        if func is aten._grouped_mm.default and (args[0].is_meta or is_fake(args[0])):
            a, b, ends = args[:3]  # torch's own rule for its shape takes only BF16
            groups = [len(ends)] if a.dim() == b.dim() else []
            return a.new_empty(*groups, a.shape[-2], b.shape[-1])
        operands = _tensors([args, kwargs])
        if not (_is_pure(func) and operands and all(x.is_meta for x in operands)):
            return func(*args, **kwargs)
        key = repr((func, describe(args), {name: describe(x) for name, x in kwargs.items()}))
        if key in self.layouts:
            sizes, strides, dtype = self.layouts[key]
            return torch.empty_strided(sizes, strides, dtype=dtype, device="meta")
        out = func(*args, **kwargs)
        if isinstance(out, torch.Tensor) and out.is_meta:
            self.layouts[key] = out.shape, out.stride(), out.dtype
        return out

    def whole(self, name: str, args: Any, options: Any, out: Any, upstream: Any = None) -> None:
        """Records attention or dropout as one call. With `upstream`, it is the backward pass."""
        flops = 0
        if name == "attention":
            query, key, value = (operand.shape for operand in args)
            seen = math.prod(query[:-2]) * pairs(query[-2], key[-2], options["is_causal"])
            by_key, by_value = (1, 1) if upstream is None else (3, 2)
            flops = 2 * seen * (by_key * key[-1] + by_value * value[-1])
        call: Shape = {"name": name}
        if upstream is not None:
            call["backward"], options = True, options | {"upstream": upstream}
        self._add(call, args, options, out, flops)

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
        call["args"] = describe(args)
        call["options"] = {key: describe(x) for key, x in options.items()}
        text = json.dumps(call | {"flops": int(flops), "read": sum(sizes), "written": written})
        for index, (operand, size) in enumerate(zip(operands, sizes)):
            last = self.last_use.get(operand.untyped_storage()._cdata, -COLD_AFTER)
            if size >= SMALL_BYTES and self.traffic - last >= COLD_AFTER:
                self.cold[text, index] += 1
                self.cold_bytes += size
        self.traffic += sum(sizes) + written
        self._touch([*operands, *results])
        self.order.append(text)
        while self.young and self.traffic - self.young[0][0] >= COLD_AFTER:
            _, earlier, storage = self.young.popleft()
            self.kept[earlier] += not storage.expired()
        if written >= SMALL_BYTES and not name.endswith("_"):
            self.young.append((self.traffic, text, StorageWeakRef(results[0].untyped_storage())))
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
            if 2 * self.kept[text] > count:
                call["kept"] = True
            found.append((call, count))
        return [*found, (VIEW, self.views)] if self.views else found

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        attend: Any = functional.scaled_dot_product_attention
        drop = functional.dropout

        def attention(query: Any, key: Any, value: Any, *args: Any, **kwargs: Any) -> Any:
            grouped = kwargs.pop("enable_gqa", False)
            options = ATTENTION | dict(zip(ATTENTION, args)) | kwargs

            def compute(*operands: Any) -> Any:  # without dropout, for a fused kernel's layout
                if query.is_meta:
                    return _by_token(query, value.shape[-1])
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
        whole: dict[str, Any] = {"scaled_dot_product_attention": attention, "dropout": dropout}
        try:
            with mock.patch.multiple(functional, **whole), self:
                yield
        finally:
            torch.backends.mha.set_fastpath_enabled(fast)


def _by_token(like: torch.Tensor, size: int) -> torch.Tensor:
    """Laid out as the fused kernels' results are, with a token's heads together."""
    if like.dim() != 4:
        return like.new_empty(*like.shape[:-1], size)
    batch, heads, tokens, _ = like.shape
    return like.new_empty(batch, tokens, heads, size).transpose(1, 2)


class _Whole(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *given: Any) -> Any:
        recorder, name, compute, options, *operands = given
        context.call = recorder, name, options
        context.save_for_backward(*operands)
        paused, recorder.paused = recorder.paused, True
        try:
            out = compute(*operands)
        finally:
            recorder.paused = paused
        if not paused:
            recorder.whole(name, operands, options, out)
        return out

    @staticmethod
    def backward(context: Any, upstream: torch.Tensor) -> Any:  # type: ignore[override]
        (recorder, name, options), operands = context.call, context.saved_tensors
        fused = name == "attention"
        gradients = [_by_token(x, x.shape[-1]) if fused else torch.empty_like(x) for x in operands]
        recorder.whole(name, operands, options, gradients, upstream)
        return None, None, None, None, *gradients


def _flops(func: Any, args: Any, kwargs: Any, out: Any) -> int:
    if func.overloadpacket is aten._grouped_mm:
        return 2 * args[0].numel() * args[1].shape[-1]
    formula = flop_registry.get(func.overloadpacket)
    return formula(*args, **kwargs, out_val=out) if formula else 0
