from pathlib import Path

from accelbench import receipts
from accelbench.analysis.results import restore
from accelbench.render.figures import draw_all
from accelbench.steps import step

with step(snakemake):
    figures = draw_all(
        restore(snakemake.input.results), Path(snakemake.output.folder), snakemake.threads
    )
    receipts.write(snakemake.output.captions, figures)
