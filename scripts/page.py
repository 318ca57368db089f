"""Writes the interactive page."""

from accelbench.analysis.results import Results
from accelbench.render.page.write import write
from accelbench.render.tables.table import read_tables
from accelbench.study.evidence import Evidence
from accelbench.study.listing import read_verdicts
from accelbench.workflow.outputs import claim
from accelbench.workflow.stage import stage

with stage(__doc__, "shown", "verdicts", "tables", "output") as (config, args):
    evidence = Evidence(Results.read(args.shown, config))
    write(evidence, read_verdicts(args.verdicts), read_tables(args.tables), args.output)
    claim([args.output])
