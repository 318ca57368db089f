# Snakemake applies this to every run of the workflow.
nolock: true            # the workflow holds a lock of its own, which no crash leaves behind
rerun-incomplete: true
scheduler: greedy
