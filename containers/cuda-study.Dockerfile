# The study's NVIDIA stack: PyTorch 1.12.1 on CUDA 11.6. The wheel brings CUDA's libraries with it.
ARG BASE=python:3.9.18-slim-bullseye
FROM ${BASE}
COPY inputs /inputs
RUN python3 -m pip install --no-cache-dir --extra-index-url https://download.pytorch.org/whl/cu116 \
    torch==1.12.1+cu116 numpy==1.23.5 -r /inputs/worker.txt
