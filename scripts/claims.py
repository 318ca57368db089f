"""Gives a verdict on each of the study's claims and published cells."""

from accelbench.analysis.measurements import write_csv
from accelbench.analysis.results import Results
from accelbench.host.paths import write_json
from accelbench.study.claims import Judge
from accelbench.study.evidence import Evidence
from accelbench.study.listing import claims_table
from accelbench.workflow.outputs import claim
from accelbench.workflow.stage import stage

with stage(__doc__, "shown", "table", "verdicts") as (config, args):
    evidence = Evidence(Results.read(args.shown, config))
    verdicts = Judge(evidence).verdicts()
    write_csv(claims_table(evidence, verdicts), args.table)
    claim([args.table])
    write_json(args.verdicts, [vars(verdict) for verdict in verdicts])
