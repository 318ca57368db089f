"""The stages of rules/measure.smk. A platform that fails must not stop the others."""

from pathlib import Path

from ...host.errors import Fatal
from ...host.paths import read_json, write_json
from ...launch import follow
from ...plan.planner import Planner
from ...worker.records.job import Job
from .. import fingerprints
from ..project import Ended
from . import Step


def plan(step: Step, slug: str, matrices: Path, layers: Path, traces: Path, output: Path) -> None:
    planner = Planner(step.config, step.platform(slug), *map(read_json, (matrices, layers, traces)))
    write_json(output, planner.plan())


def environment(step: Step, slug: str, revision: str, output: Path) -> None:
    error = ""
    try:
        follow.prepare(step.platform(slug), step.log)
    except Fatal as failure:
        error = str(failure)
    write_json(output, Ended(step.platform(slug).name, revision, None, error))
    fingerprints.rely_on(f"{slug}.environment", revision, [], finished=not error)


def compile_ahead(step: Step, slug: str, shard: int, threads: int, plan: str, output: Path) -> None:
    """What fails here is compiled, or reported, by the sweep."""
    platform = step.platform(slug)
    job = Job(plan, threads=threads, shard=shard, shards=platform.compile_jobs, compile_only=True)
    write_json(output, {"errors": follow.compile_ahead(platform, job, step.log)})


def sweep(
    step: Step,
    slug: str,
    shard: int,
    threads: int,
    revision: str,
    plan: str,
    ready: Path,
    output: Path,
) -> None:
    platform, end = step.platform(slug), None
    job = Job(plan, threads=threads, shard=shard, shards=platform.shards)
    try:
        if error := Ended.read(ready).error:
            raise Fatal(error)
        end = follow.measure(platform, job, step.log)
        error = follow.nothing_succeeded(end, job)
    except Fatal as failure:
        error = str(failure)
    write_json(output, Ended(platform.name, revision, end, error))
    undone = error or not end or end.statuses.keys() & {"postponed", *step.config.retry}
    files = map(Path, end.files if end else [])
    fingerprints.rely_on(f"{slug}.{shard}", revision, files, finished=not undone)
