# The study's ROCm 5.3. AMD's image has PyTorch 1.12.1; none was found with the study's 1.13.0.
ARG BASE=rocm/pytorch:rocm5.3_ubuntu20.04_py3.7_pytorch_1.12.1
FROM ${BASE}
COPY inputs /inputs
RUN python3 -m pip install --no-cache-dir -r /inputs/worker.txt
