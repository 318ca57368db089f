"""The objects that plans and journals hold as JSON. docs/formats.md explains their fields."""

from __future__ import annotations

from typing import Any, Dict

try:  # the one that the host can validate against
    from typing_extensions import TypedDict
except ImportError:

    class TypedDict(dict):  # type: ignore[no-redef]
        def __init_subclass__(cls, total: bool = True) -> None:
            pass


Shape = Dict[str, Any]  # its keys are each operator's own


class Problem(TypedDict):
    op: str
    shape: Shape
    implementation: str
    precision: str


class Case(Problem):
    key: str
    case: str  # a label for people
    suite: str
    variant: str


class PlannedCase(Case, total=False):
    call_seconds: float
    refused: str  # why the platform cannot run it
    metered: bool  # its energy is measured too
    sensed: bool  # the same, if there is a sensor
    rung: int  # of a short run's ladder
    command: list[str]  # of an external program; it stays out of journals and bundles


class _Input(TypedDict):
    name: str
    parts: list[str]  # digests of the shapes that came from it


class Input(_Input, total=False):
    """A matrix file, model or program, as it was at the start of a run."""

    counts: list[int]  # how often a network has each part


class Step(TypedDict):
    """One step of a model, as the calls that it makes."""

    model: str
    step: str
    batch: int
    sequence: int  # 0 for a model that takes no tokens
    precision: str
    items: int  # that one step gets through
    unit: str  # what those are
    weights_bytes: int
    cache_bytes: int
    calls: dict[str, int]  # how often, by the digest of each one's shape


class Plan(TypedDict):
    version: str
    platform: str
    run: str
    retry: list[str]
    predict: bool
    backend: str
    match: str
    peaks: dict[str, float]
    options: dict[str, str]
    variables: dict[str, str]
    timing: dict[str, Any]  # the config's section
    memory_gb: float | None
    hang_seconds: float
    inputs: dict[str, Input]
    steps: list[Step]
    cases: list[PlannedCase]


class Header(TypedDict, total=False):
    """Describes the records that follow it. Every header has the first seven."""

    format: int
    platform: str
    run: str
    series: str
    device: str
    threads: int | None
    software: dict[str, str]
    timing: dict[str, Any]
    host: str
    os: str
    memory_bytes: int
    allocator: str
    launcher: str
    image: str
    accelbench: str
    session: str
    started_at: str
    machine: str  # a digest of the host and card, or of a cluster's partition
    unit: str  # of the host and card alone
    inputs: dict[str, Input]
    steps: list[Step]
    units: int  # how many of those a series pools; counted when it is read
    # Of an import.
    label: str
    timings: bool  # from a CSV file


class Outcome(TypedDict, total=False):
    status: str
    measured_at: str
    flops: int
    bytes: int
    # Of a failure.
    reason: str
    predicted: bool
    refused: bool  # by the config or the environment, so nothing was tried
    observed_s: float
    limits: list[float]
    # Of a timing.
    route: str
    tried: dict[str, float | str]
    checked: bool
    error: float
    prepare_s: float
    cache: str
    time_s: float
    time_low_s: float
    time_high_s: float
    host_s: float  # to queue one call, on a device that runs it by itself
    repeats: int
    samples: list[list[float]]
    sampling_s: float
    retaken: int
    clock_mhz: list[float]
    flags: list[str]
    # Of an energy window.
    watts: float
    idle_watts: float | None
    joules: float
    busy: float
    sustained_s: float
    sensor: str
    # Of an external program.
    value: float
    unit: str
    higher_is_better: bool
    program: str  # a digest of the command and the files that it names
    # Of a matrix file in format 1, whose headers have no inputs.
    input: str


class Record(Case, Outcome):
    """A line of the journal."""
