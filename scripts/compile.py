"""Compiles a share of a platform's cases. What fails is compiled, or reported, by the sweep."""

from accelbench.host.paths import write_json
from accelbench.launch import follow
from accelbench.worker.records.job import Job
from accelbench.workflow.stage import stage

with stage(__doc__, "output", platform=str, shard=int, threads=int, plan=str) as (config, args):
    platform = config.chosen_platform(args.platform)
    share = {"shard": args.shard, "shards": platform.compile_jobs}
    job = Job(args.plan, threads=args.threads, compile_only=True, **share)
    write_json(args.output, {"errors": follow.compile_ahead(platform, job, args.log)})
