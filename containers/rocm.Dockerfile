# A current AMD stack.
ARG BASE=rocm/pytorch:rocm6.4.3_ubuntu24.04_py3.12_pytorch_release_2.6.0
FROM ${BASE}
COPY inputs /inputs
RUN python3 -m pip install --no-cache-dir -r /inputs/worker.txt
