"""Our sweep beside torch's timers (and Triton's on a GPU): speed and accuracy."""

import itertools
import math
from statistics import median, quantiles

from common import Bench, Record, arguments, geomean

BANDS = {"under 10 ms": (0, 0.01), "10 to 100 ms": (0.01, 0.1), "over 100 ms": (0.1, math.inf)}


def differences(runs: list[Record]) -> list[float]:
    """Of the same case between every two runs, in logarithms."""
    return [
        abs(math.log(first[key]["time_s"] / second[key]["time_s"]))
        for first, second in itertools.combinations(runs, 2)
        for key in first
    ]


def report_accuracy(title: str, runs: dict[str, list[Record]]) -> None:
    keys = runs["ours"][0]
    truth = {key: median(run[key]["time_s"] for run in runs["reference"]) for key in keys}
    print(
        f"\n{title}: bias against the reference; difference between reruns, median and 90th "
        "percentile"
    )
    for timer, own in runs.items():
        bias = geomean(run[key]["time_s"] / truth[key] for run in own for key in keys) - 1
        spread = differences(own)
        print(f"  {timer:20}{bias:+7.1%}{median(spread):7.1%}{quantiles(spread, n=10)[-1]:7.1%}")
    ours = runs["ours"]
    agree = [
        a[key]["time_low_s"] <= b[key]["time_high_s"]
        and b[key]["time_low_s"] <= a[key]["time_high_s"]
        for a, b in itertools.combinations(ours, 2)
        for key in keys
    ]
    half = median(
        math.log(run[key]["time_high_s"] / run[key]["time_s"]) for run in ours for key in keys
    )
    print(
        f"  our intervals: {sum(agree) / len(agree):.0%} of reruns agree; median half-width "
        f"{half:.1%}, {half / median(differences(ours)):.1f} times the median difference"
    )


def report_speed(title: str, sweeps: dict[str, list[Record]]) -> None:
    wall = {timer: median(run["wall"] for run in own) for timer, own in sweeps.items()}
    sampling = {
        timer: median(sum(case["sampling_s"] for case in run["records"].values()) for run in own)
        for timer, own in sweeps.items()
    }
    count = len(sweeps["ours"][0]["records"])
    print(f"\n{title}, {count} cases: wall time and sampling alone, each over ours")
    for timer in sweeps:
        print(
            f"  {timer:20}{wall[timer]:7.2f} s{wall[timer] / wall['ours']:6.2f}×"
            f"{sampling[timer]:8.2f} s{sampling[timer] / sampling['ours']:6.2f}×"
        )


def report(title: str, *bands: dict[str, list[Record]]) -> None:
    """For some bands together, as if each round had been one sweep."""
    sweeps = {
        timer: [
            {
                "wall": sum(run["wall"] for run in runs),
                "records": {key: case for run in runs for key, case in run["records"].items()},
            }
            for runs in zip(*(band[timer] for band in bands))
        ]
        for timer in bands[0]
    }
    report_speed(title, sweeps)
    report_accuracy(
        title, {timer: [run["records"] for run in own] for timer, own in sweeps.items()}
    )


def main() -> None:
    args = arguments(__doc__, cases=150, precisions=["fp32", "fp64"])
    bench = Bench(args)
    cases = bench.draw()
    pilot = bench.run("ours", cases)["records"]
    timers = ["ours", "blocked_autorange", "adaptive_autorange", "reference"]
    timers += ["do_bench"] * (bench.plan["backend"] in ("cuda", "rocm"))
    measured = {}
    for band, (low, high) in BANDS.items():
        chosen = [case for case in cases if low <= pilot[case["key"]].get("time_s", -1) < high]
        if not chosen:
            continue
        sweeps: dict[str, list[Record]] = {timer: [] for timer in timers}
        for turn in range(args.rounds):
            for timer in timers[turn % len(timers) :] + timers[: turn % len(timers)]:
                sweeps[timer].append(bench.run(timer, chosen))
        report(f"Calls {band}", sweeps)
        measured[low] = sweeps
    longer = [sweeps for low, sweeps in measured.items() if low]
    if len(longer) > 1:
        report("Calls of 10 ms and over", *longer)
    report("All calls", *measured.values())


if __name__ == "__main__":
    main()
