rule plan:
    input:
        expand("results/state/{platform}/plan.json", platform=session.platforms),


rule environments:
    input:
        expand("results/state/{platform}/environment.json", platform=session.platforms),


rule measure:
    input:
        session.receipts(),


rule platform_plan:
    input:
        matrices=rules.matrices.output[0],
        layers=rules.conv_layers.output.layers,
    output:
        "results/state/{platform}/plan.json",
    log:
        "logs/{platform}/plan.log",
    conda:
        "../envs/workflow.yaml"
    params:
        config=session.request(),
    script:
        "../scripts/plan.py"


rule environment:
    """Builds the platform's image or environment, where it has one."""
    input:
        "results/state/{platform}/environment.due",
    output:
        "results/state/{platform}/environment.json",
    log:
        "logs/{platform}/environment.log",
    conda:
        "../envs/workflow.yaml"
    params:
        config=session.digest("launcher", "devices"),
    script:
        "../scripts/environment.py"


rule compile:
    """Compiles ahead for the IPU and the RDU, holding no device."""
    input:
        plan=rules.platform_plan.output[0],
        environment=rules.environment.output[0],
    output:
        "results/state/{platform}/compiled.{shard}.json",
    log:
        "logs/{platform}/compile.{shard}.log",
    conda:
        "../envs/workflow.yaml"
    threads: lambda wildcards: session.platforms[wildcards.platform].slurm.cpus
    resources:
        **session.slurm(with_device=False),
    script:
        "../scripts/compile.py"


rule sweep:
    """Appends to the journal, which is no rule's output and so is never deleted."""
    input:
        plan=rules.platform_plan.output[0],
        environment=rules.environment.output[0],
        compiled=lambda wildcards: session.compiled(wildcards.platform),
        due="results/state/{platform}/measured.{shard}.due",
    output:
        "results/state/{platform}/measured.{shard}.json",
    log:
        "logs/{platform}/measure.{shard}.log",
    conda:
        "../envs/workflow.yaml"
    threads: lambda wildcards: session.cores(wildcards.platform)
    resources:
        **session.slurm(with_device=True),
    params:
        worker_threads=lambda wildcards: session.threads(wildcards.platform),
    script:
        "../scripts/sweep.py"
