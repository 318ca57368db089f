"""What this machine has, what would run, and what to fix."""

import os
import shutil
import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

from ..config import detect
from ..config.catalogue import Platform, recognised
from ..config.schema import Config
from ..datasets.matrices.study import study_matrices
from ..host import paths
from ..host.errors import Fatal
from ..host.tex import TEX_HELP, tex_engine
from ..plan.planner import Planner, study_data
from ..worker import ops, stack
from ..worker.ops.spmm import pattern_file
from ..worker.records import journal
from ..worker.records.job import Job
from ..worker.records.privacy import public
from ..worker.records.types import Plan, PlannedCase
from . import apptainer, docker, follow, launcher_for
from .native import Native
from .recipes import Recipe

# Only for a rough duration: the rates of a device that the catalogue gives none for.
CORE_TFLOPS, CORE_GBS = 0.05, 10
DEVICE_TFLOPS, DEVICE_GBS = 10, 500
CALLS, CASE_SECONDS = {"stock": 5, "tuned": 9}, 0.03


def say(text: object) -> None:
    """Prints without folders or secrets, so that the output can go into a bug report."""
    print(public(str(text)), flush=True)


def _docker() -> str:
    try:
        return f"engine {docker.client().version()['Version']}"
    except Fatal:
        return ""


def examine(config: Config, probe: bool = False) -> bool:
    """Prints the report, and returns whether a run could start."""
    found = detect.accelerators()
    engines = {
        "docker": _docker(),
        "apptainer": shutil.which(apptainer.program()),
        "slurm": shutil.which("sbatch"),
        "TeX": tex_engine(),
    }
    files = [pattern_file(paths.RESOURCES, m["pattern"]) for m in study_matrices().values()]
    cores = stack.cores()
    say(f"processor  {stack.processor()}, {cores} cores, {stack.memory() / 1e9:.0f} GB")
    say(f"devices    {', '.join(device.model for device in found) or 'no accelerator found'}")
    for name, where in engines.items():
        say(f"{name:11}{where or 'not found'}")
    cached = f"{sum(map(Path.exists, files))} of the study's {len(files)} matrices cached"
    say(f"data       {cached}; {len(journal.files(paths.JOURNAL))} journal files")
    say(f"\nScale {config.scale}, run {config.run}:")
    problems = []
    for platform in config.chosen_platforms():
        plan = _known_plan(config, platform)
        minutes = max(1, round(sum(_seconds(case, platform, cores) for case in plan["cases"]) / 60))
        duration = f"{minutes} min" if minutes < 120 else f"{minutes / 60:.0f} h"
        compiling = ", plus compiling each shape" if platform.compile_jobs else ""
        models = " besides the models'" if any(s.summed for s in config.chosen_suites()) else ""
        say(
            f"  {platform.name}: {len(plan['cases']):,} cases{models}, {platform.launcher} "
            f"launcher, roughly {duration} from scratch{compiling}"
        )
        faults = _problems(platform, found, bool(engines.get(platform.launcher)))
        if probe:
            faults += _probe(platform, plan, platform.threads or config.threads or cores)
        problems += [f"{platform.name}: {text}" for text in dict.fromkeys(faults)]
    if not engines["TeX"]:
        say(f"\nEverything but the PDF can be built without TeX. {TEX_HELP}")
    say("\nTo fix:\n  " + "\n  ".join(problems) if problems else "\nNothing to fix.")
    return not problems


def _probe(platform: Platform, plan: Plan, threads: int) -> list[str]:
    paths.LOGS.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=paths.LOGS) as folder,  # a container sees no other folder
        (paths.LOGS / "doctor.log").open("a", encoding="utf-8") as log,
    ):
        file = paths.LOGS / Path(folder).name / "plan.json"
        paths.write_json(file, plan)
        job = Job(str(file), threads=threads)
        try:
            end = follow.probe(platform, job, log, lambda e: say(textwrap.indent(str(e), "    ")))
        except Fatal as error:
            return [str(error)]
    failed = end.total - end.statuses.get("ok", 0) - end.statuses.get("unsupported", 0)
    return [f"{failed} of {end.total} tiny cases failed"] if failed else []


def _known_plan(config: Config, platform: Platform) -> Plan:
    """The plan without the user's matrices and models, which need fetching or tracing."""
    matrices, layers = (defaultdict(list, known) for known in study_data())
    return Planner(config, platform, matrices, layers).plan()


def _seconds(case: PlannedCase, platform: Platform, cores: int) -> float:
    if case.get("refused"):
        return 0
    op, on_cpu = ops.create(case), platform.hardware == "cpu"
    tflops = platform.peaks.get(case["precision"], CORE_TFLOPS * cores if on_cpu else DEVICE_TFLOPS)
    gbs = platform.bandwidth_gbs or (CORE_GBS * cores if on_cpu else DEVICE_GBS)
    call = max(op.flops / tflops / 1e12, op.memory / gbs / 1e9)
    return CASE_SECONDS + (CALLS[case["variant"]] * call if call < case["call_seconds"] else 0)


def _problems(platform: Platform, found: list[detect.Found], has_engine: bool) -> list[str]:
    problems, native = [], Native(platform)
    here = [device.model for device in found if device.backend == platform.hardware]
    if platform.hardware != "cpu" and not platform.slurm.partition:
        if not here:
            advice = "`accelbench bundle` measures one elsewhere"
            problems.append(f"no such device was found on this machine; {advice}")
        elif platform.match and not recognised(here[0], {platform.name: platform}):
            problems.append(f"the device here is {here[0]}")
    if platform.launcher != "native":
        if not has_engine:
            advice = "choose another with --config launcher=NAME"
            problems.append(f"{platform.launcher} is not available; {advice}")
        try:
            if not platform.image:
                Recipe(platform)
        except Fatal as error:
            problems.append(str(error))
    elif not (platform.environment or native.has_framework() or native.installs()):
        advice = f"name another in devices.{platform.name}.python"
        problems.append(f"its Python has no {platform.framework}; {advice}")
    under_slurm = bool(platform.slurm.partition) or "SLURM_JOB_ID" in os.environ
    if obstacle := launcher_for(platform).obstacle(under_slurm):
        problems.append(obstacle)
    return problems
