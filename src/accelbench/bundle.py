"""`accelbench bundle`: one file that measures a platform with nothing but its vendor's Python."""

import json
import zipfile
from pathlib import Path

from . import paths
from .config import Config
from .errors import Fatal
from .fields import chosen
from .inputs import collect_layers, collect_matrices
from .plan import Planner
from .worker.journal import Record
from .worker.ops.spmm import pattern_file

MAIN = """\
import os, runpy, sys, tempfile, zipfile

with tempfile.TemporaryDirectory(prefix="accelbench-") as folder:
    with zipfile.ZipFile(os.path.dirname(__file__)) as bundle:
        bundle.extractall(folder)
    sys.argv[1:1] = ["offline", folder]
    runpy.run_path(os.path.join(folder, {script!r}), run_name="__main__")
"""


def make_plan(config: Config, name: str) -> Record:
    """With its datasets fetched."""
    try:
        platform = config.catalogue[chosen("platform", name, config.catalogue)]
    except ValueError as error:
        raise Fatal(str(error)) from None
    matrices, layers = collect_matrices(config)["matrices"], collect_layers(config)["layers"]
    return Planner(config, platform, matrices, layers).plan()


def pack(output: Path, script: str, plans: dict[str, Record], texts: dict[str, str]) -> None:
    """A file that Python runs: it unpacks itself, and calls `script offline FOLDER ARGS`."""
    cases = [case for plan in plans.values() for case in plan["cases"]]
    patterns = {case["shape"]["pattern"] for case in cases if case["op"] == "spmm.Spmm"}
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


def write_bundle(config: Config, name: str, output: Path) -> str:
    plan = make_plan(config, name)
    pack(output, "accelbench/worker/start.py", {"plan.json": plan}, {})
    return (
        f"{output}: {len(plan['cases']):,} cases for {plan['platform']}, "
        f"{output.stat().st_size / 1e6:.1f} MB.\n"
        f"On that machine: python {output.name} -o {paths.slug(plan['platform'])}.jsonl "
        "[--minutes N]"
    )
