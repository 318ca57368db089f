from pathlib import Path

from accelbench.analysis.results import restore, save
from accelbench.render.tables import write_all
from accelbench.steps import step

with step(snakemake):
    results, verdicts = restore(snakemake.input.results), restore(snakemake.input.verdicts)
    save(write_all(results, verdicts, Path(snakemake.output.folder)), snakemake.output.tables)
