rule platform_plan:
    input:
        matrices=rules.matrices.output,
        layers=rules.conv_layers.output.layers,
        traces=rules.traces.output,
    output:
        "results/state/{platform}/plan.json",
    log:
        "logs/{platform}/plan.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        code=project.code("platform_plan"),
        config=project.settings_without(
            "platforms", "baseline", "archived", "show", "claims", "figures", "paper"
        ),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/platform_plan.py --log {log} '
        "--platform {wildcards.platform} --matrices {input.matrices} "
        "--layers {input.layers} --traces {input.traces} --output {output}"


rule environment:
    """Builds the platform's image or environment, where it has one."""
    output:
        "results/state/{platform}/prepared.json",
    log:
        "logs/{platform}/environment.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        code=project.code("environment"),
        launcher=project.launcher,
        attempt=lambda wildcards: revision(f"{wildcards.platform}.environment"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/environment.py --log {log} '
        "--platform {wildcards.platform} --revision {params.attempt} --output {output}"


rule compile:
    """Compiles ahead for the IPU and the RDU, holding no device."""
    input:
        plan=rules.platform_plan.output,
        environment=rules.environment.output,
    output:
        "results/state/{platform}/compiled.{shard}.json",
    log:
        "logs/{platform}/compile.{shard}.log",
    conda:
        "../envs/workflow.yaml"
    threads: lambda wildcards: project.platforms[wildcards.platform].slurm.cpus
    resources:
        **project.slurm("slurm_account", "runtime", "mem_mb"),
    params:
        code=project.code("compile"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/compile.py --log {log} '
        "--platform {wildcards.platform} --shard {wildcards.shard} --threads {threads} "
        "--plan {input.plan} --output {output}"


rule sweep:
    """Appends to the journal, which is no rule's output and so is never deleted."""
    input:
        plan=rules.platform_plan.output,
        environment=rules.environment.output,
        compiled=project.compiled,
    output:
        "results/state/{platform}/swept.{shard}.json",
    log:
        "logs/{platform}/measure.{shard}.log",
    conda:
        "../envs/workflow.yaml"
    threads: project.cores
    resources:
        **project.slurm(),
    params:
        code=project.code("sweep"),
        worker_threads=project.threads,
        machine=project.machine,
        journal=lambda wildcards: revision(f"{wildcards.platform}.{wildcards.shard}"),
    shell:
        '$ACCELBENCH_PYTHON "$ACCELBENCH_WORKFLOW"/scripts/sweep.py --log {log} '
        "--platform {wildcards.platform} --shard {wildcards.shard} "
        "--threads {params.worker_threads} --revision {params.journal} "
        "--plan {input.plan} --environment {input.environment} --output {output}"


rule plan:
    input:
        expand(rules.platform_plan.output, platform=project.platforms),


rule environments:
    input:
        expand(rules.environment.output, platform=project.platforms),


rule measure:
    input:
        project.measured(),
