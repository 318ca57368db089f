"""Journals with made-up times, to test what is computed and drawn from them."""

import functools
import math
import random
from dataclasses import replace

from accelbench.analysis import measurements
from accelbench.analysis.selection import select
from accelbench.config import schema as configuration
from accelbench.plan.planner import Planner, study_data
from accelbench.study import published
from accelbench.study.claims import Judge
from accelbench.study.evidence import Evidence
from accelbench.worker import ops
from accelbench.worker.records import journal
from accelbench.worker.records.privacy import digest

STUDY = ["gc200", "sn10", "mi100", "v100", "a100"]
NAMES = ["R&D 50% #1_{x}", "<b>$(x)$</script>", "=1+1"]
DEVICES = {name: {"like": "h100"} for name in NAMES}


def paper_plan(platform, **values):
    config = configuration.from_values({"scale": "paper", **values})
    return Planner(config, config.catalogue[platform], *study_data()).plan()


@functools.cache
def _published(suite, platform, implementation, precision):
    cell = published.find(suite, platform, implementation, precision)
    return cell.value if cell else None if suite == "spmm" and platform in STUDY else 1.5


def as_published(platform, case):
    """TFLOP/s in the published proportions, erratic and spread out where the study says so."""
    rate = _published(case["suite"], platform, case["implementation"], case["precision"])
    shape = case["shape"]
    if rate and case["suite"] == "gemm":
        rough = (platform == "sn10" and shape["n"] > 2600) or (
            (platform, case["precision"]) == ("mi100", "fp32") and shape["n"] < 7800
        )
        return rate * (1.2 ** (-1) ** (shape["n"] // 128) if rough else 1)
    if rate and case["suite"] == "spmm" and case["implementation"] == "coo":
        return rate * (3 if platform == "gc200" else 1.5) ** (-1) ** (
            shape["width"].bit_length() + shape["nnz"]
        )
    return rate


def write_journal(
    folder, platform, rate=as_published, run="default", noise=0.0, software=None, facts=(), **values
):
    """A case whose rate is None is recorded as unsupported, and one with a status as that."""
    header = {
        "format": journal.FORMAT,
        "platform": platform,
        "run": run,
        "series": digest([platform, software, dict(facts).get("device")]),
        "device": f"made-up {platform}",
        "threads": 1,
        "software": software or {"torch": "1.12.1", "cuda": "11.6"},
        "launcher": "native",
        **dict(facts),
    }
    generator, rows = random.Random(0), []
    for case in paper_plan(platform, **values)["cases"]:
        op, tflops = ops.create(case), None if "refused" in case else rate(platform, case)
        record = {name: case[name] for name in journal.RECORD_FIELDS}
        record.update(flops=op.flops, bytes=op.bytes, measured_at="2020-02-03T04:05:06Z")
        if isinstance(tflops, str):
            record.update(status=tflops, reason="made up")
        elif tflops is None:
            record.update(status="unsupported", reason="made up")
        else:
            time = op.work / tflops / 1e12 * math.exp(generator.gauss(0, noise))
            record.update(status="ok", checked=True, route="made up", samples=[[time] * 3] * 3)
            record.update(time_s=time, time_low_s=time / 1.01, time_high_s=time * 1.01)
            if case["suite"] == "energy":
                record.update(watts=300.0, idle_watts=60.0, joules=300 * time)
        rows.append(record)
    path = folder / "journal" / f"{digest([platform, run, software, facts, values])}.jsonl"
    journal.Writer(path, header).append(rows)
    return path


def evidence_of(results, **values):
    return Evidence(replace(results, config=configuration.from_values(values)))


def analyse(**values):
    """The current folder's results and verdicts."""
    config = configuration.from_values({"platforms": [], "archived": False, **values})
    results = select(*measurements.load(config.archived), config)
    return results, {verdict.claim: verdict for verdict in Judge(Evidence(results)).verdicts()}
