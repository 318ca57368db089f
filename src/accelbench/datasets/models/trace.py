"""The one tracer: runs a model on tensors that hold no data, and returns the calls that it made."""

import contextlib
import inspect
import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from ...host.errors import Fatal
from ...worker import stack
from ...worker.records.privacy import public
from . import configs, functions
from .recorder import Recorder
from .steps import IMAGENET, NotApplicable, Ready, Request, elements, prepare

# A model whose flow depends on values has to run for real, if it is small enough.
REAL_SHARE = 0.1  # of the host's memory, for its weights
REAL_ELEMENTS = 2**24  # of its input
# Where the weights are made, and what the step runs on. Fake tensors are slower than the meta
# device, but follow autocast and keep a layout, either of which a user's own code may rely on.
FOR_CONFIGS = (("meta", "meta"), ("meta", "fake"), ("cpu", "real"))
FOR_FUNCTIONS = (("meta", "fake"), ("cpu", "fake"), ("cpu", "real"))


class Trace(NamedTuple):
    recorder: Recorder
    ready: Ready
    weights_bytes: int
    cache_bytes: int


def _size(tensors: Any) -> int:
    return sum(tensor.numel() * tensor.element_size() for tensor in tensors)


def _fake_weights(model: torch.nn.Module) -> None:
    """Replaces the weights on the meta device with fake ones. Tied weights stay tied."""
    made: dict[int, tuple[Any, Any]] = {}
    for module in model.modules():
        for table in (module._parameters, module._buffers):
            for name, old in table.items():
                if old is not None and old.is_meta:
                    new = torch.empty_strided(old.shape, old.stride(), dtype=old.dtype)
                    if isinstance(old, torch.nn.Parameter):
                        new = torch.nn.Parameter(new, old.requires_grad)
                    table[name] = made.setdefault(id(old), (old, new))[1]


def _cause(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return public(f"{type(error).__name__}: {first_line[:300]}")


class Model:
    """An entry of the config. Whatever goes wrong with it is a Fatal that names it."""

    def __init__(self, entry: str) -> None:
        self.entry, self.notes = entry, []
        self.files: list[Path] = []
        self.build: Callable[..., Any]
        self.own = functions.is_function(entry)
        with self._named():
            if self.own:
                self.build, self.files = functions.load(entry)
            else:
                self.files = [] if entry in configs.built_in() else [configs.file_of(entry)]
                values = configs.read(entry)
                self.build = lambda: configs.build(values)
                if "quantization_config" in values:
                    self.notes.append("it is traced without its quantisation")

    @contextlib.contextmanager
    def _named(self) -> Any:
        try:
            yield
        except NotApplicable:
            raise
        except Fatal as error:
            raise Fatal(f"model {self.entry}: {error}") from None
        except (Exception, SystemExit) as error:  # the user's own code
            raise Fatal(f"model {self.entry}: {_cause(error)}") from None  # type: ignore[arg-type]

    def built(self, request: Request, device: str) -> tuple[Any, Any]:
        """The model, and its example input if the function gives one."""
        wanted = inspect.signature(self.build).parameters
        sizes = {"batch": request.batch or 1, "sequence": request.sequence or 128}
        with torch.device(device):
            built = self.build(**{name: size for name, size in sizes.items() if name in wanted})
        model, *rest = built if isinstance(built, tuple) else [built]
        example = rest[0] if len(rest) == 1 else tuple(rest) or None
        if isinstance(model, torch.export.ExportedProgram):
            args, named = model.example_inputs
            model, example = model.module(), (named or args) if example is None else example
        if not isinstance(model, torch.nn.Module):
            raise Fatal(f"it returned a {type(model).__name__}, not a torch module.")
        if request.type:
            dtype = getattr(torch, request.type)
            for weight in model.parameters():  # buffers of transformers stay FP32
                if weight.is_floating_point():
                    weight.data = weight.data.to(dtype)
            for module in model.modules():
                if self.own or isinstance(module, torch.nn.modules.batchnorm._NormBase):
                    module.to(dtype)
        return model, example

    def _run(self, model: Any, example: Any, request: Request, on: str) -> Trace:
        if "batch" in inspect.signature(self.build).parameters and example is not None:
            request = request._replace(batch=0)
        recorder = Recorder()
        place: Any = FakeTensorMode(allow_non_fake_inputs=True) if on == "fake" else None
        with place or torch.device("meta" if on == "meta" else "cpu"), recorder.recording():
            recorder.paused = True
            if on == "fake":
                _fake_weights(model)
            ready = prepare(model, example, request, on == "real")
            cache, recorder.paused = _size(ready.cache()), False
            ready.run()
        return Trace(recorder, ready, _size(model.parameters()), cache)

    def trace(self, request: Request) -> Trace:
        logging.getLogger("torch._subclasses.fake_tensor").disabled = True  # it logs what it raises
        with self._named(), warnings.catch_warnings(action="ignore"):
            weights, example, cause = 0, None, ""
            for device, on in FOR_FUNCTIONS if self.own else FOR_CONFIGS:
                real = on == "real"
                too_large = weights > REAL_SHARE * stack.memory()
                if device == "cpu" and (too_large or (real and elements(example) > REAL_ELEMENTS)):
                    hint = self._hint(example)
                    raise Fatal(f"{cause} It is too large to try on real tensors.{hint}")
                try:
                    model, example = self.built(request, device)
                    weights = _size(model.parameters())
                    return self._run(model, example, request, on)
                except (Fatal, NotApplicable):
                    raise
                except Exception as error:
                    cause = _cause(error).rstrip(".") + "."
                    if not (weights or self.own):
                        break
            raise Fatal(cause + self._hint(example) if weights else cause)

    def _hint(self, example: Any) -> str:
        if example is not None or not self.own:
            return ""
        usual = "×".join(map(str, IMAGENET))
        return f" If its input is not {usual}, return (model, input shape) from the function."
