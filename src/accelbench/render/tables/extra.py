"""Tables beyond the study's: outcomes, applications, energy, precisions and external programs."""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...analysis.limits import limits
from ...analysis.names import status_name
from ...analysis.ratios import geomean, number, ratio
from ...analysis.results import Results
from ...plan.suites import SUITES
from ...study import published
from ...worker.records.outcomes import STATUSES
from ..style import PRECISION_ORDER
from .table import Key, Table, across

LARGE_SECONDS = 1e-3
FLAGS = {
    "drift": "Drift: the first or last visit was over 20% from the median.",
    "throttled": "Throttled: heat or power slowed the device.",
    "overhead_bound": "Overhead bound: launches or the clock may dominate the time.",
    "above_peak": "Above peak: a product beat the datasheet.",
    "host_transfers": "Host transfers: the time includes copies from and to the host.",
}


def outcomes(results: Results) -> Table:
    rows, statuses = [], [name for name in STATUSES if results.cases["status"].eq(name).any()]
    for source in results.sources:
        cases = results.of(source)
        counts, flags = cases["status"].value_counts(), cases["flags"].value_counts()
        totals = {
            flag: sum(count for text, count in flags.items() if flag in text.split())
            for flag in FLAGS
        }
        flagged = ", ".join(
            f"{count:,} {flag.replace('_', ' ')}" for flag, count in totals.items() if count
        )
        rows.append([str(source), *(f"{counts.get(name, 0):,}" for name in statuses), flagged])
    every = " ".join(results.cases["flags"].unique())
    notes = [" ".join(text for flag, text in FLAGS.items() if flag in every)]
    notes += [f"{source}: {source.note}" for source in results.sources if source.note]
    width = 1 + len(statuses) + bool(notes[0])
    columns: list[str | float] = [1.0, *["r"] * len(statuses), 1.2]
    return Table(
        "outcomes",
        "How the cases ended." + " A flagged time is kept, but is open to doubt." * bool(notes[0]),
        ["Platform", *map(status_name, statuses), "Flagged"][:width],
        [row[:width] for row in rows],
        columns[:width],
        note="\n".join(filter(None, notes)),
    )


def bounds(results: Results) -> Table:
    rows = []
    for source in results.sources:
        found = limits(results, source)
        peak = source.entry.peaks.get(found.precision, np.nan) if source.entry else np.nan
        share = f"{found.tflops / peak:.0%}" if found.tflops / peak > 0 else ""
        figures = map(number, (1e6 * found.floor_s, found.gbs, found.tflops))
        row = [*figures, found.precision.upper(), share, number(found.ridge)]
        rows += [[str(source), *row]] if any(row) else []
    return Table(
        "limits",
        "What limits each platform, from its own measurements. A blank could not be measured.",
        [
            "Platform",
            "Fixed cost, µs",
            "Bandwidth, GB/s",
            "TFLOP/s",
            "Type",
            "Of datasheet",
            "Ridge",
        ],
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
                rates = (cases["flops"].astype(float) / cases[column] / 1e12).dropna()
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
            texts = [
                number(1e3 * case.time_s) or case.status.replace("_", " ")
                for case in both.itertuples()
            ]
            if both["variant"].iloc[-1] == "tuned":
                texts[-1] = f"({texts[-1]})"
            groups[str(source)][precision.upper()][label,] = " ".join(texts)
            keys[label,] = both["name"].iloc[0], both["flops"].iloc[0]
    return across(
        "applications",
        "Applications: milliseconds from the host's operands to the host's result, with the "
        "tuned route's in brackets.",
        ["Application"],
        sorted(keys, key=lambda key: keys[key]),
        groups,
    )


def energy(results: Results) -> Table:
    rows = []
    for source in results.sources:
        cases = results.of(source, "energy")
        for case in cases[cases["joules"].notna()].itertuples():
            flops = float(case.flops)
            rows.append(
                [
                    str(source),
                    case.case,
                    case.precision.upper(),
                    *(number(1e3 * seconds) for seconds in (case.time_s, case.sustained_s)),
                    f"{case.busy:.0%}" if case.busy > 0 else "unknown",
                    *map(number, (case.watts, case.idle_watts, 1e3 * case.joules)),
                    number(1e12 * case.joules / flops) if flops else "",
                    number(flops / case.joules / 1e9) if flops else "",
                ]
            )
    return Table(
        "energy",
        "Energy, read from the device's own sensor. No figure is derived from rated power.",
        [
            "Platform",
            "Case",
            "Type",
            "Burst",
            "Sustained",
            "Busy",
            "W",
            "Idle",
            "mJ",
            "pJ/FLOP",
            "GFLOP/J",
        ],
        rows,
        [1.0, 2.2, "l", *["r"] * 8],
        note="Burst and Sustained are milliseconds a call. A burst is timed after a rest. The "
        "other columns are from a window of repeated calls, and Busy is the share of it that the "
        "device spent on them. Idle is in watts, and mJ for one call.",
    )


def precisions(results: Results) -> Table:
    """With the published reference points, which are no measurements of ours."""
    groups: dict[str, dict[str, dict[Key, str]]] = {
        title: {name.upper(): {} for name in PRECISION_ORDER}
        for title in ("Throughput", "Work per joule")
    }
    for source, name in product(results.measured("gemm"), PRECISION_ORDER):
        curves = (results.curve(source, "gemm", "dense", each) for each in (name, "fp32"))
        if name != "fp32" and (found := ratio(*curves)):
            text = f"{number(found.value)} ({found.cases:,})"
            groups["Throughput"][name.upper()][str(source),] = text
            spent = results.of(source, "energy")
            spent = spent[spent["op"].eq("matmul.Matmul") & spent["name"].eq("")]
            joules = spent.groupby("precision")["joules"].min()
            text = number(joules.get("fp32", np.nan) / joules.get(name, np.nan))
            groups["Work per joule"][name.upper()][str(source),] = text
    points = [
        f"{row.device}, {row.work}: {row.figure}."
        for row in published.read("reference_points").itertuples()
    ]
    table = across(
        "precisions",
        "What a precision gains or costs: GEMM relative to the same platform's FP32, over the "
        "number of shared sizes in brackets.",
        ["Platform"],
        [(str(source),) for source in results.sources],
        groups,
        "Published reference points, not measured here. " + " ".join(points),
    )
    return replace(table, columns=[1.0, *table.columns[1:]], folds=False)


def external(results: Results) -> Table:
    parts = [results.of(source, "external").assign(title=str(source)) for source in results.sources]
    rows = [
        [
            case.case,
            case.title,
            f"{case.value:g}" if case.status == "ok" else "failed",
            case.unit,
            ""
            if pd.isna(case.higher_is_better)
            else "higher"
            if case.higher_is_better
            else "lower",
            (case.route if case.status == "ok" else case.reason)[:200],
        ]
        for case in (
            pd.concat(parts).sort_values("case", kind="stable").itertuples() if parts else ()
        )
    ]
    return Table(
        "external",
        f"{SUITES['external'].title}, as they report themselves. Their results are not "
        "checked by us.",
        ["Program", "Platform", "Figure", "Unit", "Better", "File, or why it failed"],
        rows,
        [1.0, 1.0, "r", 0.7, "l", 2.2],
    )
