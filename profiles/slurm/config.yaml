# accelbench run --profile slurm; each platform's partition and devices come from the config.
executor: slurm
jobs: 16
retries: 3              # a job cut off by the wall limit resumes from the journal
keep-going: true
latency-wait: 60
slurm-status-command: squeue    # needs no accounting database
