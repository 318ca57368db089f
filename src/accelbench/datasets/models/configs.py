"""Models from Hugging Face configs. Only transformers' own code runs, and nothing is downloaded."""

import functools
import json
import os
import re
from pathlib import Path
from typing import Any

import yaml

from ...host.errors import Fatal, unknown
from ...host.text import read_text

MAX_BYTES = 2**22
MAX_LAYERS = 2000  # and experts, each of which is a Python object
COUNTS = re.compile(r"layer|depth|expert|block")
WIDTHS = re.compile(r"size|dim|width|channel|position|len|token|_id|theta|window|capacity")
# These could fetch a kernel or weights, or name a class of the repository's.
DROPPED = re.compile(r"_?(attn|experts)_implementation.*|quantization_config|use_kernels|auto_map")


@functools.cache
def built_in() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(Path(__file__).with_name("built_in.yaml").read_text())


def file_of(entry: str) -> Path:
    path = Path(entry).expanduser()
    return path / "config.json" if path.is_dir() else path


def _vetted(values: Any, key: str = "") -> Any:
    if isinstance(values, dict):
        return {name: _vetted(x, name) for name, x in values.items() if not DROPPED.fullmatch(name)}
    if isinstance(values, list):
        return [_vetted(item, key) for item in values]
    counts = isinstance(values, int) and COUNTS.search(key) and not WIDTHS.search(key)
    if counts and values > MAX_LAYERS:
        raise Fatal(f"{key} is {values:,}, which is past the limit of {MAX_LAYERS:,}.")
    if key == "num_labels" and isinstance(values, int) and values > 10**6:
        raise Fatal(f"num_labels is {values:,}, which is past the limit of 1,000,000.")
    return values


def read(entry: str) -> dict[str, Any]:
    if entry in built_in():
        return built_in()[entry]
    if not (path := file_of(entry)).is_file():
        choices = f"FILE.py:FUNCTION, or one of {', '.join(built_in())}"
        raise Fatal(f"there is no file {path}. Name a config.json or its folder, {choices}.")
    try:
        values = json.loads(read_text(path, MAX_BYTES))
    except (json.JSONDecodeError, RecursionError) as error:
        raise Fatal(f"{path} is not JSON: {error}.") from None
    if not isinstance(values, dict) or not isinstance(values.get("model_type"), str):
        raise Fatal(f"{path} has no model_type, so it is no Hugging Face config.")
    return values


def build(values: dict[str, Any]) -> Any:
    """The model, on torch's current device."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    vetted = _vetted(values)
    import transformers
    from transformers.models.auto import configuration_auto, modeling_auto

    transformers.logging.set_verbosity_error()
    kind, known = vetted["model_type"], configuration_auto.CONFIG_MAPPING_NAMES
    named = [getattr(transformers, str(name), None) for name in vetted.get("architectures") or []]
    if "auto_map" in values and (kind not in known or None in named):
        raise Fatal("it needs code from its repository (auto_map), which accelbench never runs.")
    if kind not in known:
        close = unknown("model_type", kind, known)
        raise Fatal(f"transformers {transformers.__version__} has no such model: {close}")
    if None in named:
        raise Fatal(f"transformers {transformers.__version__} has no {vetted['architectures'][0]}.")
    config = configuration_auto.CONFIG_MAPPING[kind].from_dict(vetted)
    usual: Any = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(kind)
    if not (named or (usual and getattr(config, "is_decoder", True))):  # such as BERT
        usual = modeling_auto.MODEL_MAPPING_NAMES[kind]
    architecture: Any = named[0] if named else getattr(transformers, usual)
    base = transformers.PreTrainedModel
    if not (isinstance(architecture, type) and issubclass(architecture, base)):
        raise Fatal(f"{vetted['architectures'][0]} is no model of transformers.")
    return architecture(config)
