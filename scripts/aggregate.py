from pathlib import Path

from accelbench import receipts
from accelbench.analysis.aggregate import aggregate
from accelbench.analysis.results import save
from accelbench.render.headlines import headlines
from accelbench.steps import step

with step(snakemake) as this:
    output = snakemake.output
    results, receipt = aggregate(
        this.config, snakemake.input.measured, Path(output.measurements), Path(output.summary)
    )
    save(results, output.results)
    Path(output.headlines).write_text(headlines(results))
    receipts.write(output.receipt, receipt)
