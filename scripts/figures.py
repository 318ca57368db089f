"""Draws every figure that has data, and copies them to results/figures/."""

from accelbench.analysis.results import Results
from accelbench.host.paths import write_json
from accelbench.render.figures.draw import draw_all
from accelbench.workflow.fingerprints import rely_on
from accelbench.workflow.outputs import publish
from accelbench.workflow.stage import stage

with stage(__doc__, "shown", "output", processes=int, revision=str) as (config, args):
    captions = draw_all(Results.read(args.shown, config), args.output, args.processes)
    write_json(args.output / "index.json", captions)
    files = [*args.output.glob("*.pdf"), *args.output.glob("*.png")]
    rely_on("figures", args.revision, publish(files, args.output))
