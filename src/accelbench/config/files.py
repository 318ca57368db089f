"""Reads YAML as text and merges layers of it. The schema decides what each value means."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from ..host.errors import Fatal
from ..host.text import read_text

MAX_BYTES = 2**24
NOTHING = ("", "~", "null", "Null", "NULL", "None")


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Leaves scalars as text, so that 1.10, 010 and `no` arrive as they were typed."""

    def construct_scalar(self, node: yaml.ScalarNode) -> str | None:
        return None if not node.style and node.value in NOTHING else node.value

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[str, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                twice = f"'{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=twice, problem_mark=key.start_mark)
            seen.add(str(key.value))
        mapping = super().construct_mapping(node, deep)
        return {**mapping.pop("<<", {}), **mapping}


def parse_yaml(text: str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        assert error.problem_mark is not None
        line = error.problem_mark.line
        tab = "\t" in "".join(text.splitlines()[line : line + 1])
        hint = " Indent with spaces, not tabs." if tab else ""
        raise Fatal(f"{source}, line {line + 1}: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise Fatal(f"{source} is not YAML text: {error}") from None


def read_yaml(path: Path) -> dict[str, Any]:
    data = parse_yaml(read_text(path, MAX_BYTES), str(path)) or {}
    if not isinstance(data, dict):
        raise Fatal(f"{path} should hold `key: value` lines, with a space after each colon.")
    return data


def merged(base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Mappings merge, anything else replaces, and an empty value leaves the base's."""
    result = dict(base)
    for key, value in layer.items():
        if isinstance(value, dict):
            below = base.get(key)
            result[key] = merged(below if isinstance(below, dict) else {}, value)
        elif not (value is None or (isinstance(value, str) and value in ("null", "~"))):
            result[key] = value
        else:
            result.setdefault(key, None)
    return result


def validated(model: type[BaseModel], data: Any, where: str) -> Any:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = []
        for problem in error.errors()[:10]:
            parts = [str(part) for part in problem["loc"] if isinstance(part, str)]
            text = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "model_type":
                text = "should hold `key: value` entries"
            if problem["type"] not in ("value_error", "missing"):
                text += f" (found {problem['input']!r:.60})."
            lines.append(f"{'.'.join([where, *parts])}: {text}")
        raise Fatal("\n".join(lines)) from None
