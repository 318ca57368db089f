"""Draws cases from the study's grid, and times them in fresh processes."""

import argparse
import math
import random
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from one_sweep import in_new_process

from accelbench.config import schema as configuration
from accelbench.datasets.matrices.store import Store
from accelbench.plan.planner import Planner, study_data
from accelbench.plan.suites import STUDY_SUITES
from accelbench.worker import ops, stack

Record = dict[str, Any]


def arguments(
    description: str | None, cases: int, precisions: list[str], platform: str = "cpu"
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--platform", default=platform)
    parser.add_argument("--precisions", nargs="+", default=precisions)
    parser.add_argument("--cases", type=int, default=cases, help="over all five suites")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seed", type=int, default=random.SystemRandom().randrange(10**6))
    parser.add_argument("--mirror", default="https://sparse.tamu.edu")
    parser.add_argument("--largest", type=float, default=1, help="scales the cap on a case's size")
    args = parser.parse_args()
    print(f"{stack.processor()}, {stack.cores()} threads, {stack.software()}, seed {args.seed}")
    return args


class Bench:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.scratch = tempfile.TemporaryDirectory(prefix="accelbench-benchmark-")
        self.folder = Path(self.scratch.name)
        config = configuration.from_values({"scale": "paper", "precisions": args.precisions})
        self.plan = Planner(config, config.catalogue[args.platform], *study_data()).plan()

    def _affordable(self, case: Record) -> bool:
        """On a CPU most of the grid takes seconds a call, which no timer can shorten."""
        op, scale = ops.create(case), self.args.largest
        flops = 4e9 if case["suite"] == "spmm" else 6e10
        if case["precision"] == "fp16" and self.plan["backend"].startswith("cpu"):
            flops = 2e9  # emulated
        return op.flops <= flops * scale and op.memory <= 1e9 * scale

    def draw(self, wanted: Callable[[Record], bool] = bool) -> list[Record]:
        """The same number for each suite and precision, uniformly among the affordable cases."""
        generator, kept = random.Random(self.args.seed), set()
        strata = defaultdict(list)
        for case in self.plan["cases"]:
            if case["suite"] in STUDY_SUITES and wanted(case) and self._affordable(case):
                strata[case["suite"], case["precision"]].append(case["key"])
        for keys in strata.values():
            kept.update(generator.sample(keys, min(len(keys), self.args.cases // len(strata))))
        cases = [case for case in self.plan["cases"] if case["key"] in kept]
        names = [case["shape"]["name"] for case in cases if case["suite"] == "spmm"]
        Store(self.folder, self.args.mirror).collect(names, None)
        return cases

    def run(self, timer: str, cases: list[Record]) -> Record:
        return in_new_process(timer, {**self.plan, "cases": cases}, self.folder)


def geomean(values: Iterable[float]) -> float:
    return math.exp(statistics.fmean([*map(math.log, values)] or [math.nan]))
