# The defaults. Your own file holds only what differs: accelbench run --configfile mine.yaml
# An empty value means "as the scale or the device has it". docs/configuration.md has every key.

scale: quick        # smoke (seconds) | quick (minutes) | paper (the study's whole grid)
platforms: [auto]   # names from the catalogue; auto is what this machine has; [] only redraws
suites:             # gemm bert conv spmm elementwise attention transfer stencil apps energy models external
precisions:         # fp16 bf16 tf32 fp32 fp64; for matrix products also fp8 int8
variants:           # stock: the study's plain call. tuned: the fastest library route
run: default        # a new name measures everything afresh, and keeps the earlier runs
retry: []           # statuses to measure again, such as [crashed]
thin: 1             # keep one case in so many, evenly over each grid

launcher:           # native | docker | apptainer
threads:            # the worker's; by default every physical core that --cores allows
devices: {}         # adds to the catalogue, or overrides its entries

# A list given here replaces the scale's.
gemm: {}            # sizes: [256, [128, 64, 4096]]   (n, or [m, n, k])
bert: {}            # batches: [1], shapes: [[128, 12]]   ([sequence, heads])
conv: {}            # models: [resnet18, "net.py:build"], batches: [1]
spmm:               # matrices: [HB/bcsstk13, my/graph.mtx], widths: [8], implementations: [csr]
  mirror: https://sparse.tamu.edu   # a URL or a folder
elementwise: {}     # sizes: [1024], functions: [relu]
attention: {}       # shapes: [[32, 8, 128]] ([heads, key heads, size]), sequences: [2048], batches: [1], steps: [decode]
models: {}          # networks: [llama3-8b, my/config.json, "net.py:build"], steps, batches, sequences
transfer: {}        # sizes: [1048576] (bytes), kinds: [copy, allreduce]
stencil: {}         # sizes: [1024]
apps: {}            # programs: [solve, sobel, wave, cnn-mnist, cnn-cifar], sizes: [1024]
energy: {}          # cases: [gemm, bert, conv, spmm, elementwise, transfer, stencil, apps]
external: []        # other people's benchmark programs

timing:             # a change here starts a new series
  interval: 0.03        # sample until the median's 95% interval is within this share...
  budget_seconds: 0.015 # ...or a case has run this long; never fewer than three visits
  cache: auto           # warm | cold | auto (cold for memory-bound operators on GPUs)

limits:             # raising one retries the cases that it stopped
  call_seconds:         # one call; 30, but 0.1 for 16-bit CPU cases of the smoke and quick grids
  memory_gb:            # 95% of a device's memory, 60% of the host's
  hang_seconds: 300     # a call that takes longer is stopped

baseline:           # v100 where measured, else the first platform
archived: true      # show the runs and the published timings that ship with accelbench
show: []            # series or runs to show as well, where a later one has set them aside
claims:
  tolerance: 0.2    # a published ratio is reproduced within a factor of 1.2
  coverage: 0.8     # share of the study's grid that a verdict needs
  erratic: 0.1      # a curve is erratic if sizes stray this far from their neighbours

figures: {}         # fig2_gemm: {platforms: [h100, cpu], precisions: [fp32], overlay: true, width: 3.3}
paper:
  title: "Evaluating Emerging AI/ML Accelerators: A Replication Report"
  authors: [The accelbench project]
  style:            # a Matplotlib style file for every figure
  folder:           # its files replace the paper's templates of the same name
