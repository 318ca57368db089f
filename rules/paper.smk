# Figures and tables are made in results/state/ and then copied into results/, since Snakemake would
# empty a folder that is an output, users' files and all.


rule figure:
    """One figure alone, whenever it is asked for by its file."""
    input:
        rules.aggregate.output.shown,
    output:
        # With `update`, a mistake in the options leaves the last figure in place.
        pdf=update("results/figures/{figure}.pdf"),
        png=update("results/figures/{figure}.png"),
    log:
        "logs/figure.{figure}.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    resources:
        figure_files=1,
    params:
        code=project.code("figure"),
        config=project.settings("figures", "claims"),
        style=project.style,
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/figure.py --log {log} '
        "--name {wildcards.figure} --shown {input} --pdf {output.pdf} --png {output.png}"


rule figures:
    """All of them in one job, since loading the libraries takes longer than drawing one."""
    input:
        rules.aggregate.output.shown,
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
    # It draws on every core, but lets the short `claims` and `tables` run beside it.
    threads: lambda wildcards: max(1, (project.local_cores() or 1) - 1)
    resources:
        processes=lambda wildcards: project.local_cores() or 2,
        figure_files=64,
    params:
        code=project.code("figures"),
        config=project.settings("figures", "claims"),
        style=project.style,
        captions=lambda wildcards: {p.file: p.caption for p in plots.PLOTS.values()},
        copies=lambda wildcards: revision("figures"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/figures.py --log {log} '
        "--shown {input} --processes {resources.processes} --revision {params.copies} --output {output}"


rule tables:
    input:
        shown=rules.aggregate.output.shown,
        verdicts=rules.claims.output.verdicts,
    output:
        directory("results/state/tables"),
    log:
        "logs/tables.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        code=project.code("tables"),
        copies=lambda wildcards: revision("tables"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/tables.py --log {log} '
        "--shown {input.shown} --verdicts {input.verdicts} "
        "--revision {params.copies} --output {output}"


rule paper:
    input:
        shown=rules.aggregate.output.shown,
        verdicts=rules.claims.output.verdicts,
        figures=rules.figures.output,
        tables=rules.tables.output,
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
        code=project.code("paper"),
        config=project.settings("paper"),
        templates=PAPER_FILES,
        authors_files=project.authors_files,
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/paper.py --log {log} '
        "--shown {input.shown} --verdicts {input.verdicts} --figures {input.figures} "
        "--tables {input.tables} --latex {output.latex} --zipped {output.zipped}"


rule page:
    input:
        shown=rules.aggregate.output.shown,
        verdicts=rules.claims.output.verdicts,
        tables=rules.tables.output,
    output:
        "results/report.html",
    log:
        "logs/page.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        code=project.code("page"),
        config=project.settings("paper"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/page.py --log {log} '
        "--shown {input.shown} --verdicts {input.verdicts} --tables {input.tables} "
        "--output {output}"


rule report:
    input:
        rules.page.output,
