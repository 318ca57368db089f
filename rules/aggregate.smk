rule aggregate:
    input:
        project.measured(),
    output:
        measurements="results/measurements.csv",
        summary="results/summary.csv",
        models="results/models.csv",
        operators="results/model_operators.csv",
        shown=directory("results/state/shown"),
    log:
        "logs/aggregate.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        config=project.settings(
            "platforms", "run", "baseline", "archived", "show", "devices"
        ),
        code=ANALYSIS_CODE,
        data=PAPER_DATA,
        journal=fingerprints.of_journal,
    shell:
        "$ACCELBENCH_STAGE aggregate.aggregate {log} {output}"


rule claims:
    input:
        rules.aggregate.output.shown,
    output:
        table="results/claims.csv",
        verdicts="results/state/verdicts.json",
    log:
        "logs/claims.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        config=project.settings("claims"),
    shell:
        "$ACCELBENCH_STAGE aggregate.claims {log} {input} {output}"
