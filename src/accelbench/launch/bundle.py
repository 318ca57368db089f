"""`accelbench bundle`: one file that measures a platform with nothing but its vendor's Python."""

import json
import shlex
import zipfile
from pathlib import Path

from ..config.fields import chosen
from ..config.schema import Config
from ..host import paths
from ..host.errors import Fatal
from ..host.terminal import complain
from ..plan.inputs import collect_layers, collect_matrices, collect_traces
from ..plan.planner import Planner
from ..worker import ops
from ..worker.ops.spmm import Spmm, pattern_file
from ..worker.records.privacy import SECRET, is_plain
from ..worker.records.types import Plan

MAIN = """\
import os, runpy, sys, tempfile, zipfile

with tempfile.TemporaryDirectory(prefix="accelbench-") as folder:
    with zipfile.ZipFile(os.path.dirname(__file__)) as bundle:
        bundle.extractall(folder)
    sys.path.insert(0, folder)
    sys.argv[1:1] = ["offline", folder]
    runpy.run_path(os.path.join(folder, {script!r}), run_name="__main__")
"""


def make_plan(config: Config, name: str) -> Plan:
    """Fetches the datasets, and returns the named platform's plan."""
    try:
        platform = config.catalogue[chosen("platform", name, config.catalogue)]
    except ValueError as error:
        raise Fatal(str(error)) from None
    matrices, layers = collect_matrices(config)[0], collect_layers(config)[0]
    traces, _ = collect_traces(config, [platform])
    for refusal in traces["refused"]:
        complain(f"{refusal} It is left out.")
    return Planner(config, platform, matrices, layers, traces).plan()


def withhold(plan: Plan) -> list[str]:
    """Take commands, folders and secrets out of a plan. Returns what must be given there."""
    needed = []
    for name, value in list(plan["variables"].items()):
        if SECRET.search(name) or not is_plain(value):
            del plan["variables"][name]
            needed.append(f"set the variable {name}")
    for case in plan["cases"]:
        if case.pop("command", None):
            needed.append(f"add --external {shlex.quote(case['case'] + '=COMMAND')}")
    return needed


def pack(output: Path, script: str, plans: dict[str, Plan], texts: dict[str, str]) -> None:
    """A file that Python runs: it unpacks itself, and calls `script offline FOLDER ARGS`."""
    cases = [case for plan in plans.values() for case in plan["cases"]]
    patterns = {op.family for op in map(ops.create, cases) if isinstance(op, Spmm)}
    texts = {**texts, **{name: json.dumps(plan) for name, plan in plans.items()}}
    with (
        paths.replacing(output) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as bundle,
    ):
        for name, text in {"__main__.py": MAIN.format(script=script), **texts}.items():
            bundle.writestr(name, text)
        for file in sorted([paths.PACKAGE / "__init__.py", *paths.WORKER.rglob("*.py")]):
            bundle.write(file, file.relative_to(paths.PACKAGE.parent))
        for pattern in sorted(patterns):
            bundle.write(pattern_file(paths.RESOURCES, pattern), pattern_file(Path(), pattern))
