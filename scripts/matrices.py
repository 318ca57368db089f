"""Fetches or builds the sparse matrices that the config names."""

from accelbench.host.paths import write_json
from accelbench.plan.inputs import collect_matrices
from accelbench.workflow.fingerprints import rely_on
from accelbench.workflow.stage import stage

with stage(__doc__, "output", revision=str) as (config, args):
    found, files = collect_matrices(config)
    write_json(args.output, found)
    rely_on("matrices", args.revision, files)
