rule matrices:
    output:
        "results/state/matrices.json",
    log:
        "logs/matrices.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        code=project.code("matrices"),
        config=project.settings("scale", "suites", "spmm", "energy"),
        files=lambda wildcards: revision("matrices"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/matrices.py --log {log} '
        "--revision {params.files} --output {output}"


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
        code=project.code("conv_layers"),
        config=project.settings("scale", "suites", "conv"),
        files=lambda wildcards: revision("layers"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/conv_layers.py --log {log} '
        "--revision {params.files} --layers {output.layers} --table {output.table}"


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
        code=project.code("traces"),
        config=project.settings("scale", "suites", "models"),
        precisions=project.model_precisions,
        files=lambda wildcards: revision("traces"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/traces.py --log {log} '
        "--revision {params.files} --output {output}"


rule datasets:
    input:
        rules.matrices.output,
        rules.conv_layers.output,
        rules.traces.output,
