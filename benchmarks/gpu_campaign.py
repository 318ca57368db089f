"""Everything that should be measured on a GPU, most important first. The same command resumes.

It runs from the file that gpu_pack.py makes, and needs only torch and NumPy (and Triton, for
do_bench). FOLDER gets journal.jsonl, to import or archive, and report.json.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))

from one_sweep import in_new_process  # noqa: E402

from accelbench.worker import journal, stack  # noqa: E402
from accelbench.worker.job import Job  # noqa: E402
from accelbench.worker.journal import Record  # noqa: E402
from accelbench.worker.supervisor import environment, supervise  # noqa: E402

CONFIRMED_CASES = 12


class OutOfTime(Exception):
    pass


class Campaign:
    def __init__(self, folder: Path, deadline: float) -> None:
        self.folder, self.deadline = folder, deadline
        self.file = folder / "report.json"
        self.report = json.loads(self.file.read_text()) if self.file.exists() else {"seconds": {}}
        choices = sorted(HERE.glob("plans/*"))
        self.plans = choices[0]
        model = self.report["device"] = self.probe("model", "short")
        matches = (
            place
            for place in choices
            if re.search(self.plan("short", place)["match"], model, re.IGNORECASE)
        )
        self.plans = next(matches, choices[0])  # the worker refuses a card that none matches

    def plan(self, stage: str, place: Path | None = None) -> Record:
        return json.loads(((place or self.plans) / f"{stage}.json").read_text())

    def job(self, stage: str, output: str) -> Job:
        path = str(self.folder / f"{output}.jsonl")
        return Job(
            str(self.plans / f"{stage}.json"),
            path,
            [path],
            data=str(HERE),
            threads=stack.cores(),
            launcher="bundle",
            deadline=self.deadline,
            events=False,
        )

    def probe(self, name: str, stage: str) -> Any:
        job = self.job(stage, "checks")
        job.pulse = str(HERE / "pulse")
        Path(job.pulse).touch()
        command = [sys.executable, str(HERE / "gpu_probes.py"), name, job.dumps()]
        return json.loads(
            subprocess.check_output(command, env=environment(job.threads)).splitlines()[-1]
        )

    def records(self, stage: str, output: str) -> list[Record]:
        plan, path = self.plan(stage), self.folder / f"{output}.jsonl"
        keys = {case["key"] for case in plan["cases"]}
        found = {
            record["key"]: record
            for header, record in (journal.read(path) if path.exists() else ())
            if header["run"] == plan["run"] and record["key"] in keys
        }
        return list(found.values())

    def sweep(self, stage: str, output: str = "journal") -> Record:
        supervise(self.job(stage, output))
        records = self.records(stage, output)
        if len(records) < len(self.plan(stage)["cases"]):
            raise OutOfTime
        suspect = ("crashed", "wrong_result", "too_slow")
        return {
            "statuses": Counter(record["status"] for record in records),
            "to explain": Counter(
                f"{record['suite']} {record['precision']} {record['status']}: {record['reason']}"
                for record in records
                if record["status"] in suspect
            ).most_common(20),
        }

    def short(self) -> Record:
        """TF32 would err a hundred times more than FP32 may."""
        outcome, errors = self.sweep("short", "checks"), {}
        for record in self.records("short", "checks"):
            if record["suite"] in ("gemm", "conv") and "error" in record:
                name = f"{record['suite']} {record['precision']}"
                errors[name] = max(errors.get(name, 0), record["error"])
        return {**outcome, "largest errors": errors}

    def faults(self) -> Record:
        """96 should crash, the huge product run out of memory, and the two others succeed."""
        reaction = self.probe("poison", "faults")
        self.sweep("faults", "checks")
        return {
            "after the error": reaction,
            **{record["case"]: record["status"] for record in self.records("faults", "checks")},
        }

    def confirm(self) -> Record:
        """Some predicted out_of_memory cases, tried after all."""
        predicted = sorted(
            record["key"]
            for record in self.records("stock", "journal")
            if record["status"] == "out_of_memory" and record.get("predicted")
        )
        plan, found = self.plan("stock"), {}
        for key in random.Random(0).sample(predicted, min(CONFIRMED_CASES, len(predicted))):
            # Each in a run of its own, so that none is predicted from another.
            cases = [case for case in plan["cases"] if case["key"] == key]
            alone = {**plan, "run": key, "memory_gb": 1e9, "cases": cases}
            (self.plans / "confirm.json").write_text(json.dumps(alone))
            found[f"{cases[0]['case']} {cases[0]['precision']}"] = self.sweep("confirm", "checks")[
                "statuses"
            ]
        return found

    def timers(self) -> Record:
        """Beside do_bench with cold caches, and beside blocked_autorange with warm ones."""
        cold = self.plan("timers")
        warm = {**cold, "timing": {**cold["timing"], "cache": "warm"}}
        found = {}
        for peer, plan in [("do_bench", cold)] * (cold["backend"] != "cpu") + [
            ("blocked_autorange", warm)
        ]:
            ours, theirs, again = (
                in_new_process(timer, plan, HERE) for timer in ("ours", peer, "ours")
            )
            ratios = [
                record["time_s"] / theirs["records"][key]["time_s"]
                for key, record in ours["records"].items()
                if record.get("time_s", 0) > 1e-4
            ] or [math.nan]
            found[peer] = {
                "its wall time over ours": 2 * theirs["wall"] / (ours["wall"] + again["wall"]),
                "our median over its own, above 100 us": median(ratios),
                "share within 5%": sum(abs(ratio - 1) <= 0.05 for ratio in ratios) / len(ratios),
            }
        return found

    def run(self) -> None:
        stages = {
            "short": self.short,
            "faults": self.faults,
            "stock": lambda: self.sweep("stock"),
            "ceilings": lambda: self.probe("ceilings", "stock"),
            "timers": self.timers,
            "confirm": self.confirm,
            "precisions": lambda: self.sweep("precisions"),
            "beyond": lambda: self.sweep("beyond"),
            "tuned": lambda: self.sweep("tuned"),
        }
        for name, stage in stages.items():
            if name in self.report:
                continue
            start = time.time()
            try:
                if self.deadline and start > self.deadline:
                    raise OutOfTime
                self.report[name] = stage()
            except OutOfTime:
                print(f"The time limit came at the stage '{name}'. The same command resumes.")
                break
            except subprocess.CalledProcessError as error:
                print(f"The stage '{name}' failed, and is tried again next time: {error}")
            finally:
                seconds = self.report["seconds"]
                seconds[name] = round(seconds.get(name, 0) + time.time() - start, 1)
                self.file.write_text(json.dumps(self.report, indent=1))
        print(json.dumps(self.report, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--minutes", type=float, help="start no case or stage after this long")
    args = parser.parse_args(sys.argv[3:])
    args.output.mkdir(parents=True, exist_ok=True)
    Campaign(args.output, 0 if args.minutes is None else time.time() + 60 * args.minutes).run()
