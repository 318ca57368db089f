from accelbench import receipts
from accelbench.measure import compile_ahead
from accelbench.steps import step
from accelbench.worker.job import Job

with step(snakemake) as this:
    platform = this.platform
    job = Job(
        snakemake.input.plan,
        threads=snakemake.threads,
        shard=int(snakemake.wildcards.shard),
        shards=platform.compile_jobs,
        compile_only=True,
    )
    compile_ahead(platform, receipts.read(snakemake.input.environment), job, this.log)
    receipts.write(snakemake.output[0], {})
