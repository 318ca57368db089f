"""Draws one figure, and prints its caption."""

from accelbench import plot
from accelbench.analysis.results import Results
from accelbench.host.terminal import console
from accelbench.render.figures.draw import save
from accelbench.workflow.outputs import claim
from accelbench.workflow.stage import stage

with stage(__doc__, "shown", "pdf", "png", name=str) as (config, args):
    figure = plot(Results.read(args.shown, config), args.name)
    save(figure, args.pdf, args.png)
    claim([args.pdf, args.png])
    console.print(figure.get_label())
