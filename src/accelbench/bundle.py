"""`accelbench bundle`: one file that measures a platform with nothing but its vendor's Python."""

import json
import zipfile
from pathlib import Path

from . import paths
from .config import Config
from .datasets.collect import collect_layers, collect_matrices
from .errors import Fatal
from .fields import chosen
from .plan import Planner
from .worker.ops.spmm import pattern_file

MAIN = """\
import os, runpy, sys, tempfile, zipfile

with tempfile.TemporaryDirectory(prefix="accelbench-") as folder:
    with zipfile.ZipFile(os.path.dirname(__file__)) as bundle:
        bundle.extractall(folder)
    sys.argv[1:1] = ["offline", folder]
    runpy.run_path(os.path.join(folder, "worker", "start.py"), run_name="__main__")
"""


def write_bundle(config: Config, name: str, output: Path) -> str:
    try:
        platform = config.catalogue[chosen("platform", name, config.catalogue)]
    except ValueError as error:
        raise Fatal(str(error)) from None
    matrices, layers = collect_matrices(config)["matrices"], collect_layers(config)["layers"]
    plan = Planner(config, platform, matrices, layers).plan()
    patterns = {case["shape"].get("pattern") for case in plan["cases"] if case["op"] == "spmm.Spmm"}
    with (
        paths.replacing(output) as scratch,
        zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as bundle,
    ):
        bundle.writestr("__main__.py", MAIN)
        bundle.writestr("plan.json", json.dumps(plan))
        for file in sorted(paths.WORKER.rglob("*.py")):
            bundle.write(file, file.relative_to(paths.PACKAGE))
        for pattern in sorted(patterns):
            bundle.write(pattern_file(paths.RESOURCES, pattern), pattern_file(Path(), pattern))
    return (
        f"{output}: {len(plan['cases']):,} cases for {platform.name}, {output.stat().st_size / 1e6:.1f} MB.\n"
        f"On that machine: python {output.name} -o {platform.slug}.jsonl [--minutes N]"
    )
