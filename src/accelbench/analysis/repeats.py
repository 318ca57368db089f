"""Imported timings of one case."""

import statistics

from ..worker.records.types import Record


def pooled(records: list[Record]) -> tuple[Record, int]:
    """Their median, with their range as the interval; and how many failures they outweigh.

    The result does not depend on their order, or on whether some were pooled before.
    """
    timed = [record for record in records if "time_s" in record]
    if len(timed) < 2:
        first = min(records, key=lambda r: (r["status"] != "ok", r["status"], r.get("reason", "")))
        return first, len(records) - 1
    times = sorted(seconds for record in timed for seconds in record["samples"][0])
    record = max(timed, key=lambda record: record["measured_at"]).copy()
    record["time_s"], record["samples"] = statistics.median(times), [times]
    record.pop("time_low_s", None)
    record.pop("time_high_s", None)
    if times[0] < times[-1]:
        record["time_low_s"], record["time_high_s"] = times[0], times[-1]
    return record, len(records) - len(timed)
