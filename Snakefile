# From the datasets to the paper. Each named target runs alone: snakemake TARGET --cores all

from snakemake.utils import min_version

min_version("9.27")


report: "paper/captions/workflow.rst"


include: "rules/common.smk"
include: "rules/datasets.smk"
include: "rules/measure.smk"
include: "rules/aggregate.smk"
include: "rules/paper.smk"


rule all:
    default_target: True
    input:
        rules.aggregate.output,
        rules.claims.output,
        rules.page.output,
        rules.figures.output,
        rules.tables.output,
        rules.paper.output,


onstart:
    project.begin()


onsuccess:
    project.end()
