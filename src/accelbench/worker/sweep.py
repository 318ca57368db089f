"""The sweep over a plan. Cases are prepared in groups, revisited in rounds, then journaled."""

from __future__ import annotations

import contextlib
import json
import re
import time
import warnings
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np

from . import devices, energy, ops
from .contention import Guard, Host
from .devices import Device
from .job import Job
from .journal import Record
from .lazy import torch
from .ledger import Ledger, make_header
from .operands import Operands
from .outcomes import CaseFailure, Fatal, Restart, classify
from .predict import Predictor
from .prepare import Prepared, Preparer
from .supervisor import STARTUP_SECONDS, Pulse
from .timing import MAX_VISITS

GROUP_SECONDS = 4.0  # of first visits, so that a case's visits lie about this far apart
LAST_GROUP_SECONDS = 0.5  # a short last group gets more rounds instead
RECENT_CASES = 100  # whose spread stands for the host's
HOST_QUANTILE = 0.65  # of their spreads: the median of a few visits each would understate it
THROTTLED_BELOW = 0.75  # of the device's top clock


def run(job: Job) -> int:
    """One process's share of the job. Returns its exit status."""
    warnings.filterwarnings("ignore", message=".*(beta state|invariant checks).*")
    with contextlib.suppress(OSError):  # when memory runs out, this process should be the one to go
        Path("/proc/self/oom_score_adj").write_text("1000")
    plan = json.loads(Path(job.plan).read_text())
    device = devices.open_device(plan["backend"], job, plan["options"])
    torch.set_grad_enabled(False)
    try:
        if job.compile_only:
            compile_ahead(plan, job, device)
        else:
            Sweep(plan, job, device).run()
    except Restart:
        return Restart.exit_status
    return 0


def compile_ahead(plan: Record, job: Job, device: Device) -> None:
    """Fill the cache. A case that fails here fails again when measured, and is recorded then."""
    pulse = Pulse(job.pulse)
    cases = [case for case in plan["cases"][job.shard :: job.shards] if not case.get("refused")]
    keys = [case["key"] for case in cases]
    if job.death:
        cases = cases[keys.index(job.death["key"]) + 1 :]
    for case in cases:
        pulse.beat(case["key"], device.compile_seconds)
        op = ops.create(case)
        try:
            if op.memory <= device.memory():
                op.load(Operands(device.place, op.precision, Path(job.data)))
                device.compile(op)
        except Exception as error:
            print(f"{case['case']}: {classify(error)[1]}", flush=True)


def _particulars(error: Exception) -> Record:
    return error.facts if isinstance(error, CaseFailure) else {}


class Sweep:
    def __init__(self, plan: Record, job: Job, device: Device) -> None:
        if not re.search(plan["match"], device.model(), re.IGNORECASE):
            raise Fatal(
                f"the platform {plan['platform']} was named, but the device here is "
                f"{device.model()}. Name that one, or use `platforms: [auto]`."
            )
        self.plan, self.job, self.device = plan, job, device
        self.memory_limit = 1e9 * (plan["memory_gb"] or 0) or device.usable * device.memory()
        self.ledger = Ledger(plan, job, make_header(plan, job, device), self.memory_limit)
        self.predictor = Predictor(self.memory_limit, device.footprint)
        self.pulse = Pulse(job.pulse)
        self.guard: Guard | None = None
        host = Host()
        if device.shares_cores and host.keeps_count and job.threads <= len(host.cpus):
            self.guard = Guard(host, job.threads, self.ledger.report_waiting)
        self.operands: Operands | None = None
        self.group: list[Prepared] = []
        self.deviations: deque[float] = deque(maxlen=RECENT_CASES)
        self.group_bytes = 0
        self.group_started = 0.0
        self.setting = ("", "")

    def run(self) -> None:
        for record in self.ledger.done.values():
            self.predictor.learn(record, ops.create(record))
        todo = [case for case in self.ledger.cases if case["key"] not in self.ledger.done]
        if self.device.isolates_variants:
            todo.sort(key=lambda case: case["variant"])
        self.ledger.report_progress()
        for case in todo:
            if self.job.deadline and time.time() > self.job.deadline:
                break
            self._take(case)
        self._finish_group(LAST_GROUP_SECONDS)
        self.ledger.report_end()

    def _take(self, case: Record) -> None:
        op = ops.create(case)
        if case["key"] == self.job.death.get("key"):
            return self._fail(case, op, self.job.death["status"], self.job.death["reason"])
        if case.get("refused"):
            return self._fail(case, op, "unsupported", case["refused"])
        if case["suite"] == "energy" and not self.device.sensor().measures_energy():
            return self._fail(case, op, "unsupported", "not available: no energy sensor answers")
        verdict = self.predictor.verdict(case, op)
        if verdict:
            return self._fail(case, op, *verdict, predicted=True)
        self._make_room(case, op)
        if not self._attempt(case, op):
            self._attempt(case, op, last=True)
        if self.device.one_at_a_time or op.alone:
            self._finish_group()
            self.device.after_case()
        elif time.monotonic() - self.group_started > GROUP_SECONDS:
            self._finish_group()
        return None

    def _make_room(self, case: Record, op: ops.Operator) -> None:
        setting = case["precision"], case["variant"] if self.device.isolates_variants else ""
        if setting != self.setting:
            if self.group and self.operands and self.device.mixes_precisions:
                self.group_bytes += self.operands.held
                self.operands = None
            else:
                self._finish_group(LAST_GROUP_SECONDS)
                self.operands = None
                self.device.release()
                self.device.enter(*setting)
            self.setting = setting
        needed = self.device.footprint(op)
        if op.alone or self.group_bytes + 3 * needed > self.memory_limit / 2:
            self._finish_group()
        if self.operands and self.operands.held + needed > self.memory_limit / 2:
            self._release()

    def _release(self) -> None:
        self._finish_group()
        if self.operands:
            self.operands.release()
        self.device.release()

    def _attempt(self, case: Record, op: ops.Operator, last: bool = False) -> bool:
        """Prepare a case and visit it once. False if it should be tried alone in clean memory."""
        if not self.group:
            self.group_started = time.monotonic()
        try:
            self._start(case, op)
            return True
        except Exception as error:
            status, reason = classify(error)
            more = _particulars(error)
        op.unload()
        if status == "out_of_memory" and not last and not self.device.one_at_a_time:
            self._release()
            return False
        self._fail(case, op, status, reason, **more)
        self._check_device()
        return True

    def _start(self, case: Record, op: ops.Operator) -> None:
        patience = max(self.plan["hang_seconds"], 2 * case["call_seconds"])
        patience += self.device.compile_seconds + op.patience

        def beat() -> None:
            self.pulse.beat(case["key"], patience)

        beat()
        if isinstance(op, ops.External):
            self.ledger.write([(case, {"status": "ok", **op.run()})])
            return
        policy = self.plan["timing"]["cache"]
        cold = policy == "cold" or (policy == "auto" and op.streams and self.device.cold_streams)
        cold = cold and not self.device.one_at_a_time  # a compiled program has no cache to flush
        if self.operands is None:  # here, since a device may refuse the precision
            self.operands = Operands(self.device.place, op.precision, Path(self.job.data))
        guard = None if op.starts_processes else self.guard
        preparer = Preparer(self.device, case, op, cold, beat, guard)
        entry = preparer.prepare(self.operands)
        self._visit(entry)
        if case["suite"] == "energy":
            beat()
            measure = partial(energy.measure, self.device, entry.call, entry.trial.median())
            entry.facts.update(preparer.undisturbed(measure))
        self.group.append(entry)
        # A tuned route holds converted operands and its output; a stock one, views of the pool.
        self.group_bytes += op.memory if case["variant"] == "tuned" else op.held
        self.predictor.learn({**case, "status": "ok", "time_s": entry.trial.median()}, op)

    def _visit(self, entry: Prepared) -> None:
        entry.trial.visit()
        entry.states.append(self.device.sensor().state())

    def _finish_group(self, span: float = 0.0) -> None:
        target, budget = self.plan["timing"]["interval"], self.plan["timing"]["budget_seconds"]
        if self.device.one_at_a_time:
            span = 0.0
        while self.group:
            due = [entry for entry in self.group if not entry.trial.finished(target, budget)]
            if not due:
                if time.monotonic() - self.group_started >= span:
                    break
                due = self.group[:]
            for entry in due:
                self._revisit(entry)
        self.pulse.beat("", STARTUP_SECONDS)
        self.deviations.extend(entry.trial.deviation() for entry in self.group)
        drift = float(np.quantile(self.deviations or [0.0], HOST_QUANTILE))
        self.ledger.write([(entry.case, self._facts(entry, drift)) for entry in self.group])
        for entry in self.group:
            entry.op.unload()
        self.group, self.group_bytes = [], 0

    def _revisit(self, entry: Prepared) -> None:
        try:
            self._visit(entry)
            if len(entry.trial.visits) > MAX_VISITS:  # a small group's early rounds were warm-up
                del entry.trial.visits[0], entry.states[0]
        except Exception as error:
            self.group.remove(entry)
            self._fail(entry.case, entry.op, *classify(error), **_particulars(error))
            self._check_device()

    def _facts(self, entry: Prepared, drift: float) -> Record:
        trial, op = entry.trial, entry.op
        median, low, high = trial.summary(drift)
        flags = set(trial.stopwatch.flags)
        if trial.drifting():
            flags.add("drift")
        peak = self.plan["peaks"].get(entry.case["precision"])
        if peak and op.bounded_by_peak and op.flops / median > peak * 1e12:
            flags.add("above_peak")
        facts = {"status": "ok", "flops": op.flops, "bytes": op.bytes, **entry.facts}
        facts.update(time_s=median, time_low_s=low, time_high_s=high)
        facts.update(repeats=trial.repeats, samples=trial.visits, sampling_s=trial.spent)
        if trial.retaken:
            facts["retaken"] = trial.retaken
        clocks = [state["clock_mhz"] for state in entry.states if "clock_mhz" in state]
        if clocks:
            facts["clock_mhz"] = clocks
        for state in entry.states:
            if state.get("throttled") or state.get("clock_share", 1) < THROTTLED_BELOW:
                flags.add("throttled")
        if flags:
            facts["flags"] = sorted(flags)
        return facts

    def _fail(
        self, case: Record, op: ops.Operator, status: str, reason: str, **more: float
    ) -> None:
        facts = {"status": status, "reason": reason, "flops": op.flops, "bytes": op.bytes, **more}
        self.predictor.learn(self.ledger.write([(case, facts)])[0], op)

    def _check_device(self) -> None:
        """After some errors a device refuses all further work from this process."""
        if not self.device.healthy():
            raise Restart
