"""Journals small enough to work out on paper, in the current folder, and the tables from them."""

import functools
from pathlib import Path

from made_up import analyse, evidence_of, paper_plan

from accelbench.analysis import measurements
from accelbench.analysis.models import model_tables
from accelbench.analysis.summary import summarize
from accelbench.host import paths
from accelbench.study.listing import claims_table
from accelbench.worker import ops
from accelbench.worker.records import journal

WHEN = "2020-02-03T04:05:06Z"
FEW_CASES = {"coverage": 0.0001}  # lets one case decide a claim


def write(platform, records, origin="local", **facts):
    header = {"format": 2, "platform": platform, "run": "default", "series": platform}
    header |= {"device": f"made-up {platform}", "threads": 1, "launcher": "native"}
    header |= {"started_at": WHEN, "software": {"torch": "1.12.1", "cuda": "11.6"}}
    folder = Path("journal/imported" if origin == "imported" else "journal")
    path = folder / f"{len(journal.files(folder)):03}.jsonl"
    journal.Writer(path, header | facts).append(records, sync=False)
    return path


def record(case, outcome, width=1.0, **more):
    """`outcome` is a time or a failure's status. The interval is a factor of `width` each way."""
    found = {name: case[name] for name in journal.RECORD_FIELDS - {"key"}}
    found["key"] = " ".join(case[name] for name in ("suite", "case", "implementation", "precision"))
    found["key"] += case["variant"]
    found |= {"measured_at": WHEN, "flops": 10**12, "bytes": 10**9}
    if isinstance(outcome, str):
        return found | {"status": outcome, "reason": "made up"} | more
    found |= {"status": "ok", "checked": True, "time_s": outcome}
    if width:
        found |= {"time_low_s": outcome / width, "time_high_s": outcome * width}
    return found | more


@functools.cache
def grid(suite):
    """The study's cases. GEMM's go by size; the others are those that every platform ran."""
    platform = "gc200" if suite in ("conv", "spmm") else "v100"
    cases = paper_plan(platform, suites=suite, precisions="fp32")["cases"]
    cases = [case for case in cases if "refused" not in case]
    return {case["shape"]["n"] if suite == "gemm" else at: case for at, case in enumerate(cases)}


def measured(platform, suite, curves, width=1.0, more=(), **facts):
    """Writes a journal in which every case counts as 1 TFLOP and 1 GB, so its time is 1 / rate.

    A curve is named as "fp32", "csr fp32" or "fp32 tuned". It lists a rate or a status for the
    first cases of the study's grid, or gives GEMM's by size.
    """
    records = []
    for name, rates in curves.items():
        *path, precision = name.removesuffix(" tuned").split()
        names = {"implementation": path[0] if path else "dense", "precision": precision}
        names["variant"] = "tuned" if name.endswith("tuned") else "stock"
        places = rates if isinstance(rates, dict) else dict(zip(grid(suite), rates))
        for place, rate in places.items():
            outcome = rate if isinstance(rate, str) else 1 / rate
            records.append(record(grid(suite)[place] | names, outcome, width, **dict(more)))
    return write(platform, records, **facts)


def ship_as_published(monkeypatch):
    """The journal so far becomes all that ships with accelbench."""
    monkeypatch.setitem(paths.ORIGINS, "published", Path("journal").rename("theirs"))
    monkeypatch.setitem(paths.ORIGINS, "archived", Path("none"))


def memory(suite, place):
    return ops.create(grid(suite)[place]).memory


def results(**config):
    return analyse(**config)[0]


def verdicts(**config):
    return analyse(**{"claims": FEW_CASES, **config})[1]


def evidence(**config):
    return evidence_of(results(**config), **config)


def claims_csv(**config):
    config = {"claims": FEW_CASES, **config}
    shown, found = analyse(**config)
    return claims_table(evidence_of(shown, **config), list(found.values()))


def measurements_csv():
    return measurements.load(archived=False)[0]


def summary_csv(**config):
    table = measurements.load(config.get("archived", False))[0]
    return summarize(table, results(**config))


def models_csv(**config):
    """And model_operators.csv."""
    return model_tables(results(**config))
