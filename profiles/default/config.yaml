# Snakemake applies this to every run of the workflow.
nolock: true            # the workflow holds a lock of its own, which no crash leaves behind
rerun-incomplete: true
forcerun: [figure]      # Snakemake cannot know what the rule `figures` left in that file
scheduler: greedy
# All but source-cache, which would need a writable home folder.
shared-fs-usage: [persistence, input-output, software-deployment, sources, storage-local-copies]
