"""Measures the cases that the journal lacks. A failure is written down, and stops no other."""

from pathlib import Path

from accelbench.host.errors import Fatal
from accelbench.host.paths import write_json
from accelbench.launch import follow
from accelbench.worker.records.job import Job
from accelbench.workflow.fingerprints import rely_on
from accelbench.workflow.stage import Ended, stage

SETTINGS = {"platform": str, "shard": int, "threads": int, "revision": str}

with stage(__doc__, "plan", "environment", "output", **SETTINGS) as (config, args):
    platform, end = config.chosen_platform(args.platform), None
    job = Job(str(args.plan), threads=args.threads, shard=args.shard, shards=platform.shards)
    try:
        if error := Ended.read(args.environment).error:
            raise Fatal(error)
        end = follow.measure(platform, job, args.log)
        error = follow.nothing_succeeded(end, job)
    except Fatal as failure:
        error = str(failure)
    write_json(args.output, Ended(platform.name, args.revision, end, error))
    undone = error or not end or end.statuses.keys() & {"postponed", *config.retry}
    files = map(Path, end.files if end else [])
    rely_on(f"{args.platform}.{args.shard}", args.revision, files, finished=not undone)
