"""The sweep over a plan: which case comes next, in which group, and what its failure means."""

from __future__ import annotations

import contextlib
import itertools
import json
import time
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

from .. import ops
from ..backends import open_device
from ..backends.base import Device
from ..ops import Operator
from ..ops.arrays import Arrays
from ..ops.external import External
from ..records import events
from ..records.job import Job
from ..records.models import is_model
from ..records.outcomes import Fatal, Restart, StartEmpty, classify
from ..records.types import Outcome, Plan, PlannedCase
from ..timing import clocks, energy
from ..timing.contention import Guard, Host
from . import external, ladder
from .group import Group
from .ledger import Ledger, make_header
from .predict import PastRoutes, Predictor
from .prepare import Preparer
from .probe import Probe, describe
from .supervisor import STARTUP_SECONDS, Pulse

GROUP_SECONDS = 4.0  # of first visits, so that a case's visits lie about this far apart
GROUP_THREADS = 128  # that its calls keep for themselves
LAST_GROUP_SECONDS = 0.5  # a short last group gets more rounds instead


def run(job: Job) -> None:
    """One process's share of the job."""
    warnings.filterwarnings("ignore", message=".*(beta state|invariant checks).*")
    with contextlib.suppress(OSError):  # when memory runs out, this process should be the one to go
        Path("/proc/self/oom_score_adj").write_text("1000")
    plan: Plan = json.loads(Path(job.plan).read_text())
    device = open_device(plan["backend"], job, plan["options"])
    if job.compile_only:
        compile_ahead(plan, job, device)
    elif job.probe_only:
        probe_alone(plan, job, device)
    else:
        sweep = Sweep(plan, job, device)
        Probe(plan, job, device).run(sweep.untried())
        sweep.run()


def probe_alone(plan: Plan, job: Job, device: Device) -> None:
    probe = Probe(plan, job, device)
    if not probe.found:
        sensor = device.sensor()
        energy_from = sensor.name if sensor.measures_energy() else sensor.silence
        text = f"{describe(make_header(plan, job, device))}\nenergy: {energy_from}"
        events.send(events.Notice(text), job.events)
    _require_model(plan, device)
    probe.run(plan["cases"])
    statuses = Counter(outcome["status"] for outcome in probe.found.values())
    events.send(events.End(len(probe.found), statuses, "", [], 0, []), job.events)


def _require_model(plan: Plan, device: Device) -> None:
    if not is_model(plan["match"], device.model()):
        raise Fatal(
            f"the platform {plan['platform']} was named, but the device here is "
            f"{device.model()}. Name that one, or use `platforms: [auto]`."
        )


def compile_ahead(plan: Plan, job: Job, device: Device) -> None:
    """Fill the cache. A case that fails here fails again when measured, and is recorded then."""
    pulse = Pulse(job.pulse)
    cases = [case for case in plan["cases"][job.shard :: job.shards] if not case.get("refused")]
    keys = [case["key"] for case in cases]
    if job.died_in in keys:
        cases = cases[keys.index(job.died_in) + 1 :]
    elif not job.shard:
        Probe(plan, job, device).compile(plan["cases"])
    for case in cases:
        pulse.beat(case["key"], device.compile_seconds)
        op = ops.create(case)
        try:
            if op.memory <= device.memory():
                device.compile(device.load(op, device.arrays(op.precision)))
        except Exception as error:
            print(f"{case['case']}: {classify(error)['reason']}", flush=True)


class Sweep:
    def __init__(self, plan: Plan, job: Job, device: Device) -> None:
        _require_model(plan, device)
        self.plan, self.job, self.device = plan, job, device
        asked = plan["memory_gb"]
        self.memory_limit = 1e9 * asked if asked else device.usable * device.memory()
        self.ledger = Ledger(
            plan, job, make_header(plan, job, device), self.memory_limit, self._refusal
        )
        self.predictor = Predictor(self.memory_limit, device.footprint)
        self.past = PastRoutes()
        self.pulse = Pulse(job.pulse)
        self.guard: Guard | None = None
        host = Host()
        if device.shares_cores and host.keeps_count and job.threads <= len(host.cpus):
            waiting = "Other programs are using the cores. Waiting for them."
            self.guard = Guard(
                host, job.threads, partial(self.ledger.notify, waiting), device.crowds_cores
            )
            self.ledger.clock = self.guard.working_time
        self.group = Group(plan, clocks.Gauge(device.sensor(), device.clock))
        self.arrays: Arrays | None = None
        self.setting = ("", "")
        self.put_off = False  # whether a case waits for an empty device

    def untried(self) -> list[PlannedCase]:
        """The cases left, unless this series has already worked here."""
        done = self.ledger.done
        if self._out_of_time() or any(record["status"] == "ok" for record in done.values()):
            return []
        return [case for case in self.ledger.cases if case["key"] not in done]

    def run(self) -> None:
        done = self.ledger.done
        for record in done.values():
            self.predictor.learn(record, record, ops.create(record))
        self.ledger.report_progress()
        climbed: list[PlannedCase] = []
        for (*_, height), cases in itertools.groupby(
            sorted(self.ledger.cases, key=self._place), self._place
        ):
            rung, beyond = list(cases), []
            if height and not self._out_of_time():
                self._finish_group()  # its times decide
                beyond = ladder.out_of_reach(rung, climbed, done, self._memory_share)
                self.ledger.leave_out(beyond)
            for case in rung:
                if not (case["key"] in done or case in beyond or self._out_of_time()):
                    self._take(case)
            climbed += [case for case in rung if "rung" in case]
        self._finish_group(LAST_GROUP_SECONDS)
        if self.put_off and not self._out_of_time():
            raise StartEmpty
        self.ledger.report_end()

    def _place(self, case: PlannedCase) -> tuple[str, str, int]:
        """The key that sorts cases for measuring. A case without a rung comes with the lowest."""
        variant = case["variant"] if self.device.separates_variants else ""
        return variant, case["precision"], case.get("rung", 0)

    def _memory_share(self, op: Operator) -> float:
        return self.device.footprint(op) / self.memory_limit

    def _out_of_time(self) -> bool:
        return 0 < self.job.deadline < time.time()

    def _refusal(self, case: PlannedCase) -> str:
        """Why a case cannot even be tried as things are set up."""
        if case.get("metered") and not self.device.sensor().measures_energy():
            return case.get("refused", f"not available: {self.device.sensor().silence}")
        if "command" in case["shape"] and "command" not in case:
            return "a bundle holds no commands; give this one with --external NAME=COMMAND"
        return case.get("refused", "")

    def _metered(self, case: PlannedCase) -> bool:
        able = case.get("sensed") and self.device.sensor().measures_energy()
        return bool(case.get("metered") or able)

    def _foreseen(self, case: PlannedCase, op: Operator) -> Outcome | None:
        if case["key"] == self.job.died_in:
            return self.job.death
        if self._refusal(case):
            return Outcome(status="unsupported", reason=self._refusal(case), refused=True)
        return self.predictor.verdict(case, op) if self.plan["predict"] else None

    def _take(self, case: PlannedCase) -> None:
        op = ops.create(case)
        foreseen = self._foreseen(case, op)
        if foreseen:
            self._write_failure(case, op, foreseen)
            return
        alone = op.alone or self.device.one_at_a_time or self._metered(case)
        self._make_room(case, op, alone)
        if self.job.emptied or not self._attempt(case, op, last=self.device.one_at_a_time):
            self._release()
            self._attempt(case, op, last=True)
            alone = True
        if alone or self.group.age > GROUP_SECONDS or self.group.threads > GROUP_THREADS:
            self._finish_group()
            self.device.after_case()

    def _make_room(self, case: PlannedCase, op: Operator, alone: bool) -> None:
        setting = self._place(case)[:2]
        if setting != self.setting:
            if self.group.entries and self.arrays and self.device.mixes_precisions:
                self.group.bytes += self.arrays.held
                self.arrays = None
            else:
                self._finish_group(LAST_GROUP_SECONDS)
                self.arrays = None
                self.device.release()
                self.device.enter(case["precision"])
            self.setting = setting
        needed = self.device.footprint(op)
        if alone or self.group.bytes + 3 * needed > self.memory_limit / 2:
            self._finish_group()
        if self.arrays and self.arrays.held + needed > self.memory_limit / 2:
            self._release()

    def _release(self) -> None:
        self._finish_group()
        if self.arrays:
            self.arrays.release()
        self.device.release()

    def _attempt(self, case: PlannedCase, op: Operator, last: bool) -> bool:
        """Prepare a case and visit it once. False if it should be tried alone in clean memory."""
        if not self.group.entries:
            self.group.started = time.monotonic()
        try:
            self._start(case, op, frugal=last)
            return True
        except Exception as error:
            outcome = classify(error)
        if outcome["status"] == "out_of_memory" and not last:
            return False
        self._failed(case, op, outcome)
        return True

    def _start(self, case: PlannedCase, op: Operator, frugal: bool) -> None:
        device, metered = self.device, self._metered(case)
        patience = max(self.plan["hang_seconds"], 2 * case["call_seconds"])
        beat = partial(
            self.pulse.beat, case["key"], patience + device.compile_seconds + op.patience
        )
        beat()
        if isinstance(op, External):
            self.ledger.write([(case, external.run(case))])
            return
        policy = self.plan["timing"]["cache"]
        cold = policy == "cold" or (policy == "auto" and op.streams and device.cold_streams)
        cold = cold and not device.one_at_a_time  # a compiled program has no cache to flush
        # Made here, since a device may refuse the precision.
        self.arrays = self.arrays or device.arrays(op.precision)
        guard = None if op.starts_processes else self.guard
        preparer = Preparer(
            device, case, device.load(op, self.arrays), cold, beat, guard, self.past
        )
        if metered:
            device.stay_attached()
            energy.rest(device.sensor())
            device.enter(case["precision"])
        entry = preparer.prepare(frugal)
        entry.states.append(self.group.gauge.read())
        self.group.first_visit(entry)
        if metered:
            while not self.group.finished(entry):  # as a burst, before the load heats the device
                self.group.visit(entry)
            measure = partial(energy.measure, device, entry.call, entry.trial)
            entry.facts.update(preparer.undisturbed(measure))
        self.group.entries.append(entry)
        # A tuned route holds converted operands and its output; a stock one, views of the pool.
        self.group.bytes += op.memory if case["variant"] == "tuned" else op.held
        if device.copies_operands:
            self.group.bytes += op.bytes
        self.predictor.learn(case, Outcome(status="ok", time_s=entry.trial.median()), op)
        self.past.learn(op, entry.facts["route"], entry.trial.median())

    def _finish_group(self, span: float = 0.0) -> None:
        results = self.group.finish(
            span, lambda entry, error: self._failed(entry.case, entry.op, classify(error))
        )
        self.pulse.beat("", STARTUP_SECONDS)
        self.ledger.write(results)

    def _failed(self, case: PlannedCase, op: Operator, outcome: Outcome) -> None:
        device = self.device
        could_fit = device.fragments and device.footprint(op) <= device.memory()
        if outcome["status"] == "out_of_memory" and could_fit and not self.job.emptied:
            self.put_off = True
        else:
            self._write_failure(case, op, outcome)
        if not device.healthy():
            raise Restart

    def _write_failure(self, case: PlannedCase, op: Operator, outcome: Outcome) -> None:
        self.ledger.write([(case, {**outcome, "flops": op.flops, "bytes": op.bytes})])
        self.predictor.learn(case, outcome, op)
        if outcome["status"] == "too_slow" and case["variant"] == "stock":
            self.past.too_slow.append(op.identity)
