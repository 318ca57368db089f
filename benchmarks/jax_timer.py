"""The JAX back end's times and duration, beside a plain block_until_ready loop.

They take turns in one process. The loop gets 0.2 s a case, and neither is charged for compiling.
"""

import contextlib
import io
import os
import statistics
import sys
import time

from common import Bench, Record, arguments, geomean

from accelbench.worker import backends, ops, stack
from accelbench.worker.backends.base import Device
from accelbench.worker.backends.jax.routes import JaxRoutes
from accelbench.worker.records import journal
from accelbench.worker.records.job import Job
from accelbench.worker.run.sweep import Sweep
from accelbench.worker.run.variables import environment

LOOP_SECONDS = 0.2
compiling: list[float] = []


def clocked(compile_it=JaxRoutes.compiled):  # noqa: ANN001, ANN201
    def compiled(*args):  # noqa: ANN002, ANN202
        start = time.perf_counter()
        program = compile_it(*args)
        compiling.append(time.perf_counter() - start)
        return program

    return compiled


def ours(bench: Bench, cases: list[Record], job: Job, device: Device) -> dict[str, float]:
    (bench.folder / "journal.jsonl").unlink(missing_ok=True)
    with contextlib.redirect_stdout(io.StringIO()):
        Sweep({**bench.plan, "cases": cases}, job, device).run()
    return {r["key"]: r["time_s"] for _, r in journal.read(bench.folder / "journal.jsonl")}


def loop(bench: Bench, cases: list[Record], job: Job, device: Device) -> dict[str, float]:
    found, arrays = {}, None
    for case in cases:
        op = ops.create(case)
        if arrays is None or arrays.precision != op.precision:
            arrays = device.arrays(op.precision)
        call, times, spent = device.load(op, arrays).stock().build(), [], 0.0
        call().block_until_ready()
        while spent < LOOP_SECONDS:
            start = time.perf_counter()
            call().block_until_ready()
            times.append(time.perf_counter() - start)
            spent += times[-1]
        found[case["key"]] = statistics.median(times)
    return found


if __name__ == "__main__":
    if (variables := environment(stack.cores())) != os.environ:
        os.execve(sys.executable, sys.orig_argv, variables)
    args = arguments(__doc__, 50, ["fp32"], platform="cpu-jax")
    bench, JaxRoutes.compiled = Bench(args), clocked()
    cases, folder = bench.draw(), str(bench.folder)
    job = Job("", f"{folder}/journal.jsonl", data=folder, cache=folder, threads=stack.cores())
    job.pulse = f"{folder}/pulse"
    device = backends.open_device(bench.plan["backend"], job, {})
    times, walls = {ours: [], loop: []}, {ours: [], loop: []}
    for _ in range(args.rounds):
        for timer in times:
            compiling.clear()
            start = time.perf_counter()
            times[timer].append(timer(bench, cases, job, device))
            walls[timer].append(time.perf_counter() - start - sum(compiling))
    medians = [
        [statistics.median(each[case["key"]] for each in times[timer]) for case in cases]
        for timer in times
    ]
    wall, theirs = (statistics.median(walls[timer]) for timer in times)
    print(f"{len(cases)} cases, of {min(medians[1]):.1e} to {max(medians[1]):.1e} s a call")
    print(f"Our times over the loop's: {geomean(a / b for a, b in zip(*medians)):.3f}")
    print(
        f"The sweep takes {wall:.1f} s and the loop {theirs:.1f} s: {theirs / wall:.2f} times "
        "quicker"
    )
