"""Takes one case to the point of sampling: the choice of route, and the check."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any, Callable, TypeVar

from ..backends.base import Device
from ..backends.routes import Call, Route, Routes
from ..ops import Operator, check
from ..records.outcomes import Busy, TooSlow, classify
from ..records.types import Outcome, PlannedCase
from ..timing.contention import Guard
from ..timing.sensors import State
from ..timing.trial import Trial
from .predict import PastRoutes, too_slow

T = TypeVar("T")

WORTH_SWITCHING = 0.97  # a route must beat the first one by more than noise to replace it
CLOSE = 1.25  # a route further behind the best gets no second look
CLEAR_LEAD = 1.5  # the last route needs no lap if its checked call is this far ahead


@dataclass
class Candidate:
    route: Route
    call: Call
    error: float | None  # none if there is no reference
    first: float
    prepare_s: float
    best: float = float("inf")
    lapped: bool = False
    confirmed: bool = False  # its checked call and its lap agree, so it needs no second lap


@dataclass
class Prepared:
    """A checked call, ready to be visited."""

    case: PlannedCase
    op: Operator
    call: Call
    trial: Trial
    facts: Outcome
    threads: int
    states: list[State | None] = field(default_factory=list)  # at the checked call and each visit


@dataclass
class Preparer:
    device: Device
    case: PlannedCase
    loaded: Routes
    cold: bool
    beat: Callable[[], None]
    guard: Guard | None = None
    past: PastRoutes = field(default_factory=PastRoutes)
    expected: list[check.Expected] = field(default_factory=list)
    tried: dict[str, float | str] = field(default_factory=dict)  # each route's time or failure
    failures: dict[str, Exception] = field(default_factory=dict)

    def prepare(self, frugal: bool = False) -> Prepared:
        """`frugal` keeps only one route's buffers at a time."""
        routes = self.device.routes(self.loaded, self.case["variant"])
        winner = self._checked(routes[0]) if len(routes) == 1 else self._race(routes, frugal)
        # After a lap it is timed afresh: the race's samples were picked for being low.
        first = winner.best if winner.lapped else winner.first
        trial = self._trial(winner, first, first_counts=not winner.lapped)
        self.expected = []  # its arrays would pin parts of the blocks that the call needs
        limit = self.case["call_seconds"]
        if trial.first > limit:
            # The first call may have paid for loading a library.
            seconds = trial.first
            if seconds <= limit + 10:
                seconds = self.undisturbed(lambda: trial.stopwatch.block(1))
            if seconds > limit:
                self.past.learn(self.loaded.op, winner.route.name, seconds)
                raise TooSlow(too_slow(seconds, limit), {"observed_s": seconds})
        facts = Outcome(route=winner.route.name, checked=winner.error is not None)
        if winner.error is not None:
            facts["error"] = winner.error
        facts["prepare_s"], facts["cache"] = winner.prepare_s, self.loaded.op.cache or "warm"
        if self.cold:
            facts["cache"] = "cold"
        if self.tried:
            facts["tried"] = self.tried
        return Prepared(self.case, self.loaded.op, winner.call, trial, facts, winner.route.threads)

    def undisturbed(self, measure: Callable[[], T]) -> T:
        return self.guard.undisturbed(measure, self.beat) if self.guard else measure()

    def _once(self, call: Call) -> tuple[Any, float]:
        self.beat()
        self.loaded.before_block(1)
        return self.device.first_call(self.loaded.op, call)

    def _checked(self, route: Route) -> Candidate:
        self.beat()
        loaded, start = self.loaded, time.perf_counter()
        call = route.build()
        self.device.synchronize()
        prepare_s = time.perf_counter() - start
        result, first = self.undisturbed(lambda: self._once(call))
        views = self.device.observe(loaded, result)
        del result
        self.expected = self.expected or loaded.expect()
        error = check.verify(loaded.arrays, views, self.expected) if self.expected else None
        return Candidate(route, call, error, first, prepare_s)

    def _trial(self, candidate: Candidate, first: float, first_counts: bool = False) -> Trial:
        stopwatch = self.device.stopwatch(self.loaded, candidate.call, self.cold)

        def block(repeats: int) -> float:
            self.beat()
            return stopwatch.block(repeats)

        beating = replace(stopwatch, block=block)
        return Trial(beating, first, first_counts, candidate.route.settle, self.undisturbed)

    def _race(self, routes: list[Route], frugal: bool) -> Candidate:
        """The quickest route that passes the check."""
        op, first = self.loaded.op, routes[0]
        # Where variants are kept apart, the stock twin ran long ago, maybe at another clock.
        known = math.inf if self.device.separates_variants else self.past.known(op, first.name)
        if op.identity in self.past.too_slow:  # an emulated plain call can take many seconds
            self.tried[first.name] = "too_slow"
            winner = self._run(routes[1:], math.inf, frugal) or self._run([first], math.inf, frugal)
        elif known == math.inf:
            winner = self._run(routes, math.inf, frugal)
        else:  # it runs again only to be checked, if it wins
            self.tried[first.name] = known
            winner = self._run(routes[1:], known, frugal)
            if not winner or winner.best > WORTH_SWITCHING * known:
                del winner
                return self._checked(first)
        if not winner:
            raise self.failures[min(self.failures, key=[route.name for route in routes].index)]
        return self._checked(winner.route) if frugal else winner

    def _run(self, routes: list[Route], leader: float, frugal: bool) -> Candidate | None:
        """The best of some routes, unless all fail or lie far behind the `leader`'s seconds."""
        rival = leader
        runners: list[Candidate] = []
        for route in routes:
            try:
                runners.append(self._checked(route))
                self._first_lap(runners[-1], leader, last=route is routes[-1])
            except Exception as error:
                self.tried[route.name] = classify(error)["status"]
                self.failures[route.name] = error.with_traceback(None)
                runners = [entry for entry in runners if entry.route is not route]
                if isinstance(error, Busy) or not self.device.healthy():
                    raise
                continue
            if frugal:
                del runners[-1].call
            leader = min(leader, runners[-1].best)
            runners = [entry for entry in runners if entry.best < CLOSE * leader]
        for candidate in runners:
            contested = len(runners) > 1 or rival < CLOSE * leader
            if contested and not (candidate.confirmed or frugal):
                self._lap(candidate)
        if not runners:
            return None
        best = min(runners, key=lambda entry: entry.best)
        earliest = min(runners, key=lambda entry: routes.index(entry.route))
        return best if best.best < WORTH_SWITCHING * earliest.best else earliest

    def _first_lap(self, new: Candidate, leader: float, last: bool) -> None:
        """Unless the checked call has already lost, or won."""
        lost, won = new.first > 3 * leader, last and new.first < leader / CLEAR_LEAD
        if new.first > self.device.setup_seconds and (lost or won):
            self.tried[new.route.name] = new.best = new.first
        else:
            self._lap(new)

    def _lap(self, candidate: Candidate) -> None:
        trial = self._trial(candidate, min(candidate.first, candidate.best), first_counts=True)
        trial.visit()
        candidate.lapped, candidate.confirmed = True, trial.first_agrees()
        self.tried[candidate.route.name] = candidate.best = min(candidate.best, trial.median())
