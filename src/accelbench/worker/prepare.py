"""Takes one case to the point of sampling: operands, the choice of route, and the check."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace
from typing import Any, Callable, TypeVar

from . import check
from .contention import Guard
from .devices import Device
from .journal import Record
from .operands import Operands
from .ops import Call, Operator, Route
from .outcomes import Busy, TooSlow, classify
from .predict import too_slow
from .timing import LONG_CALL, Trial

T = TypeVar("T")

WORTH_SWITCHING = 0.97  # a route must beat the first one by more than noise to replace it
HOPELESS = 1.5  # a route this much slower than the best gets no second look


@dataclass
class Candidate:
    route: Route
    call: Call
    error: float
    first: float
    prepare_s: float
    best: float = float("inf")


@dataclass
class Prepared:
    """A checked call, ready to be visited."""

    case: Record
    op: Operator
    call: Call
    trial: Trial
    facts: Record
    states: list[Record] = field(default_factory=list)


class Preparer:
    def __init__(
        self,
        device: Device,
        case: Record,
        op: Operator,
        cold: bool,
        beat: Callable[[], None],
        guard: Guard | None = None,
    ) -> None:
        self.device = device
        self.case = case
        self.op = op
        self.cold = cold
        self.beat = beat
        self.guard = guard
        self.expected: list[check.Expected] = []

    def prepare(self, operands: Operands) -> Prepared:
        self.op.load(operands)
        routes = self.device.routes(self.op, self.case["variant"])
        facts: Record = {}
        if len(routes) == 1:
            winner = self._checked(routes[0])
            trial = self._trial(winner, winner.first, first_counts=True)
        else:
            winner, facts["tried"] = self._race(routes)
            # Timed afresh: the race's samples were picked for being low.
            trial = self._trial(winner, winner.best)
        limit = self.case["call_seconds"]
        if trial.first > limit:
            # The first call may have paid for loading a library.
            seconds = trial.first
            if seconds <= limit + 10:
                seconds = self.undisturbed(lambda: trial.stopwatch.block(1))
            if seconds > limit:
                raise TooSlow(too_slow(seconds, limit), observed_s=seconds)
        facts.update(
            route=winner.route.name,
            checked=True,
            error=winner.error,
            prepare_s=winner.prepare_s,
            cache="cold" if self.cold else "warm",
        )
        return Prepared(self.case, self.op, winner.call, trial, facts)

    def undisturbed(self, measure: Callable[[], T]) -> T:
        return self.guard.undisturbed(measure, self.beat) if self.guard else measure()

    def _once(self, call: Call) -> tuple[Any, float]:
        self.beat()
        self.op.before_block(1)
        start = time.perf_counter()
        out = call()
        self.device.synchronize()
        return out, time.perf_counter() - start

    def _checked(self, route: Route) -> Candidate:
        self.beat()
        start = time.perf_counter()
        call = route.build()
        self.device.synchronize()
        prepare_s = time.perf_counter() - start
        out, first = self.undisturbed(lambda: self._once(call))
        observed = self.device.observe(self.op, out)
        del out
        self.expected = self.expected or self.op.expect()
        error = check.verify(observed, self.expected)
        return Candidate(route, call, error, first, prepare_s)

    def _trial(self, candidate: Candidate, first: float, first_counts: bool = False) -> Trial:
        stopwatch = self.device.stopwatch(self.op, candidate.call, self.cold)
        beat = self.beat

        def block(repeats: int) -> float:
            beat()
            return stopwatch.block(repeats)

        first_counts = first_counts and stopwatch.host_clock
        beating = replace(stopwatch, block=block)
        return Trial(beating, first, first_counts, candidate.route.settle, self.undisturbed)

    def _race(self, routes: list[Route]) -> tuple[Candidate, Record]:
        """The quickest route that passes the check, and what became of each."""
        runners: list[Candidate] = []
        tried: Record = {}
        failure: Exception | None = None
        for route in routes:
            try:
                candidate = self._checked(route)
                leader = min((entry.best for entry in runners), default=candidate.first)
                hopeless = candidate.first > max(3 * leader, 10 * LONG_CALL)
                candidate.best = candidate.first if hopeless else self._lap(candidate)
            except Exception as error:
                tried[route.name] = classify(error)[0]
                failure = failure or error.with_traceback(None)
                if isinstance(error, Busy) or not self.device.healthy():
                    raise
                continue
            tried[route.name] = candidate.best
            runners.append(candidate)
            leader = min(entry.best for entry in runners)
            runners = [entry for entry in runners if entry.best < HOPELESS * leader]
        if not runners:
            assert failure is not None
            raise failure
        if len(runners) > 1:
            for candidate in runners:
                candidate.best = tried[candidate.route.name] = min(
                    candidate.best, self._lap(candidate)
                )
        winner = min(runners, key=lambda entry: entry.best)
        return (winner if winner.best < WORTH_SWITCHING * runners[0].best else runners[0]), tried

    def _lap(self, candidate: Candidate) -> float:
        trial = self._trial(candidate, min(candidate.first, candidate.best))
        trial.visit()
        return trial.median()
