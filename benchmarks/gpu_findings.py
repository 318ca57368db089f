"""What the GPU campaign reports of its sweeps."""

from __future__ import annotations

import math
from collections import Counter
from statistics import fmean, median

from accelbench.worker.records.privacy import part
from accelbench.worker.records.types import Record


def name(record: Record) -> str:
    return f"{record['case']} {record['implementation']} {record['precision']}"


def timed(records: list[Record], *suites: str) -> list[Record]:
    return [r for r in records if "time_s" in r and (not suites or r["suite"] in suites)]


def outcomes(records: list[Record]) -> Record:
    suspect = Counter(
        f"{record['suite']} {record['precision']} {record['status']}: {record['reason']}"
        for record in records
        if record["status"] not in ("ok", "unsupported") and not record.get("predicted")
    )
    statuses = Counter(record["status"] for record in records)
    return {"statuses": statuses, "to explain": suspect.most_common(20)}


def errors(records: list[Record]) -> Record:
    """TF32 would err a hundred times more than FP32 may."""
    largest: Record = {}
    for record in timed(records, "gemm", "conv"):
        curve = f"{record['suite']} {record['precision']}"
        largest[curve] = max(largest.get(curve, 0), record["error"])
    return largest


def best(records: list[Record]) -> float:
    return max(record["flops"] / record["time_s"] / 1e12 for record in timed(records, "gemm"))


def grid(records: list[Record], seconds: float) -> Record:
    calls = 4 * sum(record["time_s"] for record in timed(records))
    dense = timed(records, "gemm", "bert", "conv")
    flagged = sum("throttled" in record.get("flags", ()) for record in dense)
    return {
        "wall time over four calls of each case": seconds / calls,
        "sampling over four calls": sum(r["sampling_s"] for r in timed(records)) / calls,
        "share of dense cases flagged throttled": flagged / len(dense),
    }


def beyond(records: list[Record]) -> Record:
    def bandwidth(suite: str, implementation: str) -> float:
        """At the largest size, which no cache holds."""
        cases = [r for r in timed(records, suite) if r["implementation"] == implementation]
        largest = max(record["bytes"] for record in cases)
        return largest / min(record["time_s"] for record in cases if record["bytes"] == largest)

    busy = [record["busy"] for record in timed(records, "energy")]
    return {
        "least busy share of an energy window": min(busy, default=None),
        "stencil's bandwidth over the copy's": bandwidth("stencil", "dense")
        / bandwidth("transfer", "copy"),
    }


def operator_sum(step: Record, records: list[Record]) -> float:
    return sum(step["calls"].get(part(r["shape"]), 0) * r["time_s"] for r in timed(records))


def time_ratios(ours: list[Record], theirs: list[Record]) -> Record:
    other = {name(record): record["time_s"] for record in timed(theirs)}
    return {name(r): r["time_s"] / other[name(r)] for r in timed(ours) if name(r) in other}


def coverage(again: list[Record], first: list[Record]) -> Record:
    """How often two runs differ by less than their intervals, added in quadrature."""

    def half_width(record: Record) -> float:
        return math.log(record["time_high_s"] / record["time_s"])

    earlier = {record["key"]: record for record in timed(first)}
    pairs = [(r, earlier[r["key"]]) for r in timed(again) if r["key"] in earlier]
    differences = [abs(math.log(a["time_s"] / b["time_s"])) for a, b in pairs]
    allowances = [math.hypot(half_width(a), half_width(b)) for a, b in pairs]
    return {
        "cases": len(pairs),
        "share within": fmean(found <= allowed for found, allowed in zip(differences, allowances)),
        "median difference": median(differences),
        "median allowance": median(allowances),
    }


def slower(records: list[Record]) -> Record:
    """Tuned over stock time, where the intervals lie apart. SpMM is held against CSR."""
    stock, tuned = ([r for r in timed(records) if r["variant"] == v] for v in ("stock", "tuned"))
    plain = {name(record).replace(" csr ", " best "): record for record in stock}
    pairs = [(record, plain[name(record)]) for record in tuned if name(record) in plain]
    behind = {
        name(ours): ours["time_s"] / theirs["time_s"]
        for ours, theirs in pairs
        if ours["time_low_s"] > theirs["time_high_s"]
    }
    return {"held against stock": len(pairs), "slower beyond noise": behind}
