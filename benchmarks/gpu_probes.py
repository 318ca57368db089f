"""The parts of the GPU campaign that drive the device directly, each in a process of its own."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

import torch

from accelbench.worker import backends, ops, stack
from accelbench.worker.backends.base import Device
from accelbench.worker.backends.routes import Route, Routes
from accelbench.worker.records.job import Job
from accelbench.worker.records.outcomes import Restart
from accelbench.worker.records.precision import PRECISIONS
from accelbench.worker.records.types import Record
from accelbench.worker.run.prepare import Preparer
from accelbench.worker.run.sweep import Sweep

POISONED_SIZE = 96
PROFILED_STEPS = 5


def poison(plan: Record, job: Job, device: Device) -> str:
    """An index out of range, which on CUDA ends all work in this process."""
    routes = device.routes

    def faulty(loaded: Routes, variant: str) -> list[Route]:
        if loaded.op.shape["n"] != POISONED_SIZE:
            return routes(loaded, variant)
        index = torch.tensor([10**6]).to(device.place)
        return [Route("poison", lambda: lambda: loaded.inputs[0][index])]

    device.routes = faulty
    try:
        Sweep(plan, job, device).run()
    except Restart:
        return "the worker asked for a new process"
    return "the worker went on"


def ceilings(plan: Record, job: Job, device: Device) -> Record:
    """A large BF16 GEMM and a large copy: in a short burst, and at the end of a long run."""
    n, elements, seconds = (256, 2**20, 0.1) if device.place == "cpu" else (8192, 2**29, 10)
    found = {}
    for name, op_name, implementation, precision, shape in (
        ("BF16 GEMM, TFLOP/s", "matmul.Matmul", "dense", "bf16", {"m": n, "n": n, "k": n}),
        ("copy, TB/s", "copy.Copy", "copy", "fp32", {"name": "copy", "n": elements}),
    ):
        case = {
            "op": op_name,
            "shape": shape,
            "implementation": implementation,
            "precision": precision,
            "variant": "stock",
            "call_seconds": 60,
        }
        op = ops.create(case)
        time.sleep(seconds / 5)  # lets the card cool
        device.enter(precision)
        loaded = device.load(op, device.arrays(op.precision))
        entry = Preparer(device, case, loaded, False, lambda: None).prepare()
        for _ in range(3):
            entry.trial.visit()
        device.host_block(entry.call, max(1, round(seconds / entry.trial.median())))
        sustained = device.host_block(entry.call, 100) / 100
        found[name] = {
            "burst": op.work / entry.trial.median() / 1e12,
            "sustained": op.work / sustained / 1e12,
        }
    return found


def kernels(plan: Record, job: Job, device: Device) -> list[Record]:
    return [real_step(step, device) for step in plan["steps"]]


def real_step(step: Record, device: Device) -> Record:
    """A step's seconds, and those of its kernels by torch's profiler. The weights are random."""
    from accelbench.datasets.models.steps import Request, prepare
    from accelbench.datasets.models.trace import Model

    storage = PRECISIONS[step["precision"]].storage
    request = Request(step["step"], step["batch"], step["sequence"] or 0, storage)
    device.release()
    device.enter(step["precision"])
    with torch.device(device.place):
        run = prepare(*Model(step["model"]).built(request, device.place), request, real=True).run
    device.host_block(run, PROFILED_STEPS)
    seconds = device.host_block(run, PROFILED_STEPS) / PROFILED_STEPS
    with torch.profiler.profile() as profile:
        device.host_block(run, PROFILED_STEPS)
    if device.place == "cpu":
        microseconds = profile.key_averages().self_cpu_time_total
    else:
        on_card = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
        microseconds = sum(event.time_range.elapsed_us() for event in on_card)
    return {"step_s": seconds, "kernels_s": microseconds / 1e6 / PROFILED_STEPS}


def model(plan: Record, job: Job, device: Device) -> str:
    return device.model()


if __name__ == "__main__":
    job = Job.parse(sys.argv[2])
    job.threads = stack.cores()
    plan = json.loads(Path(job.plan).read_text())
    probe = {"poison": poison, "ceilings": ceilings, "kernels": kernels, "model": model}[
        sys.argv[1]
    ]
    print(json.dumps(probe(plan, job, backends.open_device(plan["backend"], job, {}))))
