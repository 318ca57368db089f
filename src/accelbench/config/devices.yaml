# The catalogue. docs/platforms.md describes each key; a config's `devices` adds and overrides.
# Peaks are dense TFLOP/s of the quickest unit, for the quickest board of that name. FP16's is with
# FP32 sums, which halves a GeForce's.

cpu:
  title: CPU
  backend: cpu
  precisions: [fp16, bf16, fp32, fp64, fp8, int8]
  recipe: cpu

nvidia:
  title: NVIDIA GPU
  backend: cuda
  precisions: [fp16, bf16, tf32, fp32, fp64, fp8, int8]
  recipe: cuda

v100:
  like: nvidia
  title: V100
  match: '\bV100(?!S\b)'
  precisions: [fp16, fp32, fp64]
  peaks: {fp16: 125, fp32: 15.7, fp64: 7.8}
  bandwidth_gbs: 900
  launcher: docker
  recipe: cuda-study

v100s:
  like: v100
  title: V100S
  match: '\bV100S\b'
  peaks: {fp16: 130, fp32: 16.4, fp64: 8.2}
  bandwidth_gbs: 1134

a100:
  like: nvidia
  title: A100
  match: '\bA100\b'
  peaks: {fp16: 312, bf16: 312, tf32: 156, fp32: 19.5, fp64: 19.5, int8: 624}
  bandwidth_gbs: 2039
  launcher: docker
  recipe: cuda-study

h100:
  like: nvidia
  title: H100
  match: '\bH100\b(?!.NVL)'
  peaks: {fp16: 989.4, bf16: 989.4, tf32: 494.7, fp32: 66.9, fp64: 66.9, fp8: 1978.9, int8: 1978.9}
  bandwidth_gbs: 3350

h200:
  like: h100
  title: H200
  match: '\bH200\b'
  bandwidth_gbs: 4800

h100-nvl:
  like: nvidia
  title: H100 NVL
  match: '\bH100.NVL'
  peaks: {fp16: 835.5, bf16: 835.5, tf32: 417.5, fp32: 60, fp64: 60}
  bandwidth_gbs: 3900

gh200:
  like: h100
  title: GH200
  match: '\bGH200\b'
  bandwidth_gbs: 4900

b200:
  like: nvidia
  title: B200
  match: '\bB200\b'
  base: pytorch/pytorch:2.10.0-cuda12.8-cudnn9-runtime
  peaks: {fp16: 2250, bf16: 2250, tf32: 1100, fp32: 75, fp64: 37}
  bandwidth_gbs: 7700

t4:
  like: nvidia
  title: T4
  match: '\bT4\b'
  precisions: [fp16, fp32, fp64, int8]
  peaks: {fp16: 65, fp32: 8.1}
  bandwidth_gbs: 320

a10:
  like: nvidia
  title: A10
  match: '\bA10\b'
  peaks: {fp16: 125, bf16: 125, tf32: 62.5, fp32: 31.2}
  bandwidth_gbs: 600

l4:
  like: nvidia
  title: L4
  match: '\bL4\b'
  peaks: {fp16: 121, bf16: 121, tf32: 60, fp32: 30.3}
  bandwidth_gbs: 300

l40s:
  like: nvidia
  title: L40S
  match: '\bL40S\b'
  peaks: {fp16: 362, bf16: 362, tf32: 183, fp32: 91.6}
  bandwidth_gbs: 864

rtx3090:
  like: nvidia
  title: RTX 3090
  match: '\bRTX 3090$'
  peaks: {fp16: 71, bf16: 71, tf32: 35.6, fp32: 35.6}
  bandwidth_gbs: 936

rtx4090:
  like: nvidia
  title: RTX 4090
  match: '\bRTX 4090$'
  peaks: {fp16: 165.2, bf16: 165.2, tf32: 82.6, fp32: 82.6}
  bandwidth_gbs: 1008

rtx5090:
  like: b200
  title: RTX 5090
  match: '\bRTX 5090$'
  peaks: {fp16: 209.5, bf16: 209.5, tf32: 104.8, fp32: 104.8}
  bandwidth_gbs: 1792

amd:
  title: AMD GPU
  backend: rocm
  precisions: [fp16, bf16, fp32, fp64, fp8, int8]
  recipe: rocm

mi100:
  like: amd
  title: MI100
  match: '\bMI100\b|gfx908|\b738c\b'  # older drivers give only the PCI id
  peaks: {fp16: 184.6, bf16: 92.3, fp32: 46.1, fp64: 11.5}
  bandwidth_gbs: 1228
  grid: {spmm: {implementations: [csr, coo]}}
  launcher: docker
  recipe: rocm-study

mi250:  # one of the card's two dies, which is what torch calls a device
  like: mi100
  title: MI250
  match: '(\bMI250\b|\b740c\b)(?!.*110 CUs)'
  peaks: {fp16: 181, bf16: 181, fp32: 45.3, fp64: 45.3}
  bandwidth_gbs: 1638

mi250x:  # one die too; drivers call both cards MI250X/MI250
  like: amd
  title: MI250X
  match: '\bMI250X\b(?!/MI250)|\b740[8c], 110 CUs'
  peaks: {fp16: 191.5, bf16: 191.5, fp32: 47.9, fp64: 47.9}
  bandwidth_gbs: 1638

mi210:
  like: amd
  title: MI210
  match: '\bMI210\b|\b740f\b'
  peaks: {fp16: 181, bf16: 181, fp32: 45.3, fp64: 45.3}
  bandwidth_gbs: 1638

mi300x:  # with fewer than 304 compute units it is a partition
  like: amd
  title: MI300X
  match: '(\bMI300X\b|\b74a1\b)(?!.*, (?!304)\d+ CUs)'
  peaks: {fp16: 1307.4, bf16: 1307.4, fp32: 163.4, fp64: 163.4, fp8: 2614.9, int8: 2614.9}
  bandwidth_gbs: 5300

gc200:
  title: GC200
  backend: ipu
  match: '\bGC200\b|IPU Mk2 at 1[0-4]\d\d MHz'  # a Bow IPU is a Mk2 at 1,850 MHz
  precisions: [fp16, fp32]
  variants: [stock]
  peaks: {fp16: 250, fp32: 62.5}
  bandwidth_gbs: 47500
  grid:
    gemm: {sizes: 10496}
    bert: {batches: 128}
    conv: {batches: 128}
    spmm: {widths: 4096, implementations: [coo]}
  unsupported: [csr, pyg, attention, transfer, stencil, apps, models]
  compile_jobs: 1
  launcher: docker
  recipe: poplar
  setup: /opt/setup-bash-env.sh

sn10:
  title: SN10
  backend: rdu
  match: '\bSN10\b|RDU with 4 tiles'
  precisions: [bf16]
  variants: [stock]
  peaks: {bf16: 325}
  unsupported: [spmm, square, attention, transfer, stencil, apps, models]
  compile_jobs: 1
  threads: 1
  python: /opt/sambaflow/venv/bin/python

xpu:
  title: Intel GPU
  backend: xpu
  precisions: [fp16, bf16, fp32, fp64]
  recipe: xpu

gaudi:
  title: Gaudi
  backend: hpu
  precisions: [bf16, fp32]
  variants: [stock]
  unsupported: [spmm]
  variables: {PT_HPU_LAZY_MODE: "0"}

apple:
  title: Apple GPU
  backend: mps
  precisions: [fp16, bf16, fp32]

cpu-jax:
  title: CPU with JAX
  backend: cpu-jax
  precisions: [fp16, bf16, fp32, fp64, fp8, int8]
  variants: [stock]
  grid: {spmm: {implementations: [csr, coo]}}
  unsupported: [pyg, allreduce, stencil, apps]
  recipe: cpu-jax

nvidia-jax:
  title: NVIDIA GPU with JAX
  backend: cuda-jax
  precisions: [fp16, bf16, tf32, fp32, fp64, fp8, int8]
  variants: [stock]
  grid: {spmm: {implementations: [csr, coo]}}
  unsupported: [pyg, allreduce, stencil, apps]

tpu:  # whichever generation it meets gives its results their title and ceilings
  title: TPU
  backend: tpu
  precisions: [bf16, fp32, fp8, int8]
  variants: [stock]
  unsupported: [spmm, allreduce, stencil, apps]
  recipe: tpu

# These ceilings are JAX's own figures, for what it calls a device: half a chip of v2, v3 and v7.
tpu-v2: {like: tpu, title: TPU v2, match: '^TPU v2$', peaks: {bf16: 23}, bandwidth_gbs: 358}
tpu-v3: {like: tpu, title: TPU v3, match: '^TPU v3$', peaks: {bf16: 70}, bandwidth_gbs: 412.5}
tpu-v4: {like: tpu, title: TPU v4, match: '^TPU v4$', peaks: {bf16: 275}, bandwidth_gbs: 1230}
tpu-v5e: {like: tpu, title: TPU v5e, match: '^TPU v5(e| lite)$', peaks: {bf16: 197, int8: 394}, bandwidth_gbs: 820}
tpu-v5p: {like: tpu, title: TPU v5p, match: '^TPU v5p?$', peaks: {bf16: 459, int8: 918}, bandwidth_gbs: 2460}
tpu-v6e: {like: tpu, title: TPU v6e, match: '^TPU v6(e| lite)$', peaks: {bf16: 920, fp8: 920, int8: 1840}, bandwidth_gbs: 1640}
tpu-v7: {like: tpu, title: TPU v7, match: '^TPU7x?$', peaks: {bf16: 1155, fp8: 2300}, bandwidth_gbs: 3700}
