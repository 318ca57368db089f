from pathlib import Path

from accelbench.analysis.results import restore
from accelbench.render import page
from accelbench.steps import step

with step(snakemake):
    given = snakemake.input
    page.write(
        restore(given.results),
        restore(given.verdicts),
        restore(given.tables),
        Path(snakemake.output[0]),
    )
