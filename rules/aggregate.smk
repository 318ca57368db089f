rule aggregate:
    input:
        measured=session.receipts(),
        due="results/state/aggregate.due",
        code=session.sources("analysis/*.py"),
    output:
        measurements="results/measurements.csv",
        summary="results/summary.csv",
        results="results/state/results.pickle",
        headlines="results/state/summary.txt",
        receipt="results/state/aggregate.json",
    log:
        "logs/aggregate.log",
    conda:
        "../envs/workflow.yaml"
    params:
        config=session.digest("platforms", "run", "baseline", "archived", "devices"),
    script:
        "../scripts/aggregate.py"


rule claims:
    input:
        results=rules.aggregate.output.results,
    output:
        table="results/claims.csv",
        verdicts="results/state/verdicts.pickle",
    log:
        "logs/claims.log",
    conda:
        "../envs/workflow.yaml"
    params:
        config=session.digest("claims"),
    script:
        "../scripts/claims.py"
