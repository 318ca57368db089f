rule datasets:
    input:
        "results/state/matrices.json",
        "results/state/layers.json",


rule matrices:
    input:
        "results/state/matrices.due",
    output:
        "results/state/matrices.json",
    log:
        "logs/matrices.log",
    conda:
        "../envs/workflow.yaml"
    params:
        suites=session.chosen_suites(),
        config=session.digest("scale", "spmm", "energy"),
    script:
        "../scripts/matrices.py"


rule conv_layers:
    input:
        "results/state/layers.due",
    output:
        layers="results/state/layers.json",
        table="resources/conv_layers.csv",
    log:
        "logs/conv_layers.log",
    conda:
        "../envs/workflow.yaml"
    params:
        suites=session.chosen_suites(),
        config=session.digest("scale", "conv"),
    script:
        "../scripts/conv_layers.py"
