# Each figure's words. One with a `suite` draws that suite's `metric` against its size, and `about`
# follows "Figure 9 shows" in the paper. The others list the options that they take beside a size.

fig1_architectures:
  caption: How the three kinds of chip arrange compute (blue) and memory (orange). The drawings are
    schematic.

fig2_gemm:
  suite: gemm
  caption: GEMM throughput by size.
  x_label: Matrix size n
  y_label: TFLOP/s

fig3_bert:
  suite: bert
  caption: BERT throughput by batch size, as the geometric mean over the six products of an encoder
    layer.
  x_label: Batch size
  y_label: TFLOP/s

fig4_conv:
  suite: conv
  caption: Conv2D throughput by batch size, as the geometric mean over each network's distinct
    layers.
  x_label: Batch size
  y_label: TFLOP/s

fig5_spmm:
  suite: spmm
  caption: SpMM throughput by the dense operand's width, as the geometric mean over the matrices.
  x_label: Dense width
  y_label: TFLOP/s

fig6_elementwise:
  suite: elementwise
  metric: gbs
  caption: Element-wise bandwidth by size, counting bytes read and written.
  x_label: Elements
  y_label: GB/s

attention:
  suite: attention
  caption: Attention throughput by sequence length. Pairs that the causal mask hides count no FLOPs.
  about: fused attention over a causal sequence, for one token against a cache, and in training
  x_label: Tokens
  y_label: TFLOP/s

transfer_bandwidth:
  suite: transfer
  metric: gbs
  caption: Bandwidth by message size. A copy within one memory counts bytes read and written.
  about: what it costs to move data, which an operator's own time leaves out
  x_label: Message bytes
  y_label: GB/s

transfer_latency:
  suite: transfer
  metric: time_s
  caption: Time of one transfer by message size.
  x_label: Message bytes
  y_label: Seconds

stencil:
  suite: stencil
  caption: The 5-point heat stencil in our own torch code, at six FLOPs a point and step.
  about: a heat simulation, which updates each point of a grid from its four neighbours
  x_label: Grid side
  y_label: TFLOP/s

roofline:
  options: [platforms, precisions, variants]
  caption: "Roofline. Each point is the quickest timing of one case. The roof is measured: the
    quickest GEMM, and the bandwidth of the largest copy or element-wise case. A point above its
    slope found its data in a cache. A convolution can beat the flat part with an algorithm that
    saves arithmetic."
  x_label: FLOPs per byte
  y_label: TFLOP/s

models_split:
  options: [platforms, precisions]
  caption: Where each model's time goes, by kind of operator. A step is named with its batch and
    sequence. The sum of its operators' times is on the right.
  x_label: Per cent of the sum of operator times

stock_against_tuned:
  options: [platforms, precisions]
  caption: How many times quicker the tuned route is than the plain call. Each dot is a case and each
    large mark a geometric mean; SpMM is held against stock CSR.
  y_label: Tuned over stock

jax_against_torch:
  options: [platforms, precisions]
  caption: How many times quicker JAX's plain call is than PyTorch's, on the same device. Each dot is
    a case and each large mark a geometric mean; SpMM is in CSR.
  y_label: JAX over PyTorch

study_cells:
  caption: Every mean that the study published, beside the same ratio from other people's timings
    (independent) and from this report's own (measured), where there is one.
