# From the datasets to the paper. Each named target runs alone: snakemake TARGET --cores all

from snakemake.utils import min_version

from accelbench import paths
from accelbench.render.captions import CAPTIONS
from accelbench.session import Session
from accelbench.tex import tex_engine

min_version("9.27")

session = Session(workflow)
config = session.values


report: "paper/captions/workflow.rst"


wildcard_constraints:
    platform="[a-z0-9_-]+",
    shard="[0-9]+",


localrules:
    matrices,
    conv_layers,
    platform_plan,
    environment,
    aggregate,
    claims,
    figures,
    tables,
    paper,
    page,


rule all:
    default_target: True
    input:
        "results/measurements.csv",
        "results/summary.csv",
        "results/claims.csv",
        "results/report.html",
        "results/figures",
        "results/tables",
        "results/paper.pdf" if tex_engine() else [],


include: "rules/datasets.smk"
include: "rules/measure.smk"
include: "rules/aggregate.smk"
include: "rules/paper.smk"


onstart:
    session.start()


onsuccess:
    session.finish()


onerror:
    session.fail()
