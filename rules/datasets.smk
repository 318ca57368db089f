rule matrices:
    output:
        "results/state/matrices.json",
    log:
        "logs/matrices.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        config=project.settings("scale", "suites", "spmm", "energy"),
        code=MEASURING_CODE,
        files=lambda wildcards: revision("matrices"),
    shell:
        "$ACCELBENCH_STAGE datasets.matrices {log} {params.files} {output}"


rule conv_layers:
    output:
        layers="results/state/layers.json",
        table="resources/conv_layers.csv",
    log:
        "logs/conv_layers.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        config=project.settings("scale", "suites", "conv"),
        code=MEASURING_CODE,
        files=lambda wildcards: revision("layers"),
    shell:
        "$ACCELBENCH_STAGE datasets.layers {log} {params.files} {output}"


rule traces:
    output:
        "results/state/traces.json",
    log:
        "logs/traces.log",
    priority: 1  # it takes longest
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        config=project.settings("scale", "suites", "models"),
        precisions=project.model_precisions,
        code=MEASURING_CODE,
        files=lambda wildcards: revision("traces"),
    shell:
        "$ACCELBENCH_STAGE datasets.traces {log} {params.files} {output}"


rule datasets:
    input:
        rules.matrices.output,
        rules.conv_layers.output,
        rules.traces.output,
