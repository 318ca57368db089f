# The study's NVIDIA stack without a container: devices: {a100: {environment: cuda-study}}
channels: [conda-forge]
dependencies:
  - python=3.7.12
  - pip
  - pip:
      - --extra-index-url https://download.pytorch.org/whl/cu116
      - torch==1.12.1+cu116
      - numpy==1.21.6
      - torch-geometric==2.3.1
      - nvidia-ml-py==12.535.161
