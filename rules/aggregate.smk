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
        code=project.code("aggregate"),
        config=project.settings(
            "platforms", "run", "baseline", "archived", "show", "devices"
        ),
        data=PAPER_DATA,
        journal=fingerprints.of_journal,
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/aggregate.py --log {log} '
        "--measurements {output.measurements} --summary {output.summary} "
        "--models {output.models} --operators {output.operators} --shown {output.shown}"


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
        code=project.code("claims"),
        config=project.settings("claims"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/claims.py --log {log} '
        "--shown {input} --table {output.table} --verdicts {output.verdicts}"
