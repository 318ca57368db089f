"""The timing loop, the same for every device.

A case is visited several times, with other cases in between. Samples within a visit share the
host's state of that moment, so the interval comes from the spread between visits.

A CPU's cache takes longer to settle on large operands than a short call takes to time. Most such
cases therefore get one stay instead, and borrow the spread between visits from the other cases.
"""

from __future__ import annotations

import itertools
import math
import statistics
import time
from dataclasses import dataclass, field
from typing import Callable, NamedTuple

MIN_VISITS = 3
OUTVOTING_VISITS = 5
MAX_VISITS = 30
VISIT_SECONDS = 0.0004
MAX_VISIT_SAMPLES = 5
# A cache takes several calls to settle on a new working set: so many blocks, or this long.
WARM_UP_BLOCKS, WARM_UP_SECONDS = 10, 0.007
STEADY = 0.03  # after that, a block this much quicker than the one before prolongs the warm-up
LONGEST_WARM_UP = 0.02
COLD = 0.1  # a first block this much slower than the known time prolongs it too
STAY_BLOCKS = 4  # at least
STAY_PARTS = 8  # of which the last three count as visits
STAY_DRIFT = 1.25  # a stay covers one moment, so it drifts this much more than visits do
LARGEST_RERUN_SHARE = 0.02
AGREEING = 0.05
DRIFTING = 0.2
# Beyond this, what other cases left in the caches no longer shows, and the checked call is a sample
# if later ones agree with it.
LONG_CALL = 0.02

# Student's t for 95%, by degrees of freedom from 1.
_T95 = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14, 2.13)


class Summary(NamedTuple):
    median: float
    low: float
    high: float


@dataclass
class Stopwatch:
    """How a device times one call."""

    block: Callable[[int], float]  # runs the call so many times and returns the seconds taken
    shortest: float  # in a block this long, the clock's own cost is lost
    max_repeats: int = 10_000
    like_first: bool = False  # whether a block is timed as the checked call was
    long_call: float = LONG_CALL
    visit_seconds: float = VISIT_SECONDS  # a visit takes samples for this long
    caches_warm_up: bool = False  # a CPU's do, slowly, unless each block flushes them
    stay_seconds: float = 0.0  # how long the call takes to settle, if that is worth a stay
    rerun_seconds: float = 0.0  # by which a new process may differ, unseen by this one's visits
    flags: set[str] = field(default_factory=set)  # what the times should be labelled with
    launches: list[float] = field(default_factory=list)  # the host's seconds to queue one call


class Trial:
    """The samples of one call. `first` is a time it has already taken."""

    def __init__(
        self,
        stopwatch: Stopwatch,
        first: float,
        first_counts: bool = False,
        settle: float = 0.0,
        undisturbed: Callable[[Callable[[], list[float]]], list[float]] = lambda take: take(),
    ) -> None:
        self.stopwatch = stopwatch
        self.first = first
        self.first_counts = first_counts and stopwatch.like_first and first >= stopwatch.long_call
        self.settle = settle  # seconds to leave the cores alone before a visit
        self.undisturbed = undisturbed  # takes a visit again if other programs were in the way
        self.repeats = 1
        self.visits: list[list[float]] = []
        self.stayed = False
        self.retaken = 0
        self.spent = 0.0

    def _sample(self) -> float:
        seconds = self.stopwatch.block(self.repeats)
        self.spent += seconds
        return seconds / self.repeats

    def _calibrate(self, per_call: float) -> float:
        shortest, most = self.stopwatch.shortest, self.stopwatch.max_repeats
        while per_call * self.repeats < shortest and self.repeats < most:
            self.repeats = min(math.ceil(1.2 * shortest / max(per_call, 1e-9)), most)
            per_call = self._sample()
        return per_call

    def _warm_up(self) -> float:
        """Run blocks until one is as quick as earlier visits, or they stop getting quicker."""
        start = self.spent
        latest = self._sample()
        known = self.median() if self.visits else self.first
        if min(latest, known) >= self.stopwatch.long_call and latest > known * (1 - DRIFTING):
            return latest
        latest = self._calibrate(latest)
        if self.visits:
            warm, previous = known, math.inf if latest > known * (1 + COLD) else latest
        else:
            warm, previous = 0.0, known * (1 - COLD)
        least = WARM_UP_BLOCKS if self.stopwatch.caches_warm_up else 1
        for blocks in itertools.count(1):
            spent = self.spent - start
            filling = blocks <= least and spent < WARM_UP_SECONDS
            falling = latest < previous * (1 - STEADY) and spent < LONGEST_WARM_UP
            if latest <= warm or not (filling or falling):
                break
            previous, latest = latest, self._sample()
        return latest

    def _take(self) -> list[float]:
        samples, seconds = [self._warm_up()], self.stopwatch.visit_seconds
        while sum(samples) * self.repeats < seconds and len(samples) < MAX_VISIT_SAMPLES:
            samples.append(self._sample())
        return samples

    def _take_stay(self) -> list[float]:
        samples, seconds = [self._calibrate(self._sample())], self.stopwatch.stay_seconds
        while len(samples) < STAY_BLOCKS or sum(samples) * self.repeats < seconds:
            samples.append(self._sample())
        return samples

    def _taken(self, take: Callable[[], list[float]], settled: bool) -> list[float]:
        def counted() -> list[float]:
            self.retaken += 1
            return take()

        if self.settle and not settled:
            time.sleep(self.settle)
        samples = self.undisturbed(counted)
        self.retaken -= 1  # the last take is the one kept
        return samples

    def could_stay(self, budget: float) -> bool:
        """Whether calls are short, and the budget too small to warm them up at every visit."""
        short = self.stopwatch.stay_seconds > 0 and self.first < self.stopwatch.long_call
        return short and budget < MIN_VISITS * WARM_UP_SECONDS

    def stay(self) -> None:
        samples = self._taken(self._take_stay, settled=False)
        size = min(max(1, len(samples) // STAY_PARTS), 2 * MAX_VISIT_SAMPLES)
        last = samples[-MIN_VISITS * size :]
        self.visits, self.stayed = [last[at : at + size] for at in range(0, len(last), size)], True

    def visit(self, settled: bool = False) -> None:
        """`settled` says that the cores have been left alone already."""
        self.visits.append(self._taken(self._take, settled))
        if len(self.visits) == MIN_VISITS - 1 and self.first_agrees():
            self.visits.insert(0, [self.first])

    def first_agrees(self) -> bool:
        """Whether the checked call is as good as a visit."""
        return self.first_counts and abs(self.first / self.median() - 1) < AGREEING

    def medians(self) -> list[float]:
        return [statistics.median(samples) for samples in self.visits]

    def median(self) -> float:
        return statistics.median(self.medians())

    def launch(self) -> float:
        """The host's seconds to queue one call. 0 if the host runs it itself."""
        return statistics.median(self.stopwatch.launches or [0.0])

    def deviation(self) -> float:
        """The standard deviation of the visits' logarithms, each held within 3 MADs."""
        logs = [math.log(value) for value in self.medians()]
        centre = statistics.median(logs)
        if len(logs) > MIN_VISITS:
            reach = 3 * 1.4826 * statistics.median(abs(value - centre) for value in logs)
            logs = [min(max(value, centre - reach), centre + reach) for value in logs]
        mean = sum(logs) / len(logs)
        return math.sqrt(sum((value - mean) ** 2 for value in logs) / (len(logs) - 1))

    def half_width(self) -> float:
        """Of the median's 95% interval, in logarithms."""
        count = len(self.visits)
        return _T95[min(count - 1, len(_T95)) - 1] * self.deviation() / math.sqrt(count)

    def finished(self, target: float, budget: float) -> bool:
        if len(self.visits) < MIN_VISITS:
            return False
        if len(self.visits) < OUTVOTING_VISITS and self.deviation() > DRIFTING:
            return self.median() > 1  # a disturbed visit is worth outvoting, unless calls are long
        if self.stayed or len(self.visits) >= MAX_VISITS or self.spent >= budget:
            return True
        return self.half_width() <= target

    def drifting(self) -> bool:
        """Whether the first or last visit is far from the median."""
        medians = self.medians()
        return any(abs(end / self.median() - 1) > DRIFTING for end in (medians[0], medians[-1]))

    def summary(self, host_deviation: float) -> Summary:
        """`host_deviation` is how far visits have typically strayed on this host of late.

        It is not divided by the number of visits: the slow part of a drift, and where the
        operands happen to lie in memory, are common to them all.
        """
        median = self.median()
        if self.stayed:
            host_deviation *= STAY_DRIFT
        rerun = min(self.stopwatch.rerun_seconds / median, LARGEST_RERUN_SHARE)
        factor = math.exp(
            math.sqrt(self.half_width() ** 2 + (1.96 * host_deviation) ** 2 + rerun**2)
        )
        return Summary(median, median / factor, median * factor)
