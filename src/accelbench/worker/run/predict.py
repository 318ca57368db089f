"""Foresees the cases that would run out of memory or time, from smaller ones of their family."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from typing import Any, Callable

from ..ops import Operator
from ..records.types import Case, Outcome, PlannedCase, Problem

RELIABLE_SECONDS = 0.002  # a shorter call is too much overhead to scale up from
MARGIN = 1.5  # larger cases often run more efficiently; within this, try instead of predicting


class Pace:
    """The times that one way of computing a kind of case has taken."""

    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []  # work and seconds, in order

    def learn(self, op: Operator, seconds: float) -> None:
        if seconds >= RELIABLE_SECONDS and op.work:
            bisect.insort(self.points, (op.work, seconds))

    def scaled(self, op: Operator) -> float:
        """At the best rate of the last few smaller cases: one slow size condemns no others."""
        end = bisect.bisect(self.points, (op.work, math.inf))
        rates = (seconds / work for work, seconds in self.points[max(0, end - 3) : end])
        return op.work * min(rates) if end else 0


class PastRoutes:
    """What each route took on each case in this process, so that a race need not run it again."""

    def __init__(self) -> None:
        self._seconds: dict[Any, float] = {}
        self.too_slow: list[Problem] = []  # as stock cases

    @staticmethod
    def _key(op: Operator, route: str) -> Any:
        return type(op), op.precision.name, str(op.shape), route

    def learn(self, op: Operator, route: str, seconds: float) -> None:
        self._seconds[self._key(op, route)] = seconds

    def known(self, op: Operator, route: str) -> float:
        """The route's time on this case, as when its stock twin ran. Infinite if it has none."""
        return self._seconds.get(self._key(op, route), math.inf)


class Predictor:
    def __init__(self, memory_limit: float, footprint: Callable[[Operator], int]) -> None:
        self.footprint = footprint
        self.memory_limit = memory_limit
        self._times: dict[Any, Pace] = defaultdict(Pace)
        self._too_big: dict[Any, float] = {}

    @staticmethod
    def _kind(case: Case) -> Any:
        return case["op"], case["implementation"], case["precision"], case["variant"]

    def learn(self, case: Case, outcome: Outcome, op: Operator) -> None:
        family = self._kind(case), op.family
        seconds = outcome.get("time_s") or outcome.get("observed_s", 0)
        self._times[self._kind(case), op.scales_with].learn(op, seconds)
        if outcome["status"] == "out_of_memory" and not outcome.get("predicted"):
            self._too_big[family] = min(op.memory, self._too_big.get(family, op.memory))

    def verdict(self, case: PlannedCase, op: Operator) -> Outcome | None:
        """None if the case is worth running."""
        family = self._kind(case), op.family
        needed, limit = self.footprint(op) / 1e9, self.memory_limit / 1e9
        if needed > limit:
            return _predicted(
                "out_of_memory", f"needs {needed:.3g} GB, and limits.memory_gb is {limit:.3g}"
            )
        if op.memory > self._too_big.get(family, op.memory):
            return _predicted("out_of_memory", "a smaller case of this kind ran out of memory")
        seconds = self._times[self._kind(case), op.scales_with].scaled(op)
        if seconds > MARGIN * case["call_seconds"]:
            return _predicted("too_slow", too_slow(seconds, case["call_seconds"]))
        return None


def _predicted(status: str, reason: str) -> Outcome:
    return Outcome(status=status, reason=f"predicted: {reason}", predicted=True)


def too_slow(seconds: float, limit: float) -> str:
    return f"{seconds:.3g} s a call, and limits.call_seconds is {limit:g}"
