"""The datasets stage: what the configured suites need, as the planner takes it."""

from pathlib import Path

from ..config.catalogue import Platform
from ..config.schema import Config
from ..datasets.models.collect import Traces, collect
from ..host.paths import RESOURCES
from .planner import model_precisions
from .suites import SUITES, energy
from .suites.base import Shape
from .suites.spmm import Spmm

Found = tuple[dict[str, list[Shape]], list[Path]]  # by the config's entry, and the files behind it


def wanted(config: Config, suite: str, axis: str) -> list[str]:
    if SUITES[suite] not in config.chosen_suites():
        return []
    return {**SUITES[suite].scales[config.scale], **config.section(suite).given()}[axis]


def collect_matrices(config: Config) -> Found:
    section = config.section("spmm")
    assert isinstance(section, Spmm)
    names = wanted(config, "spmm", "matrices")
    if "spmm" in wanted(config, "energy", "cases"):
        names = [*names, energy.MATRIX]
    if not names:
        return {}, []
    from ..datasets.matrices.store import Store, is_file_name  # SciPy is slow to load
    from ..worker.ops.spmm import pattern_file

    groups = Store(RESOURCES, section.mirror).collect(names, section.select)
    files = [Path(name).expanduser() for name in names if is_file_name(name)]
    files += [pattern_file(RESOURCES, m["pattern"]) for group in groups.values() for m in group]
    return groups, files


def collect_traces(config: Config, platforms: list[Platform]) -> tuple[Traces, list[Path]]:
    axes = {axis: wanted(config, "models", axis) for axis in SUITES["models"].scales[config.scale]}
    precisions = (name for platform in platforms for name in model_precisions(config, platform))
    return collect(axes, sorted(set(precisions)))


def collect_layers(config: Config) -> Found:
    from ..datasets.models import layers

    return layers.collect(wanted(config, "conv", "models"))
