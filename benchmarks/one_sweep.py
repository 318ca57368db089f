"""One pass over a plan by one timer, in a process of its own."""

from __future__ import annotations

import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import torch

from accelbench.worker import backends, ops, stack
from accelbench.worker.backends.base import Device
from accelbench.worker.backends.routes import Call
from accelbench.worker.records import journal
from accelbench.worker.records.job import Job
from accelbench.worker.records.precision import PRECISIONS
from accelbench.worker.records.types import Plan
from accelbench.worker.run.probe import Probe
from accelbench.worker.run.sweep import Sweep
from accelbench.worker.run.variables import environment

REFERENCE_SECONDS = 0.3


def peer(timer: str, call: Call, device: Device) -> float:
    """The peer's median, at its defaults."""
    if timer == "do_bench":
        from triton.testing import do_bench

        return do_bench(call, return_mode="median") / 1e3
    measure = torch.utils.benchmark.Timer(
        "call()", globals={"call": call}, num_threads=stack.cores()
    )
    if timer != "reference":
        return getattr(measure, timer)().median
    repeats = max(1, round(0.002 / min(device.host_block(call, 1) for _ in range(2))))
    samples: list[float] = []
    while sum(samples) < REFERENCE_SECONDS:
        samples.append(device.host_block(call, repeats))
    return statistics.median(samples) / repeats


def in_new_process(timer: str, plan: Plan, folder: Path, timeout: float | None = None) -> dict:
    """No timer is charged for start-up. torch's get the worker's threads and allocator."""
    (folder / "plan.json").write_text(json.dumps(plan))
    env = dict(os.environ) if timer == "do_bench" else environment(stack.cores())
    env["PYTHONWARNINGS"] = "ignore"
    command = [sys.executable, __file__, timer, str(folder)]
    output = subprocess.check_output(command, env=env, timeout=timeout)
    return json.loads(output.splitlines()[-1])


def main(timer: str, folder: Path) -> None:
    plan = json.loads((folder / "plan.json").read_text())
    output, pulse = folder / "journal.jsonl", folder / "pulse"
    output.unlink(missing_ok=True)
    pulse.touch()
    job = Job("", str(output), data=str(folder), threads=stack.cores(), pulse=str(pulse))
    device = backends.open_device(plan["backend"], job, {})
    modules = ["torch.utils.benchmark", "triton.testing"]
    if any(case["implementation"] == "pyg" for case in plan["cases"]):
        modules.append("torch_geometric.nn")
    for module in modules:
        with suppress(ImportError):  # start-up, which no timer is charged for
            importlib.import_module(module)
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as job.scratch:  # tiny cases load the device's libraries
        Probe(plan, job, device).run(plan["cases"])
    loading, start = time.perf_counter() - start, time.perf_counter()
    if timer == "ours":
        Sweep(plan, job, device).run()
        wall = time.perf_counter() - start
        records = {record["key"]: record for _, record in journal.read(output)}
    else:
        # The peers are given our operand pool, and neither check nor journal anything.
        records, operands = {}, None
        for case in plan["cases"]:
            if operands is None or operands.precision.name != case["precision"]:
                device.enter(case["precision"])
                operands = device.arrays(PRECISIONS[case["precision"]])
            call = device.load(ops.create(case), operands).stock().build()
            began = time.perf_counter()
            median = peer(timer, call, device)
            records[case["key"]] = {"time_s": median, "sampling_s": time.perf_counter() - began}
        wall = time.perf_counter() - start
    print(json.dumps({"wall": wall, "loading": loading, "records": records}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
