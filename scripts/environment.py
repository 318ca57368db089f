"""Builds a platform's image or environment. A failure is written down, and stops no other."""

from accelbench.host.errors import Fatal
from accelbench.host.paths import write_json
from accelbench.launch import follow
from accelbench.workflow.fingerprints import rely_on
from accelbench.workflow.stage import Ended, stage

with stage(__doc__, "output", platform=str, revision=str) as (config, args):
    platform, error = config.chosen_platform(args.platform), ""
    try:
        follow.prepare(platform, args.log)
    except Fatal as failure:
        error = str(failure)
    write_json(args.output, Ended(platform.name, args.revision, None, error))
    rely_on(f"{args.platform}.environment", args.revision, [], finished=not error)
