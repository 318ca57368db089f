# The workflow's own environment, for `snakemake --sdm conda`. ./reproduce uses workflow.txt directly.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
