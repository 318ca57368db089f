# Poplar 3.3 with PopTorch, and Graphcore's add-ons for static PopSparse.
ARG BASE=graphcore/pytorch:3.3.0-ubuntu-20.04-20230703
FROM ${BASE}
RUN apt-get update \
 && apt-get install -y --no-install-recommends git make g++ \
 && rm -rf /var/lib/apt/lists/* \
 && bash -c 'source /opt/setup-bash-env.sh && python3 -m pip install --no-cache-dir \
    git+https://github.com/graphcore-research/poptorch-experimental-addons@beb12678d1e7ea2c033bd061d32167be262dfa58'
