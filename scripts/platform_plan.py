"""Expands the config's grids into one platform's list of cases."""

from accelbench.host.paths import read_json, write_json
from accelbench.plan.planner import Planner
from accelbench.workflow.stage import stage

with stage(__doc__, "matrices", "layers", "traces", "output", platform=str) as (config, args):
    datasets = map(read_json, (args.matrices, args.layers, args.traces))
    planner = Planner(config, config.chosen_platform(args.platform), *datasets)
    write_json(args.output, planner.plan())
