from pathlib import Path

from accelbench import receipts
from accelbench.analysis.evidence import Evidence
from accelbench.analysis.results import restore
from accelbench.render import paper
from accelbench.steps import step

with step(snakemake) as this:
    given = snakemake.input
    evidence = Evidence(restore(given.results), this.config)
    text = paper.source(
        evidence, restore(given.verdicts), receipts.read(given.figures), restore(given.tables)
    )
    paper.build(text, Path(snakemake.output[0]), this.log)
