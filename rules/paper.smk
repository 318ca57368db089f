# Figures and tables are made in results/state/ and then copied into results/, since Snakemake would
# empty a folder that is an output, users' files and all.


rule figures:
    input:
        rules.aggregate.output.shown,
        rules.claims.output.verdicts,
    output:
        report(
            directory("results/state/figures"),
            patterns=["{name}.png"],
            caption="../paper/captions/figure.rst",
            category="Figures",
        ),
    log:
        "logs/figures.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    threads: 8
    params:
        code=ALL_CODE,
        style=project.style,
        captions=lambda wildcards: CAPTIONS,
        copies=lambda wildcards: revision("figures"),
    shell:
        "$ACCELBENCH_STAGE paper.figures {log} {threads} {params.copies} {input} {output}"


rule tables:
    input:
        rules.aggregate.output.shown,
        rules.claims.output.verdicts,
    output:
        directory("results/state/tables"),
    log:
        "logs/tables.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        code=ALL_CODE,
        copies=lambda wildcards: revision("tables"),
    shell:
        "$ACCELBENCH_STAGE paper.tables {log} {params.copies} {input} {output}"


rule paper:
    input:
        rules.aggregate.output.shown,
        rules.claims.output.verdicts,
        rules.figures.output,
        rules.tables.output,
    output:
        latex=directory("results/state/latex"),
        zipped="results/paper-source.zip",
        pdf=report("results/paper.pdf", category="Paper") if tex_engine() else [],
    log:
        "logs/paper.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        config=project.settings("paper"),
        templates=PAPER_FILES,
        authors_files=project.authors_files,
    shell:
        "$ACCELBENCH_STAGE paper.paper {log} {input} {output.latex} {output.zipped}"


rule page:
    input:
        rules.aggregate.output.shown,
        rules.claims.output.verdicts,
        rules.tables.output,
    output:
        "results/report.html",
    log:
        "logs/page.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        config=project.settings("paper"),
    shell:
        "$ACCELBENCH_STAGE paper.page {log} {input} {output}"


rule report:
    input:
        rules.page.output,
