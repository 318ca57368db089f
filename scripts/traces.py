"""Traces each step of the config's models into its calls."""

from accelbench.host.paths import write_json
from accelbench.plan.inputs import collect_traces
from accelbench.workflow.fingerprints import rely_on
from accelbench.workflow.stage import stage

with stage(__doc__, "output", revision=str) as (config, args):
    found, files = collect_traces(config, config.chosen_platforms())
    write_json(args.output, found)
    rely_on("traces", args.revision, files, finished=not found["refused"])
