# The study's Python and PyTorch, on the CPU: devices: {cpu: {environment: cpu-study}}
channels: [conda-forge]
dependencies:
  - python=3.7.12
  - pytorch=1.12.1=cpu*
  - numpy=1.21.6
