"""Everything that should be measured on a GPU, most important first. The same command resumes.

It runs from the file that gpu_pack.py makes, and needs only torch and NumPy. Single stages need
Triton, transformers or JAX. FOLDER gets journal.jsonl and jax.jsonl, to import or archive, and
report.json. Sweeps resume case by case. Other work is cut into legs, each saved when it ends and
stopped at the time limit.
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
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import gpu_findings as findings
from one_sweep import in_new_process

from accelbench.worker import stack
from accelbench.worker.records import journal
from accelbench.worker.records.job import Job
from accelbench.worker.records.outcomes import Fatal
from accelbench.worker.records.types import Record
from accelbench.worker.run.supervisor import supervise
from accelbench.worker.run.variables import environment, steering

HERE = Path(__file__).parent
CONFIRMED_CASES = 12
PEER_CASES = 40  # in a leg
SAVED = ("seconds", "legs")


class OutOfTime(Exception):
    pass


class Campaign:
    def __init__(self, folder: Path, deadline: float) -> None:
        self.folder, self.deadline = folder, deadline
        self.file = folder / "report.json"
        self.report = json.loads(self.file.read_text()) if self.file.exists() else {}
        self.seconds, self.legs = (self.report.setdefault(name, {}) for name in SAVED)
        self.plans = min(HERE.glob("plans/*"))

    def choose_plans(self) -> None:
        """Those of the card that is here. The worker refuses a card that none matches."""
        model = self.leg("device", partial(self.probe, "model", "short"))
        for place in sorted(HERE.glob("plans/*")):
            if re.search(self.plan("short", place)["match"], model, re.IGNORECASE):
                self.plans = place
                break

    def save(self) -> None:
        scratch = self.file.with_suffix(".part")
        scratch.write_text(json.dumps(self.report, indent=1))
        scratch.replace(self.file)

    def time_left(self) -> float | None:
        if self.deadline and time.time() >= self.deadline:
            raise OutOfTime
        return self.deadline - time.time() if self.deadline else None

    def leg(self, name: str, work: Callable[..., Any]) -> Any:
        """What `work(timeout)` gives, now or in an earlier run."""
        if name not in self.legs:
            try:
                self.legs[name] = work(self.time_left())
            except subprocess.TimeoutExpired:
                raise OutOfTime from None
            self.save()
        return self.legs[name]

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

    def probe(self, name: str, stage: str, timeout: float | None) -> Any:
        job = self.job(stage, "checks")
        job.pulse, job.variables = str(HERE / "pulse"), steering()  # so the series is the sweeps'
        Path(job.pulse).touch()
        command = [sys.executable, str(HERE / "gpu_probes.py"), name, job.dumps()]
        output = subprocess.check_output(command, env=environment(job.threads), timeout=timeout)
        return json.loads(output.splitlines()[-1])

    def records(self, stage: str, output: str) -> list[Record]:
        plan, path = self.plan(stage), self.folder / f"{output}.jsonl"
        keys = {case["key"] for case in plan["cases"]}
        found = {
            record["key"]: record
            for header, record in (journal.read(path) if path.exists() else ())
            if header["run"] == plan["run"] and record["key"] in keys
        }
        return list(found.values())

    def sweep(self, stage: str, output: str = "journal") -> list[Record]:
        self.time_left()
        supervise(self.job(stage, output))
        self.time_left()  # it may have stopped short
        return self.records(stage, output)

    def short(self) -> Record:
        records = self.sweep("short", "checks")
        return {**findings.outcomes(records), "largest errors": findings.errors(records)}

    def stock(self) -> Record:
        start = time.time()
        records = self.sweep("stock")
        seconds = self.seconds.get("stock", 0) + time.time() - start
        return {**findings.outcomes(records), **findings.grid(records, seconds)}

    def beyond(self) -> Record:
        return {**self.tuned("beyond"), **findings.beyond(self.records("beyond", "journal"))}

    def tuned(self, stage: str) -> Record:
        records = self.sweep(stage)
        slower = findings.slower([*self.records("stock", "journal"), *records])
        return {**findings.outcomes(records), **slower}

    def explained(self, stage: str) -> Record:
        return findings.outcomes(self.sweep(stage))

    def steps(self) -> Record:
        """Each step's operator sum over the profiler's kernel time for the real step."""
        records = self.sweep("models")
        real = self.leg("kernels", partial(self.probe, "kernels", "steps"))
        found = {}
        for step, times in zip(self.plan("steps")["steps"], real):
            seconds = findings.operator_sum(step, records)
            ratio = seconds / times["kernels_s"]
            found[f"{step['model']} {step['step']}"] = {**times, "sum_s": seconds, "ratio": ratio}
        return {**found, "mean miss": fmean(abs(step["ratio"] - 1) for step in found.values())}

    def rerun(self) -> Record:
        first = self.records("stock", "journal")
        if not first:
            raise Fatal("it needs the stage 'stock'")
        return findings.coverage(self.sweep("rerun", "checks"), first)

    def jax(self) -> Record:
        theirs, ours = self.sweep("products", "checks"), self.sweep("jax_products", "jax")
        ratios = findings.time_ratios(ours, theirs)
        return {**findings.outcomes(self.sweep("jax", "jax")), "its time over torch's": ratios}

    def default(self) -> Record:
        records = self.sweep("default", "checks")
        return {**findings.outcomes(records), "best TFLOP/s": findings.best(records)}

    def faults(self) -> Record:
        """96 should crash, the huge product run out of memory, and the two others succeed."""
        reaction = self.leg("poison", partial(self.probe, "poison", "faults"))
        statuses = {record["case"]: record["status"] for record in self.sweep("faults", "checks")}
        return {"after the error": reaction, **statuses}

    def confirm(self) -> Record:
        """Some predicted out_of_memory cases, tried after all."""
        predicted = sorted(
            record["key"]
            for record in self.records("stock", "journal")
            if record["status"] == "out_of_memory" and record.get("predicted")
        )
        keys = random.Random(0).sample(predicted, min(CONFIRMED_CASES, len(predicted)))
        plan = self.plan("stock")
        cases = [case for case in plan["cases"] if case["key"] in keys]
        unlimited = {**plan, "run": "confirm", "predict": False, "cases": cases}
        (self.plans / "confirm.json").write_text(json.dumps(unlimited))
        return {
            findings.name(record): record["status"] for record in self.sweep("confirm", "checks")
        }

    def timer(self, name: str, timer: str, plan: Record) -> Record:
        """One pass's wall time and each case's time. torch's takes minutes, so it is cut."""
        cases = plan["cases"]
        step = PEER_CASES if timer == "blocked_autorange" else len(cases)

        def part(start: int, timeout: float | None) -> Record:
            found = in_new_process(
                timer, {**plan, "cases": cases[start : start + step]}, HERE, timeout
            )
            times = {key: record.get("time_s", 0) for key, record in found["records"].items()}
            return {"wall": found["wall"], "loading": found["loading"], "times": times}

        parts = [self.leg(f"{name} {at}", partial(part, at)) for at in range(0, len(cases), step)]
        times = {key: seconds for part in parts for key, seconds in part["times"].items()}
        wall = sum(part["wall"] for part in parts)
        return {"wall": wall, "loading": parts[0]["loading"], "times": times}

    def beside(self, peer: str, cache: str) -> Record:
        plan = self.plan("timers")
        plan["timing"]["cache"] = cache
        turns = (("before", "ours"), ("itself", peer), ("after", "ours"))
        ours, theirs, again = (self.timer(f"{peer} {turn}", timer, plan) for turn, timer in turns)
        ratios = [
            seconds / theirs["times"][key]
            for key, seconds in ours["times"].items()
            if seconds > 1e-4
        ] or [math.nan]
        wall, loading = (fmean([ours[name], again[name]]) for name in ("wall", "loading"))
        return {
            "its wall time over ours": theirs["wall"] / wall,
            "with the libraries' loading": (theirs["wall"] + theirs["loading"]) / (wall + loading),
            "our median over its own, above 100 us": median(ratios),
            "share within 5%": sum(abs(ratio - 1) <= 0.05 for ratio in ratios) / len(ratios),
        }

    def stages(self) -> dict[str, Callable[[], Any]]:
        stages: dict[str, Callable[[], Any]] = {
            "short": self.short,
            "stock": self.stock,
            "rerun": self.rerun,
            "beyond": self.beyond,
            "tuned": partial(self.tuned, "tuned"),
            "do_bench": partial(self.beside, "do_bench", "cold"),  # it flushes before every call
            "attention": partial(self.tuned, "attention"),
            "eight_bit": partial(self.explained, "eight_bit"),
            "models": partial(self.explained, "models"),
            "steps": self.steps,
            "jax": self.jax,
            "default": self.default,
            "faults": self.faults,
            "precisions": partial(self.explained, "precisions"),
            "ceilings": lambda: self.leg("ceilings", partial(self.probe, "ceilings", "stock")),
            "confirm": self.confirm,
            "blocked_autorange": partial(self.beside, "blocked_autorange", "warm"),
        }
        if self.plan("short")["backend"] == "cpu":
            del stages["do_bench"]
        return stages

    def run(self, only: list[str] | None) -> None:
        stages = self.stages()
        if not set(only or ()) <= set(stages):
            sys.exit(f"--only takes some of these stages: {', '.join(stages)}")
        for name in only or stages:
            if name in self.report:
                continue
            start = time.time()
            try:
                self.choose_plans()
                self.report[name] = stages[name]()
            except OutOfTime:
                print(f"The time limit came at the stage '{name}'. The same command resumes.")
                break
            except (subprocess.CalledProcessError, Fatal, SystemExit) as error:
                print(f"The stage '{name}' failed, and is tried again next time: {error}")
            finally:
                self.seconds[name] = round(self.seconds.get(name, 0) + time.time() - start, 1)
                self.save()
        print(json.dumps({**self.report, "legs": len(self.legs)}, indent=1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--minutes", type=float, help="stop after this long")
    parser.add_argument("--only", nargs="+", metavar="STAGE", help="these stages, in this order")
    args = parser.parse_args(sys.argv[3:])
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(HERE), os.getenv("PYTHONPATH")]))
    args.output.mkdir(parents=True, exist_ok=True)
    deadline = 0 if args.minutes is None else time.time() + 60 * args.minutes
    Campaign(args.output, deadline).run(args.only)
