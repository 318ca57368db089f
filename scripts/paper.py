"""Fills in the paper's templates, typesets it if there is TeX, and packs its source."""

import shutil

from accelbench.analysis.results import Results
from accelbench.host.paths import RESULTS, read_json
from accelbench.host.tex import tex_engine
from accelbench.render import manuscript, paper
from accelbench.render.tables.table import read_tables
from accelbench.study.evidence import Evidence
from accelbench.study.listing import read_verdicts
from accelbench.workflow.outputs import claim, publish
from accelbench.workflow.stage import stage

with stage(__doc__, "shown", "verdicts", "figures", "tables", "latex", "zipped") as (config, args):
    evidence = Evidence(Results.read(args.shown, config))
    captions, tables = read_json(args.figures / "index.json"), read_tables(args.tables)
    text, templates = paper.source(evidence, read_verdicts(args.verdicts), captions, tables)
    files = manuscript.gather(text, templates, config.paper, args.figures, args.latex)
    if engine := tex_engine():
        manuscript.typeset(engine, args.latex, args.log)
        files += args.latex.glob("paper.bbl")  # for a site that does not run BibTeX
        claim([shutil.copyfile(args.latex / "paper.pdf", RESULTS / "paper.pdf")])
    manuscript.pack(files, args.latex, args.zipped)
    claim([args.zipped])
    publish(files, args.latex)
