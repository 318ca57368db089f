"""Tables beyond the study's: outcomes, applications, energy, precisions and external programs."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...analysis.limits import limits
from ...analysis.names import status_name
from ...analysis.ratios import geomean, number, ratio
from ...analysis.results import Results
from ...study import published
from ...worker.records.outcomes import STATUSES
from ..style import PRECISION_ORDER
from .table import Key, Table, across, of_rows

LARGE_SECONDS = 1e-3
FLAGS = {
    "drift": "Drift: the first or last visit was over 20% from the median.",
    "throttled": "Throttled: heat or power slowed the device.",
    "overhead_bound": "Overhead bound: launches or the clock may dominate the time.",
    "above_peak": "Above peak: a product beat the datasheet.",
    "host_transfers": "Host transfers: the time includes copies from and to the host.",
}


def outcomes(results: Results) -> Table:
    statuses = [name for name in STATUSES if results.cases["status"].eq(name).any()]
    raised = [flag for flag in FLAGS if flag in " ".join(results.cases["flags"].unique())]
    rows = []
    for source in results.sources:
        cases = results.of(source)
        counts, flags = cases["status"].value_counts(), Counter(" ".join(cases["flags"]).split())
        row = {"Platform": str(source)}
        row |= {status_name(name): f"{counts.get(name, 0):,}" for name in statuses}
        if raised:
            told = (f"{flags[flag]:,} {flag.replace('_', ' ')}" for flag in raised if flags[flag])
            row["Flagged"] = ", ".join(told)
        rows.append(row)
    caption, notes = "How the cases ended.", []
    columns: list[str | float] = [1.0, *["r"] * len(statuses)]
    if raised:
        caption += " A flagged time is kept, but is open to doubt."
        columns.append(1.2)
        notes.append(" ".join(FLAGS[flag] for flag in raised))
    notes += [f"{source}: {source.note}" for source in results.sources if source.note]
    return of_rows("outcomes", caption, rows, columns, note="\n".join(notes))


def bounds(results: Results) -> Table:
    rows = []
    for source in results.sources:
        found = limits(results, source)
        peak = source.entry.peaks.get(found.precision, np.nan) if source.entry else np.nan
        figures = {
            "Fixed cost, µs": number(1e6 * found.floor_s),
            "Bandwidth, GB/s": number(found.gbs),
            "TFLOP/s": number(found.tflops),
            "Type": found.precision.upper(),
            "Of datasheet": f"{found.tflops / peak:.0%}" if found.tflops / peak > 0 else "",
            "Ridge": number(found.ridge),
        }
        if any(figures.values()):
            rows.append({"Platform": str(source), **figures})
    return of_rows(
        "limits",
        "What limits each platform, from its own measurements. A blank could not be measured.",
        rows,
        [1.0, "r", "r", "r", "l", "r", "r"],
        groups=[("", 3), ("Quickest GEMM", 3), ("", 1)],
    )


def sustained(results: Results) -> Table:
    rows = []
    for source in results.measured("gemm"):
        for precision in PRECISION_ORDER:
            cases = results.curve(source, "gemm", "dense", precision)
            cases = cases[(cases["time_s"] >= LARGE_SECONDS) & cases["clock_mhz"].notna()]
            if cases.empty:
                continue
            row = [str(source), precision.upper()]
            for column in ("burst_s", "sustained_s"):
                rates = (cases["flops"] / cases[column] / 1e12).dropna()
                row += [number(geomean(rates)), str(len(rates))]
            rows.append([*row, f"{cases['clock_mhz'].min():,.0f}"])
    return Table(
        "sustained",
        "Burst and sustained throughput of stock GEMM calls that take a millisecond or more.",
        ["Platform", "Precision", "TFLOP/s", "Sizes", "TFLOP/s", "Sizes", "Lowest clock, MHz"],
        rows,
        [1.0, "l", *["r"] * 5],
        groups=[("", 2), ("Burst", 2), ("Sustained", 2), ("", 1)],
        note="A visit is a burst if the device ran within 5% of its highest clock, and sustained "
        "if the load had brought the clock down. A size with visits of both kinds counts in both.",
    )


def applications(results: Results) -> Table:
    groups: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    keys = {}
    for source in results.measured("apps"):
        cases = results.of(source, "apps").sort_values("variant", kind="stable")
        for (precision, label), both in cases.groupby(["precision", "case"]):
            outcomes = zip(both["time_s"], both["status"])
            texts = [number(1e3 * time) or status.replace("_", " ") for time, status in outcomes]
            if both["variant"].iloc[-1] == "tuned":
                texts[-1] = f"({texts[-1]})"
            groups[str(source)][precision.upper()][label,] = " ".join(texts)
            keys[label,] = both["name"].iloc[0], both["flops"].iloc[0]
    order = sorted(keys, key=lambda key: keys[key])
    caption = (
        "Applications: milliseconds from the host's operands to the host's result, with the "
        "tuned route's in brackets."
    )
    return across("applications", caption, ["Application"], order, groups)


def energy(results: Results) -> Table:
    rows = []
    for source in results.sources:
        cases = results.of(source, "energy")
        for case in cases[cases["joules"].notna()].itertuples():
            row = {
                "Platform": str(source),
                "Case": case.case,
                "Type": case.precision.upper(),
                "Burst": number(1e3 * case.time_s),
                "Sustained": number(1e3 * case.sustained_s),
                "Busy": f"{case.busy:.0%}" if case.busy > 0 else "unknown",
                "W": number(case.watts),
                "Idle": number(case.idle_watts),
                "mJ": number(1e3 * case.joules),
                "pJ/FLOP": number(1e12 * case.joules / case.flops) if case.flops else "",
                "GFLOP/J": number(case.flops / case.joules / 1e9) if case.flops else "",
            }
            rows.append(row)
    return of_rows(
        "energy",
        "Energy, read from the device's own sensor. No figure is derived from rated power.",
        rows,
        [1.0, 2.2, "l", *["r"] * 8],
        note="Burst and Sustained are milliseconds a call. A burst is timed after a rest. The "
        "other columns are from a window of repeated calls, and Busy is the share of it that the "
        "device spent on them. Idle is in watts, and mJ for one call.",
    )


def precisions(results: Results) -> Table:
    """With the published reference points, which are no measurements of ours."""
    gains: dict[str, dict[Key, str]] = {name.upper(): {} for name in PRECISION_ORDER}
    per_joule: dict[str, dict[Key, str]] = {name: {} for name in gains}
    for source, name in product(results.measured("gemm"), PRECISION_ORDER):
        curves = (results.curve(source, "gemm", "dense", each) for each in (name, "fp32"))
        if name != "fp32" and (found := ratio(*curves)):
            gains[name.upper()][str(source),] = f"{number(found.value)} ({found.cases:,})"
            spent = results.of(source, "energy")
            spent = spent[spent["op"].eq("matmul.Matmul") & spent["name"].eq("")]
            joules = spent.groupby("precision")["joules"].min()
            text = number(joules.get("fp32", np.nan) / joules.get(name, np.nan))
            per_joule[name.upper()][str(source),] = text
    references = published.read("reference_points").itertuples()
    points = [f"{row.device}, {row.work}: {row.figure}." for row in references]
    table = across(
        "precisions",
        "What a precision gains or costs: GEMM relative to the same platform's FP32, over the "
        "number of shared sizes in brackets.",
        ["Platform"],
        [(str(source),) for source in results.sources],
        {"Throughput": gains, "Work per joule": per_joule},
        "Published reference points, not measured here. " + " ".join(points),
    )
    return replace(table, columns=[1.0, *table.columns[1:]], folds=False)


def external(results: Results) -> Table:
    cases = results.cases[results.cases["suite"] == "external"]
    rows = [
        {
            "Program": case.case,
            "Platform": str(results.sources[case.source]),
            "Figure": f"{case.value:g}" if case.status == "ok" else "failed",
            "Unit": case.unit,
            "Better": {True: "higher", False: "lower"}.get(case.higher_is_better, ""),
            "File, or why it failed": (case.route if case.status == "ok" else case.reason)[:200],
        }
        for case in cases.sort_values(["case", "source"]).itertuples()
    ]
    caption = "External programs, as they report themselves. Their results are not checked by us."
    return of_rows("external", caption, rows, [1.0, 1.0, "r", 0.7, "l", 2.2])
