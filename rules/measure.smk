rule platform_plan:
    input:
        rules.matrices.output,
        rules.conv_layers.output.layers,
        rules.traces.output,
    output:
        "results/state/{platform}/plan.json",
    log:
        "logs/{platform}/plan.log",
    localrule: True
    conda:
        "../envs/workflow.yaml"
    params:
        config=project.settings_without(
            "platforms", "baseline", "archived", "show", "claims", "paper"
        ),
        code=MEASURING_CODE,
    shell:
        "$ACCELBENCH_STAGE measure.plan {log} {wildcards.platform} {input} {output}"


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
        launcher=project.launcher,
        code=MEASURING_CODE,
        attempt=lambda wildcards: revision(f"{wildcards.platform}.environment"),
    shell:
        "$ACCELBENCH_STAGE measure.environment {log} {wildcards.platform} {params.attempt} {output}"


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
    shell:
        "$ACCELBENCH_STAGE measure.compile_ahead {log} {wildcards.platform} {wildcards.shard} "
        "{threads} {input.plan} {output}"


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
        worker_threads=project.threads,
        machine=project.machine,
        journal=lambda wildcards: revision(f"{wildcards.platform}.{wildcards.shard}"),
    shell:
        "$ACCELBENCH_STAGE measure.sweep {log} {wildcards.platform} {wildcards.shard} "
        "{params.worker_threads} {params.journal} {input.plan} {input.environment} {output}"


rule plan:
    input:
        expand(rules.platform_plan.output, platform=project.platforms),


rule environments:
    input:
        expand(rules.environment.output, platform=project.platforms),


rule measure:
    input:
        project.measured(),
