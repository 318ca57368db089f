"""Our sweep beside torch's timers (and Triton's on a GPU): speed and accuracy.

A shared host changes state every few tens of seconds, so the spreads of a few rounds differ by
luck. Short calls, whose rounds are cheap, get more of them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from common import Bench, Record, arguments

BANDS = {"under 10 ms": (0, 0.01), "10 to 100 ms": (0.01, 0.1), "over 100 ms": (0.1, math.inf)}
SHORT_ROUNDS = 3  # for each round of the longer calls


@dataclass
class Band:
    """Each timer's sweeps over the same cases."""

    keys: list[str]
    sweeps: dict[str, list[Record]]

    def values(self, timer: str, name: str) -> np.ndarray:
        """By round and case."""
        runs = self.sweeps[timer]
        return np.array([[run["records"][key][name] for key in self.keys] for run in runs])

    def logs(self, timer: str, name: str = "time_s") -> np.ndarray:
        return np.log(self.values(timer, name))

    def errors(self, timer: str) -> np.ndarray:
        return self.logs(timer) - np.median(self.logs("reference"), axis=0)

    def half_widths(self, timer: str) -> np.ndarray:
        return self.logs(timer, "time_high_s") - self.logs(timer)

    def differences(self, timer: str) -> np.ndarray:
        return differences(self.logs(timer))

    def overlaps(self, timer: str) -> np.ndarray:
        first, second = pairs(self.half_widths(timer))
        return self.differences(timer) <= first + second


def pairs(by_round: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.triu_indices(len(by_round), 1)
    return by_round[first], by_round[second]


def differences(logs: np.ndarray) -> np.ndarray:
    """Of the same case between every two rounds."""
    first, second = pairs(logs)
    return abs(first - second)


def mean(tables: Sequence[np.ndarray]) -> float:
    """Each case is a column, and weighs the same however many rows it has."""
    return np.concatenate([table.mean(axis=0) for table in tables]).mean()


def quantile(tables: Sequence[np.ndarray], share: float = 0.5) -> float:
    values = np.concatenate([table.ravel() for table in tables])
    weights = np.concatenate([np.full(table.size, 1 / len(table)) for table in tables])
    return np.quantile(values, share, weights=weights, method="inverted_cdf")


def spread_ratio(bands: Sequence[Band], timer: str) -> str:
    """Our spread over a peer's, with a 95% interval from leaving out each round in turn."""
    logs = [(band.logs("ours"), band.logs(timer)) for band in bands]

    def ratio(kept: list[tuple[np.ndarray, ...]]) -> float:
        ours, theirs = (quantile([differences(own) for own in side]) for side in zip(*kept))
        return math.log(ours / theirs)

    variance = 0.0
    for index, both in enumerate(logs):
        rounds = len(both[0])
        without = [
            ratio(
                [*logs[:index], tuple(np.delete(own, turn, 0) for own in both), *logs[index + 1 :]]
            )
            for turn in range(rounds)
        ]
        variance += (rounds - 1) * np.var(without)
    middle, reach = ratio(logs), 1.96 * math.sqrt(variance)
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.exp([middle, middle - reach, middle + reach]))


def report(title: str, *bands: Band) -> None:
    def each(measure: Callable[[Band, str], np.ndarray], timer: str) -> list[np.ndarray]:
        return [measure(band, timer) for band in bands]

    def seconds(timer: str) -> np.ndarray:
        """Wall time, and sampling alone."""
        wall = [np.median([run["wall"] for run in band.sweeps[timer]]) for band in bands]
        sampling = [np.median(band.values(timer, "sampling_s").sum(axis=1)) for band in bands]
        return np.array([sum(wall), sum(sampling)])

    print(f"\n{title}, {sum(len(band.keys) for band in bands)} cases")
    print(f"{'':22}{'wall':>16}{'sampling':>17}   bias spread   90th  our spread over it")
    for timer in bands[0].sweeps:
        times = zip(seconds(timer), seconds(timer) / seconds("ours"))
        spreads = each(Band.differences, timer)
        print(
            f"  {timer:20}"
            + " ".join(f"{time:7.2f} s{ratio:6.2f}×" for time, ratio in times)
            + f"{math.expm1(mean(each(Band.errors, timer))):+7.1%}"
            + f"{quantile(spreads):7.1%}{quantile(spreads, 0.9):7.1%}  "
            + spread_ratio(bands, timer) * (timer != "ours")
        )
    half = quantile(each(Band.half_widths, "ours"))
    print(
        f"  our intervals: {mean(each(Band.overlaps, 'ours')):.0%} of reruns agree; median "
        f"half-width {half:.1%}, {half / quantile(each(Band.differences, 'ours')):.1f} times the "
        "spread"
    )


def main() -> None:
    args = arguments(__doc__, cases=150, precisions=["fp32", "fp64"])
    bench = Bench(args)
    cases = bench.draw()
    pilot = bench.run("ours", cases)["records"]
    timers = ["ours", "blocked_autorange", "adaptive_autorange", "reference"]
    timers += ["do_bench"] * (bench.plan["backend"] in ("cuda", "rocm"))
    bands = {}
    for name, (low, high) in BANDS.items():
        chosen = [case for case in cases if low <= pilot[case["key"]].get("time_s", -1) < high]
        if not chosen:
            continue
        band = bands[low] = Band([case["key"] for case in chosen], {timer: [] for timer in timers})
        for turn in range(max(3, args.rounds) * (1 if low else SHORT_ROUNDS)):
            for timer in timers[turn % len(timers) :] + timers[: turn % len(timers)]:
                band.sweeps[timer].append(bench.run(timer, chosen))
        report(f"Calls {name}", band)
    longer = [band for low, band in bands.items() if low]
    if len(longer) > 1:
        report("Calls of 10 ms and over", *longer)
    report("All calls", *bands.values())


if __name__ == "__main__":
    main()
