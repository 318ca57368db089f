"""What each figure shows, for the paper and for Snakemake's report."""

from ...plan.suites import SUITES

CAPTIONS = {
    "fig1_architectures": "How the three kinds of chip arrange compute (blue) and memory (orange). "
    "The drawings are schematic.",
    **{plot.file: plot.caption for suite in SUITES.values() for plot in suite.plots},
    "roofline": "Roofline. Each point is one case in its quickest variant. The roof is measured: "
    "the quickest GEMM, and the bandwidth of the largest copy or element-wise case. A point above "
    "its slope found its data in a cache. A convolution can beat the flat part with an algorithm "
    "that saves arithmetic.",
    "models_split": "Where each model's time goes, by kind of operator. "
    "A step is named with its batch and sequence. The sum of its operators' times is on the right.",
    "jax_against_torch": "How many times quicker JAX's plain call is than PyTorch's, on the same "
    "device. Each dot is a case and each large mark a geometric mean; SpMM is in CSR.",
    "study_cells": "Every mean that the study published, beside the same ratio from other "
    "people's timings (independent) and from this report's own (measured), where there is one.",
    "stock_against_tuned": "How many times quicker the tuned route is than the plain call. Each "
    "dot is a case and each large mark a geometric mean; SpMM is held against stock CSR.",
}
