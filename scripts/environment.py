from accelbench import receipts
from accelbench.measure import prepare_environment
from accelbench.steps import step

with step(snakemake) as this:
    receipts.write(snakemake.output[0], prepare_environment(this.platform, this.log))
