from pathlib import Path

from accelbench import receipts
from accelbench.datasets.layers import write_table
from accelbench.inputs import collect_layers
from accelbench.steps import step

with step(snakemake) as this:
    write_table(Path(snakemake.output.table))
    receipts.write(snakemake.output.layers, collect_layers(this.config))
