from accelbench import receipts
from accelbench.measure import measure
from accelbench.steps import step
from accelbench.worker.job import Job

with step(snakemake) as this:
    platform = this.platform
    job = Job(
        snakemake.input.plan,
        threads=snakemake.params.worker_threads,
        shard=int(snakemake.wildcards.shard),
        shards=platform.shards,
    )
    receipt = measure(platform, receipts.read(snakemake.input.environment), job, this.log)
    receipts.write(snakemake.output[0], receipt)
