rule figures:
    input:
        results=rules.aggregate.output.results,
        code=session.sources(
            "render/fig*.py", "render/style.py", "render/captions.py", "suites/*.py"
        ),
    output:
        folder=report(
            directory("results/figures"),
            patterns=["{name}.png"],
            caption="../paper/captions/figure.rst",
            category="Figures",
        ),
        captions="results/state/figures.json",
    log:
        "logs/figures.log",
    conda:
        "../envs/workflow.yaml"
    threads: 8
    params:
        captions=lambda wildcards: CAPTIONS,
    script:
        "../scripts/figures.py"


rule tables:
    input:
        results=rules.aggregate.output.results,
        verdicts=rules.claims.output.verdicts,
        code=session.sources("render/*tables.py", "render/latex.py"),
        data=list(paths.PAPER.glob("data/*.csv")),
    output:
        folder=directory("results/tables"),
        tables="results/state/tables.pickle",
    log:
        "logs/tables.log",
    conda:
        "../envs/workflow.yaml"
    script:
        "../scripts/tables.py"


rule paper:
    input:
        results=rules.aggregate.output.results,
        verdicts=rules.claims.output.verdicts,
        figures=rules.figures.output.captions,
        tables=rules.tables.output.tables,
        folders=["results/figures", "results/tables"],
        code=session.sources("render/paper.py", "render/findings.py"),
        source=[*paths.PAPER.glob("*.tex"), *paths.PAPER.glob("*.bib")],
    output:
        report("results/paper.pdf", category="Paper"),
    log:
        "logs/paper.log",
    conda:
        "../envs/workflow.yaml"
    script:
        "../scripts/paper.py"


rule page:
    input:
        results=rules.aggregate.output.results,
        verdicts=rules.claims.output.verdicts,
        tables=rules.tables.output.tables,
        code=session.sources("render/page.*", "render/findings.py", "render/style.py"),
    output:
        "results/report.html",
    log:
        "logs/page.log",
    conda:
        "../envs/workflow.yaml"
    script:
        "../scripts/page.py"


rule report:
    input:
        rules.page.output,
