# JAX on the CPU. It needs no torch.
ARG BASE=python:3.11.13-slim-bookworm
FROM ${BASE}
COPY inputs /inputs
RUN python3 -m pip install --no-cache-dir "jax==0.10.2" numpy==2.4.6
