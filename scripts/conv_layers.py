"""Lists the distinct Conv2D layers of the networks that the config names."""

from accelbench.datasets.models.layers import write_table
from accelbench.host.paths import write_json
from accelbench.plan.inputs import collect_layers
from accelbench.workflow.fingerprints import rely_on
from accelbench.workflow.outputs import claim
from accelbench.workflow.stage import stage

with stage(__doc__, "layers", "table", revision=str) as (config, args):
    found, files = collect_layers(config)
    write_json(args.layers, found)
    write_table(args.table)
    claim([args.table])
    rely_on("layers", args.revision, files)
