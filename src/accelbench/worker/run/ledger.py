"""Which of a plan's cases are done, and the writing down of the rest."""

from __future__ import annotations

import platform
import time
from collections import Counter
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Callable, cast

from .. import stack
from ..backends.base import Device
from ..records import events, journal
from ..records.job import Job
from ..records.privacy import digest, public
from ..records.types import Header, Outcome, Plan, PlannedCase, Record
from . import external

FIRST_ESTIMATE = 0.2  # of the cases; the first few say little about the rest


def make_header(plan: Plan, job: Job, device: Device) -> Header:
    identity = Header(
        device=device.model(),
        threads=job.threads,
        software={**stack.software(device.packages), **device.software(), **job.variables},
        timing={"method": device.method, **plan["timing"]},
    )
    unit = digest([job.node, device.card()], 6)
    return {
        "format": journal.FORMAT,
        "platform": plan["platform"],
        "run": plan["run"],
        "series": digest(identity),
        **identity,
        "host": stack.processor(),
        "os": platform.platform(),
        "memory_bytes": device.memory(),
        "allocator": device.allocator(),
        "launcher": job.launcher,
        "image": job.image,
        "accelbench": plan["version"],
        "session": job.session,
        "started_at": datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        "machine": job.cluster[:6] or unit,
        "unit": unit,
        "inputs": plan["inputs"],
        "steps": plan["steps"],
    }


def rounded(value: Any) -> Any:
    """Five digits are more than any clock here gives, and keep the journal small."""
    if isinstance(value, float):
        return float(f"{value:.5g}")
    if isinstance(value, list):
        return [rounded(item) for item in value]
    if isinstance(value, dict):
        return {name: rounded(item) for name, item in value.items()}
    return value


class Ledger:
    def __init__(
        self,
        plan: Plan,
        job: Job,
        header: Header,
        memory_limit: float,
        refusal: Callable[[PlannedCase], str],
    ) -> None:
        self.refusal = refusal
        self.job, self.plan, self.header, self.memory_limit = job, plan, header, memory_limit
        self.cases = plan["cases"][job.shard :: job.shards]
        self.writer = journal.Writer(Path(job.output), header)
        self.done: dict[str, Record] = {}
        self.reused = self.left_out = 0
        self.sources: set[str] = set()
        self.last_header = Header()  # of the latest run of this platform on this machine
        self.clock: Callable[[], float] = time.monotonic  # for the estimate of what is left
        self._load()
        self._started, self._done_at_start = time.monotonic(), len(self.done)

    def _load(self) -> None:
        """Take over what this series has already measured in this run."""
        ours = self.header
        latest: dict[str, tuple[Record, bool, Path]] = {}
        paths = {path for place in self.job.history for path in journal.files(Path(place))}
        for path in sorted(paths):
            for _, header, record in journal.entries(path):
                here = header.get("machine") == ours["machine"]
                if not here or header["platform"] != ours["platform"]:
                    continue
                if header.get("started_at", "") > self.last_header.get("started_at", ""):
                    self.last_header = header
                if not record or (header["run"], header["series"]) != (ours["run"], ours["series"]):
                    continue
                key = record["key"]
                if key not in latest or record["measured_at"] >= latest[key][0]["measured_at"]:
                    latest[key] = record, header.get("session") == self.job.session, path
        for case in self.cases:
            if case["key"] in latest:
                record, new, path = latest[case["key"]]
                if new or not self._due_again(case, record):
                    self.done[case["key"]] = record
                    self.sources.add(str(path))
                    self.reused += not new

    def _limits(self, case: PlannedCase, status: str) -> list[float]:
        """The limits that a status was reached under."""
        if status == "too_slow":
            return [case["call_seconds"], self.plan["hang_seconds"]]
        return [self.memory_limit] if status == "out_of_memory" else []

    def _due_again(self, case: PlannedCase, record: Record) -> bool:
        now = self._limits(case, record["status"])
        raised = any(new > 1.01 * old for new, old in zip(now, record.get("limits", [])))
        if record.get("refused"):
            return not self.refusal(case)
        if "command" in case and record.get("program") != external.version(case["command"]):
            return True
        return raised or record["status"] in ("postponed", *self.plan["retry"])

    def write(self, results: list[tuple[PlannedCase, Outcome]]) -> None:
        records = []
        for case, outcome in results:
            identity = {
                name: value for name, value in case.items() if name in journal.RECORD_FIELDS
            }
            record = cast(Record, {**identity, **rounded(outcome), "measured_at": journal.now()})
            if "reason" in outcome:
                record["reason"] = public(outcome["reason"])
            if "value" in outcome:
                record["value"] = outcome["value"]
            limits = self._limits(case, outcome["status"])
            if limits:
                record["limits"] = rounded(limits)
            records.append(record)
        if records:
            self.writer.append(records, sync=any(record["status"] == "ok" for record in records))
            self.done.update((record["key"], record) for record in records)
            self.sources.add(self.job.output)
            self.report_progress()

    def leave_out(self, cases: list[PlannedCase]) -> None:
        keys = {case["key"] for case in cases}
        self.cases = [case for case in self.cases if case["key"] not in keys]
        self.left_out += len(keys)

    def notify(self, text: str) -> None:
        events.send(events.Notice(text), self.job.events)

    def report_progress(self) -> None:
        done, total = len(self.done), len(self.cases)
        elapsed, fresh = self.clock() - self._started, done - self._done_at_start
        known = fresh > FIRST_ESTIMATE * (total - self._done_at_start)
        left = elapsed / fresh * (total - done) if known else 0
        events.send(events.Progress(done, total, left), self.job.events)

    def report_end(self) -> None:
        records = self.done.values()
        # With nothing new to measure, the header still says which series and inputs are current.
        same = all(
            (self.header.get(name) or None) == (self.last_header.get(name) or None)
            for name in ("series", "inputs", "steps")
        )
        if records and self.writer.header and not same:
            self.writer.append([])
        postponed = sum(record["status"] == "postponed" for record in records)
        if self.left_out:
            self.notify(
                f"Smaller cases already fill this device, so {self.left_out} larger ones were left "
                "out. scale=paper leaves none out."
            )
        if postponed:
            self.notify(
                f"Other programs kept the cores busy, so there is no time for {postponed} of the "
                "cases. The same command measures them, once those programs have ended."
            )
        if len(records) < len(self.cases):
            self.notify("The time limit was reached. The same command resumes.")
        reasons = Counter(record.get("reason", "") for record in records)
        programs = [
            file
            for case in self.cases
            if "command" in case
            for file in external.files(case["command"])
        ]
        end = events.End(
            total=len(self.cases),
            statuses=Counter(record["status"] for record in records),
            commonest_failure=max(reasons, key=reasons.__getitem__, default=""),
            dates=sorted({record["measured_at"][:10] for record in records}),
            reused=self.reused,
            files=sorted({*self.sources, *map(str, programs)}),
        )
        events.send(end, self.job.events)
