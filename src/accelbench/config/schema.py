"""The config's schema. Its defaults stand in config.yaml, and each suite's keys in its module."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, create_model

from ..host import paths
from ..host.errors import Fatal
from ..plan.suites import SUITES, Section, Suite
from ..worker.records.outcomes import STATUSES
from . import catalogue, detect
from .catalogue import Platform
from .fields import (
    DISTINCT,
    FILLED,
    NAMES,
    WORDS,
    Count,
    Launcher,
    Names,
    Positive,
    Precision,
    Strict,
    Text,
    Variant,
    as_list,
    chosen,
    one_of,
)
from .files import merged, parse_yaml, read_yaml, validated

Share = Annotated[float, Field(gt=0, le=1)]
Place = Annotated[Path, AfterValidator(Path.expanduser)]
Precisions = Annotated[list[Precision], FILLED, DISTINCT, WORDS]
Variants = Annotated[list[Variant], FILLED, DISTINCT, WORDS]
SuiteName = Annotated[str, one_of("suite", *SUITES)]
Scale = Annotated[str, one_of("scale", "log", "linear")]


class Timing(Strict):
    interval: Share
    budget_seconds: Positive
    cache: Annotated[str, one_of("cache policy", "auto", "warm", "cold")]


class Limits(Strict):
    call_seconds: Positive | None
    memory_gb: Positive | None
    hang_seconds: Positive


class Claims(Strict):
    tolerance: Positive
    coverage: Share
    erratic: Positive


def _inches(least: float) -> AfterValidator:
    def check(value: float) -> float:
        if not least <= value <= 40:
            raise ValueError(f"a size is in inches, from {least:g} to 40, not {value:g}.")
        return value

    return AfterValidator(check)


class FigureOptions(Strict):
    """None leaves a choice to the figure."""

    platforms: Names | None = None
    precisions: Precisions | None = None
    variants: Variants | None = None
    overlay: bool = False
    width: Annotated[float, _inches(2)] | None = None
    height: Annotated[float, _inches(1)] | None = None
    xscale: Scale = "log"
    yscale: Scale = "log"

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


class Paper(Strict):
    title: Text
    authors: Annotated[list[Text], BeforeValidator(as_list)]
    style: Place | None
    folder: Place | None

    def files(self) -> list[Path]:
        """Those of the author's folder."""
        if not self.folder:
            return []
        names = (file.relative_to(self.folder) for file in self.folder.rglob("*") if file.is_file())
        return sorted(self.folder / name for name in names if "/." not in f"/{name}")

    def problem(self) -> str:
        """Paths are relative to the working folder, so only a run in it can tell."""
        if self.style and not self.style.is_file():
            return f"config.paper.style: there is no file {self.style}."
        if self.folder and not self.folder.is_dir():
            return f"config.paper.folder: there is no folder {self.folder}."
        if self.folder and paths.RESULTS.resolve().is_relative_to(self.folder.resolve()):
            return "config.paper.folder holds results/. Give the paper a folder of its own."
        return ""


class Config(Strict):
    scale: Annotated[str, one_of("scale", "smoke", "quick", "paper")]
    platforms: Annotated[list[Text], NAMES]
    suites: Annotated[list[SuiteName], FILLED, DISTINCT, WORDS] | None
    precisions: Precisions | None
    variants: Variants | None
    run: Text
    retry: Annotated[list[Annotated[str, one_of("status", *STATUSES[1:])]], WORDS]
    thin: Count
    launcher: Launcher | None
    threads: Count | None
    devices: dict[str, dict[str, Any] | None]
    timing: Timing
    limits: Limits
    baseline: Text | None
    archived: bool
    show: Annotated[list[Text], NAMES]
    claims: Claims
    figures: dict[str, Annotated[FigureOptions, BeforeValidator(lambda given: given or {})]]
    paper: Paper

    @functools.cached_property
    def catalogue(self) -> dict[str, Platform]:
        return catalogue.load(self.devices)

    def section(self, suite: str) -> Section:
        return getattr(self, suite)

    def chosen_suites(self) -> list[Suite]:
        if self.suites:
            return [SUITES[name] for name in self.suites]
        usual = [name for name, suite in SUITES.items() if self.scale in suite.default_at]
        return [s for name, s in SUITES.items() if name in usual or self.section(name).given()]

    def chosen_platforms(self) -> list[Platform]:
        """With `auto` resolved, and each platform's launcher settled."""
        found: dict[str, Platform] = {}
        for name in self.platforms:
            if name != "auto":
                found[name] = self._launched(name, self.catalogue[name].launcher)
                continue
            names = detect.platform_names(self.catalogue)
            # The CPU would take days over the paper grid, so there it is not added unasked.
            for detected in names if names and self.scale == "paper" else [*names, "cpu"]:
                platform = self.catalogue[detected]
                # `./reproduce` has installed a torch for the device, unless it needs an SDK.
                launcher = platform.launcher if platform.backend in ("ipu", "rdu") else "native"
                found.setdefault(detected, self._launched(detected, launcher))
        return list(found.values())

    def chosen_platform(self, slug: str) -> Platform:
        return {platform.slug: platform for platform in self.chosen_platforms()}[slug]

    def _launched(self, name: str, default: str) -> Platform:
        """A launcher given for the device comes first, then the config's, then the default."""
        platform = self.catalogue[name]
        given = {key.lower(): entry for key, entry in self.devices.items()}.get(name.lower()) or {}
        if given.get("launcher"):
            return platform
        if given.get("image"):
            default = "apptainer" if given["image"].endswith(".sif") else "docker"
        elif given.get("python") or given.get("environment"):
            default = "native"
        return platform.changed(launcher=self.launcher or default)


_sections: Any = {n: (s.section, Field(default_factory=s.section)) for n, s in SUITES.items()}
_Complete = create_model("Config", __base__=Config, **_sections)


def from_values(values: Mapping[str, Any]) -> Config:
    """The defaults with these values laid over them."""
    defaults = read_yaml(paths.WORKFLOW / "config.yaml")
    config = validated(_Complete, merged(defaults, dict(values)), "config")
    try:
        names = [chosen("platform", name, ["auto", *config.catalogue]) for name in config.platforms]
        for program in config.external.programs:
            chosen("platform", program.platform, config.catalogue)
    except ValueError as error:
        raise Fatal(f"config: {error}") from None
    config.platforms = list(dict.fromkeys(names))
    return config


def overrides(entries: Iterable[str]) -> dict[str, Any]:
    """From KEY=VALUE, where the key may be dotted and the value is YAML."""
    values: dict[str, Any] = {}
    for entry in entries:
        key, equals, text = entry.partition("=")
        if not equals:
            raise Fatal(f"--config takes KEY=VALUE, not '{entry}'.")
        value: Any = text
        if text.lstrip()[:1] in "[{\"'":
            value = parse_yaml(text, f"--config {key}")
        for name in reversed(key.strip().split(".")):
            value = {name: value}
        values = merged(values, value)
    return values


def layered(files: Iterable[Path], values: Mapping[str, Any]) -> dict[str, Any]:
    return functools.reduce(merged, [*map(read_yaml, files), dict(values)], {})


def load(files: Iterable[Path] = (), entries: Iterable[str] = ()) -> Config:
    return from_values(layered(files, overrides(entries)))
