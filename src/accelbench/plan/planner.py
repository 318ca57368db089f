"""Expands the config's grids into one platform's list of cases."""

import importlib.metadata
import itertools
import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ..config.catalogue import Platform
from ..config.schema import Config
from ..datasets.matrices.study import study_matrices
from ..datasets.models.collect import Traces
from ..datasets.models.networks import NETWORKS
from ..host.errors import Fatal
from ..worker.records.precision import PRECISIONS
from ..worker.records.privacy import digest, part
from ..worker.records.types import Input, Plan, PlannedCase, Problem
from .suites import Context, Point, Suite
from .suites.base import WIDE, Axes, Shape

MAX_CASES = 1_000_000
CALL_SECONDS = 30.0
BRIEF_CALL_SECONDS = 0.1  # keeps smoke and quick short where a precision is only emulated
STUDY_PRECISIONS = ("fp16", "fp32", "fp64")
GOLDEN = (math.sqrt(5) - 1) / 2


def make_case(suite: str, point: Point, precision: str, variant: str) -> PlannedCase:
    problem = Problem(
        op=point.op, shape=point.shape, implementation=point.implementation, precision=precision
    )
    shape = {**point.shape, **(point.private or {})}
    key = digest({**problem, "shape": shape, "suite": suite, "variant": variant}, 16)
    return {"key": key, "case": point.label, "suite": suite, **problem, "variant": variant}


def study_data() -> tuple[dict[str, list[Shape]], dict[str, list[Shape]]]:
    """The study grid's matrices and layers as a plan takes them, with nothing fetched."""
    matrices = {name: [matrix] for name, matrix in study_matrices().items()}
    return matrices, {name: build() for name, build in NETWORKS.items()}


def device_axes(suite: Suite, scale: str, platform: Platform) -> Axes:
    """The scale's grid within the device's limits: a largest value, or a list of names."""

    def within(value: Any, limit: Any) -> bool:
        if isinstance(limit, list):
            return value in limit
        return limit is None or (max(value) if isinstance(value, tuple) else value) <= limit

    limits = platform.grid.get(suite.name, {})
    return {
        axis: [value for value in values if within(value, limits.get(axis))]
        for axis, values in suite.axes(scale, platform.hardware).items()
    }


def grid(suite: Suite, axes: Axes, context: Context) -> Iterator[tuple[Point, dict[str, Any]]]:
    """Each point, small ones first, with the axis values that it came from."""
    ordered = [_ascending(values) for values in axes.values()]
    for values in itertools.product(*ordered):
        chosen = dict(zip(axes, values))
        for point in suite.points(context, **chosen):
            yield point, chosen


def _ascending(values: list[Any]) -> list[Any]:
    if values and isinstance(values[0], tuple):
        return sorted(values, key=math.prod)
    return sorted(values) if values and isinstance(values[0], int) else values


def model_precisions(config: Config, platform: Platform) -> list[str]:
    """Those asked for, else the one that a model would usually run in there."""
    usual = ("fp32",) if platform.hardware == "cpu" else ("bf16", "fp16", "fp32")
    if asked := [name for name in config.precisions or () if name in WIDE]:
        return asked
    return [name for name in (*usual, *WIDE) if name in platform.precisions][:1]


class Planner:
    def __init__(
        self,
        config: Config,
        platform: Platform,
        matrices: Mapping[str, list[Shape]],
        layers: Mapping[str, list[Shape]],
        traces: Traces | None = None,
    ) -> None:
        self.config = config
        self.platform = platform
        wanted, steps = model_precisions(config, platform), {}
        if traces:
            for point, found in traces["steps"].items():
                steps[point] = [step for step in found if step["precision"] in wanted]
            traces = {**traces, "steps": steps}
        distinct = {digest(step): step for found in steps.values() for step in found}
        self.steps = list(distinct.values())
        where = platform.name, platform.hardware, config.scale
        self.context = Context(*where, matrices, layers, traces)
        self.inputs: dict[str, Input] = {}
        as_in_study = config.scale == "paper"
        usual = [name for name in platform.precisions if name in WIDE] or platform.precisions
        if as_in_study:
            usual = [name for name in usual if name in STUDY_PRECISIONS] or usual
        self.precisions = config.precisions or usual
        self.variants = config.variants or (["stock"] if as_in_study else platform.variants)

    def plan(self) -> Plan:
        config, platform = self.config, self.platform
        cases: dict[str, PlannedCase] = {}
        for suite in config.chosen_suites():
            for case in self._cases(suite):
                cases.setdefault(case["key"], case)
                if len(cases) > MAX_CASES:
                    raise _too_many(suite)
        return {
            "version": importlib.metadata.version("accelbench"),
            "platform": platform.name,
            "run": config.run,
            "retry": config.retry,
            "predict": True,
            "backend": platform.backend,
            "match": platform.match,
            "peaks": platform.peaks,
            "options": platform.options,
            "variables": platform.variables,
            "inputs": self.inputs,
            "steps": self.steps,
            "timing": config.timing.model_dump(),
            "memory_gb": config.limits.memory_gb,
            "hang_seconds": config.limits.hang_seconds,
            # One precision at a time, since each has its own pool of operands.
            "cases": sorted(cases.values(), key=lambda case: case["precision"]),
        }

    def _cases(self, suite: Suite) -> Iterator[PlannedCase]:
        scale = self.config.scale
        own = device_axes(suite, scale, self.platform)
        given = self.config.section(suite.name).given()
        axes = {**own, **given}
        # Sizes that the user asked for are all measured.
        climbs = self.platform.hardware != "cpu" and scale in suite.accelerated and not given
        thin = 1 if suite.summed else self.platform.thin or self.config.thin
        variants = ["stock"] if suite.summed else self.variants
        if math.prod(map(len, axes.values())) > MAX_CASES:
            raise _too_many(suite)
        seen, index = set(), -1
        for point, chosen in grid(suite, axes, self.context):
            if point.source:
                self._note_input(point)
            identity = point.label, point.implementation, str(point.private), point.precisions
            if identity in seen:
                continue
            seen.add(identity)
            index += 1
            # Steps of the golden ratio fall evenly, and in step with no axis.
            if index * GOLDEN % 1 >= 1 / thin:
                continue
            brief = scale != "paper" and all(value in own[axis] for axis, value in chosen.items())
            brief = brief and not suite.summed
            for precision in self._precisions(suite, point):
                limit = CALL_SECONDS
                if brief and self.platform.hardware == "cpu" and PRECISIONS[precision].size < 4:
                    limit = BRIEF_CALL_SECONDS
                for variant in variants:
                    if variant == "tuned" and not point.tunable and "stock" in self.variants:
                        continue
                    case = self._case(suite, point, precision, variant)
                    case["call_seconds"] = self.config.limits.call_seconds or limit
                    if suite.metered:
                        case["metered"] = True
                    if point.sensed:
                        case["sensed"] = True
                    if climbs and suite.rungs:
                        case["rung"] = own[suite.rungs].index(chosen[suite.rungs])
                    yield case

    def _note_input(self, point: Point) -> None:
        fresh = Input(name=os.path.basename(point.source), parts=[])
        entry = self.inputs.setdefault(digest(point.source), fresh)
        if entry is fresh and (layers := self.context.layers.get(point.source)):
            counts = Counter(map(part, layers))
            entry["parts"], entry["counts"] = list(counts), list(counts.values())
        if part(point.shape) not in entry["parts"]:
            entry["parts"].append(part(point.shape))

    def _precisions(self, suite: Suite, point: Point) -> list[str]:
        possible = point.precisions or suite.precisions
        if len(suite.precisions) == 1 or suite.summed:
            return list(possible)
        return [name for name in self.precisions if name in possible]

    def _case(self, suite: Suite, point: Point, precision: str, variant: str) -> PlannedCase:
        platform = self.platform
        if variant == "tuned" and suite.tuned_implementation:
            point = point._replace(implementation=suite.tuned_implementation)
        case = make_case(suite.name, point, precision, variant)
        traits = suite.name, point.borrowed_from, point.implementation, point.shape.get("name")
        lacking = [trait for trait in traits if trait in platform.unsupported]
        if suite.computes and precision not in platform.precisions:
            lacking.append(precision)
        if suite.computes and variant not in platform.variants:
            lacking.append(f"{variant} variant")
        if point.private and "command" in point.private:
            case["command"] = point.private["command"]
        if lacking:
            case["refused"] = f"{platform.title} has no {lacking[0]}"
        return case


def _too_many(suite: Suite) -> Fatal:
    limit = f"the limit of {MAX_CASES:,} cases a platform"
    return Fatal(f"with the {suite.name} grid the plan is past {limit}.")
