from accelbench import receipts
from accelbench.inputs import collect_matrices
from accelbench.steps import step

with step(snakemake) as this:
    receipts.write(snakemake.output[0], collect_matrices(this.config))
