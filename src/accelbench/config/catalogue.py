"""The platforms: each device's facts and how to start its environment."""

import functools
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ..host import paths
from ..host.errors import Fatal, unknown
from ..worker.backends import BACKENDS
from ..worker.records.models import is_model
from .fields import (
    DISTINCT,
    WORDS,
    Count,
    Launcher,
    Natural,
    Positive,
    Precision,
    Strict,
    Text,
    Variant,
    one_of,
)
from .files import merged, read_yaml, validated

STUDY = ("gc200", "sn10", "mi100", "v100", "a100")  # those with results, in the study's order


def regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


class Slurm(Strict):
    partition: Text | None = None
    account: Text | None = None
    gres: Text | None = None
    extra: Text | None = None
    cpus: Count = 8
    memory_gb: Positive = 64
    minutes: Count = 240

    @property
    def memory_mb(self) -> int:
        return round(1000 * self.memory_gb)


class Platform(Strict):
    name: str
    title: Text
    backend: Annotated[str, one_of("back end", *BACKENDS)]
    match: Annotated[str, AfterValidator(regex)] = ""
    precisions: Annotated[list[Precision], DISTINCT, WORDS] = Field(["fp16", "fp32", "fp64"])
    variants: Annotated[list[Variant], DISTINCT, WORDS] = Field(default=["stock", "tuned"])
    peaks: dict[Precision, Positive] = Field(default={})
    bandwidth_gbs: Positive | None = None
    price_per_hour: Positive | None = None
    grid: dict[str, dict[str, list[str] | Count]] = Field(default={})
    unsupported: Annotated[list[Text], WORDS] = Field(default=[])
    thin: Count | None = None
    threads: Count | None = None
    shards: Count = 1
    compile_jobs: Natural = 0
    options: dict[str, Text] = Field(default={})

    launcher: Launcher = "native"
    python: Text | None = None
    environment: Text | None = None
    setup: Text | None = None
    variables: dict[str, Text] = Field(default={})
    image: Text | None = None
    recipe: Text | None = None
    base: Text | None = None
    wheels: Text | None = None
    slurm: Slurm = Slurm()

    @property
    def hardware(self) -> str:
        """The back end without its framework."""
        return self.backend.removesuffix("-jax")

    @property
    def framework(self) -> str:
        return BACKENDS[self.backend].split(".")[1]

    @property
    def slug(self) -> str:
        return paths.slug(self.name)


@functools.cache
def _built_in() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("devices.yaml"))


def load(overrides: dict[str, Any]) -> dict[str, Platform]:
    """The built-in entries with a config's `devices` laid over them."""
    known = _built_in()
    own = {name.lower() if name.lower() in known else name: v for name, v in overrides.items()}
    entries = merged(known, own)

    def resolved(name: str, seen: tuple[str, ...] = ()) -> dict[str, Any]:
        entry = {key: value for key, value in (entries[name] or {}).items() if value is not None}
        like = str(entry.pop("like", "")).lower()
        if not like and "backend" not in entry:
            hint = unknown("platform", name, known)
            raise Fatal(f"devices: {hint} A new device needs `like` or `backend`.")
        if like and (like not in entries or like in seen):
            raise Fatal(f"devices.{name}.like: {unknown('platform', like, known)}")
        inherited = resolved(like, (*seen, name)) if like else {}
        return {**inherited, "title": name, **entry, "name": name}

    return {name: validated(Platform, resolved(name), f"devices.{name}") for name in entries}


def refined(name: str, model: str, platforms: dict[str, Platform]) -> Platform | None:
    """A platform's entry. `tpu` takes the title and ceilings of the generation that it met."""
    entry = platforms.get(name)
    if entry and entry.backend == "tpu" and (generation := recognised(model, platforms, "tpu")):
        found = platforms[generation]
        known = {key: getattr(found, key) for key in ("title", "peaks", "bandwidth_gbs")}
        return entry if entry.match else entry.changed(**known)
    return entry


def recognised(
    model: str, platforms: dict[str, Platform], backend: str | None = None
) -> str | None:
    """The platform that a device's name stands for. Users' entries come first."""
    for platform in reversed(platforms.values()):
        suits = backend in (None, platform.backend) and platform.match
        if suits and is_model(platform.match, model):
            return platform.name
    return None
