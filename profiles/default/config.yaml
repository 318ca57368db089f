# Snakemake applies this to every run of the workflow.
nolock: true            # the workflow holds a lock of its own, which no crash leaves behind
rerun-incomplete: true
forcerun: [figure]      # Snakemake cannot know what the rule `figures` left in that file
resources: [figure_files=64]  # so that those two rules never write at once
scheduler: greedy
# All but source-cache, which would need a writable home folder.
shared-fs-usage: [persistence, input-output, software-deployment, sources, storage-local-copies]
