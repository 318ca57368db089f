"""Prepared cases take turns until each has its time."""

from __future__ import annotations

import itertools
import time
from collections import deque
from typing import Callable

import numpy as np

from ..records.types import Outcome, Plan, PlannedCase
from ..timing import clocks
from ..timing.trial import MAX_VISITS, MIN_VISITS
from .prepare import Prepared

RECENT_CASES = 100  # whose spread stands for the host's
VISITED_EVERY = 8  # one case in so many is visited although it could stay, to show the drift
HOST_QUANTILE = 0.65  # of their spreads: the median of a few visits each would understate it


class Group:
    def __init__(self, plan: Plan, gauge: clocks.Gauge) -> None:
        self.plan, self.gauge = plan, gauge
        self.entries: list[Prepared] = []
        self.deviations: deque[float] = deque(maxlen=RECENT_CASES)
        self.bytes = 0  # that the entries hold
        self.started = 0.0
        self.stays = itertools.count()

    @property
    def age(self) -> float:
        return time.monotonic() - self.started

    @property
    def threads(self) -> int:
        return sum(entry.threads for entry in self.entries)

    def first_visit(self, entry: Prepared) -> None:
        able = entry.trial.could_stay(self.plan["timing"]["budget_seconds"])
        if able and next(self.stays) % VISITED_EVERY:
            entry.trial.stay()
            entry.states += [self.gauge.read()] * len(entry.trial.visits)
        else:
            self.visit(entry)

    def visit(self, entry: Prepared, settled: bool = False) -> None:
        entry.trial.visit(settled)
        entry.states.append(self.gauge.read())
        if len(entry.trial.visits) > MAX_VISITS:  # a small group's early rounds were warm-up
            del entry.trial.visits[0]

    def finished(self, entry: Prepared) -> bool:
        timing = self.plan["timing"]
        return entry.trial.finished(timing["interval"], timing["budget_seconds"])

    def finish(
        self, span: float, failed: Callable[[Prepared, Exception], None]
    ) -> list[tuple[PlannedCase, Outcome]]:
        """Revisit in rounds, until the group is at least `span` seconds old."""
        while self.entries:
            due = [entry for entry in self.entries if not self.finished(entry)]
            if not due and self.age >= span:
                break
            settled = False  # routes that wait for torch's threads go last, and wait once
            for entry in sorted(due or self.entries, key=lambda entry: entry.trial.settle):
                try:
                    self.visit(entry, settled)
                    settled = entry.trial.settle > 0 and not entry.op.starts_processes
                except Exception as error:
                    self.entries.remove(entry)
                    failed(entry, error)
        entries, self.entries, self.bytes = self.entries, [], 0
        self.deviations.extend(
            entry.trial.deviation()
            for entry in entries
            if not entry.trial.stayed or len(entry.trial.visits) >= 2 * MIN_VISITS
        )
        drift = float(np.quantile(self.deviations or [0.0], HOST_QUANTILE))
        return [(entry.case, self._outcome(entry, drift)) for entry in entries]

    def _outcome(self, entry: Prepared, drift: float) -> Outcome:
        trial, op = entry.trial, entry.op
        found: Outcome = {"status": "ok", "flops": op.flops, "bytes": op.bytes, **entry.facts}
        found["time_s"], found["time_low_s"], found["time_high_s"] = trial.summary(drift)
        found["repeats"], found["samples"], found["sampling_s"] = (
            trial.repeats,
            trial.visits,
            trial.spent,
        )
        if trial.retaken:
            found["retaken"] = trial.retaken
        if trial.launch():
            found["host_s"] = trial.launch()
        flags = set(trial.stopwatch.flags)
        if trial.drifting():
            flags.add("drift")
        peak = self.plan["peaks"].get(op.precision.name)
        if peak and op.bounded_by_peak and op.flops / found["time_s"] > peak * 1e12:
            flags.add("above_peak")
        states = [state for state in entry.states[-len(trial.visits) :] if state]
        if states:
            found["clock_mhz"] = [state.clock_mhz for state in states]
            if clocks.throttled(states, trial.medians()):
                flags.add("throttled")
        if flags:
            found["flags"] = sorted(flags)
        return found
