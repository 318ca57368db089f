"""How a model takes one step: its inputs, and what is run."""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves, tree_map

from ...host.errors import Fatal

IMAGENET = (1, 3, 224, 224)


class Request(NamedTuple):
    step: str = "forward"
    batch: int = 0  # 0 keeps the example's
    sequence: int = 0
    type: str = ""  # of the weights; empty keeps the model's own


class NotApplicable(Exception):
    """The model has no such step."""


class Ready(NamedTuple):
    run: Callable[[], Any]
    sequence: int  # the requested length, cut to the model's limit; 0 without tokens
    items: int
    unit: str
    cache: Callable[[], list[torch.Tensor]] = list


def _is_shape(value: Any) -> bool:
    return isinstance(value, tuple | list) and all(type(size) is int for size in value)


def elements(example: Any) -> int:
    leaves = tree_leaves(example, _is_shape)
    shapes = (x.shape if isinstance(x, torch.Tensor) else x for x in leaves)
    return sum(torch.Size(shape).numel() for shape in shapes if _is_shape(shape))


def _whole_step(model: Any, step: str, forward: Callable[[], Any]) -> Callable[[], Any]:
    """Sets the model's mode, and for training adds the backward pass to `forward`."""
    with contextlib.suppress(NotImplementedError):  # an exported model keeps its mode
        model.train(step == "train")

    def train() -> None:
        model.zero_grad()
        out = forward()
        loss = getattr(out, "loss", None)
        if loss is None:
            leaves = (x for x in tree_leaves(out) if getattr(x, "requires_grad", False))
            loss = sum(leaf.mean() for leaf in leaves)
        if isinstance(loss, int):
            raise NotApplicable("none of its outputs has a gradient")
        loss.backward()

    return torch.set_grad_enabled(step == "train")(train if step == "train" else forward)


def _own(model: Any, example: Any, request: Request, dtype: torch.dtype, real: bool) -> Ready:
    if request.step == "decode":
        raise NotApplicable("only a language model of transformers decodes")

    def made(value: Any) -> Any:
        if _is_shape(value):
            return torch.rand(request.batch or value[0], *value[1:], dtype=dtype)
        if not isinstance(value, torch.Tensor):
            return value
        kind = dtype if request.type and value.is_floating_point() else value.dtype
        sizes = (request.batch or len(value), *value.shape[1:]) if value.dim() else ()
        last = value.dim() == 4 and not value.is_contiguous()
        layout = torch.channels_last if last else torch.contiguous_format
        new = torch.empty(sizes, dtype=kind, memory_format=layout)
        if real:
            new.copy_(value[torch.arange(len(new)) % len(value)] if value.dim() else value)
        return new

    inputs = tree_map(made, example, is_leaf=_is_shape)
    args, named = ((), inputs) if isinstance(inputs, dict) else (inputs, {})
    args = (args,) if isinstance(args, torch.Tensor) else args
    first = next(x for x in tree_leaves(inputs) if isinstance(x, torch.Tensor))
    run = _whole_step(model, request.step, lambda: model(*args, **named))
    if first.dim() == 2 and not first.is_floating_point():
        return Ready(run, first.shape[1], first.numel(), "tokens")
    return Ready(run, 0, len(first), "images" if first.dim() == 4 else "samples")


def _language(model: Any, request: Request) -> Ready:
    config, batch, step = model.config.get_text_config(), request.batch or 1, request.step
    generates, sequence = model.can_generate(), request.sequence or 128
    if step == "decode" and not generates:
        raise NotApplicable("it generates no text")
    if not getattr(config, "rope_parameters", None) and hasattr(config, "max_position_embeddings"):
        new_tokens = 1 if step == "decode" else 0
        sequence = min(sequence, config.max_position_embeddings - new_tokens)

    def tokens(count: int) -> torch.Tensor:
        return torch.randint(config.vocab_size, (batch, count))

    # With a mask, or without a cache, transformers would look at values and take another path.
    ids = tokens(sequence)
    inputs: dict[str, Any] = {"input_ids": ids}
    if generates:
        inputs["use_cache"] = True
    target = "decoder_input_ids" if model.config.is_encoder_decoder else "input_ids"
    inputs[target] = ids
    if generates and step == "train":
        inputs["labels"] = ids
    run = _whole_step(model, step, lambda: model(**inputs))
    if step != "decode":
        return Ready(run, sequence, ids.numel(), "tokens")
    filled = run()  # fills the cache; the inputs then become those of one more token
    name = next(key for key in ("past_key_values", "cache", "cache_params") if key in filled)
    cache = filled[name]
    inputs |= {target: tokens(1), name: cache}
    if model.config.is_encoder_decoder:
        inputs |= {"input_ids": None, "encoder_outputs": (filled.encoder_last_hidden_state,)}

    def held() -> list[torch.Tensor]:
        parts = [getattr(cache, f"{name}_attention_cache", cache) for name in ("self", "cross")]
        layers = [x for part in dict.fromkeys(parts) for x in getattr(part, "layers", [part])]
        return [x for x in tree_leaves(list(map(vars, layers))) if isinstance(x, torch.Tensor)]

    return Ready(run, sequence, batch, "tokens", held)


def prepare(model: Any, example: Any, request: Request, real: bool) -> Ready:
    """`example` is None where the model should say what it takes."""
    weights = (weight.dtype for weight in model.parameters() if weight.is_floating_point())
    dtype = getattr(torch, request.type) if request.type else next(weights, torch.float32)
    takes = getattr(model, "main_input_name", None)
    if example is None and takes == "input_ids":
        return _language(model, request)
    if example is None and takes == "pixel_values":
        if request.step == "decode":
            raise NotApplicable("it generates no text")
        config = getattr(model.config, "vision_config", model.config)
        size = getattr(config, "image_size", IMAGENET[-1])
        sides = [size, size] if isinstance(size, int) else size
        example = (1, getattr(config, "num_channels", 3), *sides)
    elif example is None and takes:
        raise Fatal(f"it takes {takes}. Name a function that returns the model and such an input.")
    return _own(model, IMAGENET if example is None else example, request, dtype, real)
