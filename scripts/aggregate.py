"""Turns the journal into the CSV files, and into what the later stages show."""

from accelbench import load
from accelbench.analysis.columns import PUBLIC
from accelbench.analysis.headlines import headlines
from accelbench.analysis.measurements import write_csv
from accelbench.workflow.outputs import claim
from accelbench.workflow.stage import stage

with stage(__doc__, "measurements", "summary", "models", "operators", "shown") as (config, args):
    results = load(".", config)
    write_csv(results.table[PUBLIC], args.measurements)
    write_csv(results.summary, args.summary)
    write_csv(results.models, args.models)
    write_csv(results.model_operators, args.operators)
    claim([args.measurements, args.summary, args.models, args.operators])
    results.save(args.shown)
    (args.shown / "headlines.txt").write_text(headlines(results))
