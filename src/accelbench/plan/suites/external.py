"""Other people's benchmark programs, run in a platform's environment."""

import re
import shlex
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ...config.catalogue import regex
from ...config.fields import FILLED, Positive, Strict, Text, chosen
from ...worker.records.privacy import digest
from .base import EVERY_SCALE, Context, Point, Section, Suite

_NUMBER = r"([-+]?[\d.]+(?:[eE][-+]?\d+)?)"
_TOTAL = (rf"- total time for whole calculation: *{_NUMBER} s", "s", False)
_AVERAGE = (rf"Avg workload time = {_NUMBER} ms", "ms", False)
# What Velocity Bench's workloads print: pattern, unit, and whether higher is better.
FORMATS = {
    **dict.fromkeys(
        ("bitcracker", "dl-cifar", "dl-mnist", "hashtable", "seisacomod2d", "sobel_filter", "tsne"),
        _TOTAL,
    ),
    "hashtable-rate": (rf"{_NUMBER} million keys/second", "million keys/s", True),
    "svm": (rf"Total +elapsed time : *{_NUMBER} s", "s", False),
    "easywave": (rf"Compute Time +: *{_NUMBER} s", "s", False),
    "quicksilver": (rf"Figure Of Merit +{_NUMBER}", "million segments/s", True),
    "cudasift": _AVERAGE,
    "voxelizer": _AVERAGE,
}


def _one_group(pattern: str) -> str:
    if re.compile(regex(pattern)).groups != 1:
        raise ValueError("the pattern needs exactly one (group), around the number.")
    return pattern


def _words(command: Any) -> Any:
    """Split as a shell would, but never handed to one."""
    return shlex.split(command) if isinstance(command, str) else command


def _no_shell(words: list[str]) -> list[str]:
    if re.match(r"\w+=", words[0]):
        name = words[0].partition("=")[0]
        advice = f"To set {name}, start it with `env {name}=...`."
        raise ValueError(f"no shell runs the command. {advice}")
    if operators := {"|", "||", "&&", ";", ">", ">>", "<", "2>&1"} & set(words):
        raise ValueError(f"no shell runs the command. For {min(operators)}, use sh -c '...'.")
    return words


class Program(Strict):
    name: Text
    command: Annotated[list[str], FILLED, BeforeValidator(_words), AfterValidator(_no_shell)]
    platform: Text
    pattern: Annotated[str, AfterValidator(_one_group)]
    unit: Text
    higher_is_better: bool
    format: Text | None = None
    timeout_seconds: Positive = 3600

    @model_validator(mode="before")
    @classmethod
    def from_format(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("format"):
            given = str(data["format"]).lower().removeprefix("velocity/")
            name = chosen("format", given, FORMATS)
            known = dict(zip(("pattern", "unit", "higher_is_better"), FORMATS[name]))
            return {"name": name, **known, **data}
        program = _words(data.get("command")) or [""]
        return {"name": program[0].rsplit("/")[-1], **data}


class External(Section):
    programs: list[Program] = Field(default=[])

    @model_validator(mode="before")
    @classmethod
    def from_list(cls, data: Any) -> Any:
        if isinstance(data, dict) and "command" in data:
            data = [data]
        return {"programs": data} if isinstance(data, list) else data

    def given(self) -> dict[str, list[Any]]:
        return super().given() if self.programs else {}


def points(context: Context, programs: Program) -> list[Point]:
    if programs.platform.lower() != context.platform.lower():
        return []
    shape = programs.model_dump(exclude={"platform", "format"})
    private = {"command": programs.command}
    shape["command"] = digest(programs.command)
    point = Point("external.External", shape, programs.name, "external", tunable=False)
    return [point._replace(source=f"{programs.name} on {context.platform}", private=private)]


SUITE = Suite(
    name="external",
    title="External programs",
    order=11,
    section=External,
    scales={scale: {"programs": []} for scale in EVERY_SCALE},
    points=points,
    default_at=(),
    computes=False,
    precisions=("fp32",),
)
