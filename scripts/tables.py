"""Writes every table that has rows, and copies them to results/tables/."""

from accelbench.analysis.results import Results
from accelbench.render.tables.write import write_all
from accelbench.study.evidence import Evidence
from accelbench.study.listing import read_verdicts
from accelbench.workflow.fingerprints import rely_on
from accelbench.workflow.outputs import publish
from accelbench.workflow.stage import stage

with stage(__doc__, "shown", "verdicts", "output", revision=str) as (config, args):
    evidence = Evidence(Results.read(args.shown, config))
    write_all(evidence, read_verdicts(args.verdicts), args.output)
    files = [*args.output.glob("*.tex"), *args.output.glob("*.csv")]
    rely_on("tables", args.revision, publish(files, args.output))
