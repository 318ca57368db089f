from accelbench import receipts
from accelbench.plan import Planner
from accelbench.steps import step

with step(snakemake) as this:
    matrices = receipts.read(snakemake.input.matrices)["matrices"]
    layers = receipts.read(snakemake.input.layers)["layers"]
    receipts.write(
        snakemake.output[0], Planner(this.config, this.platform, matrices, layers).plan()
    )
