"""What each figure shows, and which options it takes. The Snakefile reads it, so it stays light."""

from collections.abc import Callable
from typing import NamedTuple

from ..config.schema import Config, FigureOptions
from ..host.errors import Fatal, unknown
from ..plan.suites import SUITES, bert, gemm, transfer
from ..worker.records.types import Shape

LOOSE = "not square"  # the line of cases that no curve joins
KINDS_OF_TRANSFER = {
    "allreduce": "all-reduce",
    "h2d_pageable": "to device, pageable",
    "h2d_pinned": "to device, pinned",
    "d2h_pageable": "to host, pageable",
    "d2h_pinned": "to host, pinned",
}


class Plot(NamedTuple):
    """A suite's speed against its size. `line` and `panel` take a shape and an implementation.

    A panel has a curve for each precision or, in a suite of one precision, for each line.
    """

    file: str
    suite: str
    caption: str
    x_label: str
    y_label: str = "TFLOP/s"
    metric: str = "tflops"  # a column of measurements.csv
    line: Callable[[Shape, str], str] = lambda shape, implementation: ""
    panel: Callable[[Shape, str], str] = lambda shape, implementation: ""
    about: str = "this suite"  # for the paper, after "Figure 9 shows"


def _layer(shape: Shape, implementation: str) -> str:
    heads = shape.get("heads") or min(shape["n"], shape["k"]) // bert.HEAD
    return f"{shape['m']} tokens, {heads} heads"


def _path(shape: Shape, implementation: str) -> str:
    return {"pyg": "PyG", "best": "tuned"}.get(implementation, implementation.upper())


def _name(shape: Shape, implementation: str) -> str:
    return shape["name"].replace("relu", "ReLU")


_TRANSFER = Plot(
    "transfer_bandwidth",
    "transfer",
    "Bandwidth by message size. A copy within one memory counts bytes read and written.",
    "Message bytes",
    "GB/s",
    "gbs",
    line=lambda _, kind: KINDS_OF_TRANSFER.get(kind, kind),
    panel=lambda _, kind: "host link" if kind in transfer.HOST_LINK else "memory and peers",
    about="what it costs to move data, which an operator's own time leaves out",
)
PLOTS = [
    Plot(
        "fig2_gemm",
        "gemm",
        "GEMM throughput by size.",
        "Matrix size n",
        line=lambda shape, _: "" if shape == gemm.point(*[shape["n"]] * 3).shape else LOOSE,
    ),
    Plot(
        "fig3_bert",
        "bert",
        "BERT throughput by batch size, as the geometric mean over the six products of an "
        "encoder layer.",
        "Batch size",
        line=lambda shape, _: "attention" if shape["name"] in bert.ATTENTION else "linear",
        panel=_layer,
    ),
    Plot(
        "fig4_conv",
        "conv",
        "Conv2D throughput by batch size, as the geometric mean over each network's distinct "
        "layers.",
        "Batch size",
        line=lambda shape, _: "grouped" if shape["groups"] > 1 else "dense",
    ),
    Plot(
        "fig5_spmm",
        "spmm",
        "SpMM throughput by the dense operand's width, as the geometric mean over the matrices.",
        "Dense width",
        line=_path,
        panel=_path,
    ),
    Plot(
        "fig6_elementwise",
        "elementwise",
        "Element-wise bandwidth by size, counting bytes read and written.",
        "Elements",
        "GB/s",
        "gbs",
        line=_name,
        panel=_name,
    ),
    Plot(
        "attention",
        "attention",
        "Attention throughput by sequence length. Pairs that the causal mask hides count no FLOPs.",
        "Tokens",
        line=_name,
        panel=_name,
        about="fused attention over a causal sequence, for one token against a cache, and in "
        "training",
    ),
    _TRANSFER,
    _TRANSFER._replace(
        file="transfer_latency",
        caption="Time of one transfer by message size.",
        y_label="Seconds",
        metric="time_s",
    ),
    Plot(
        "stencil",
        "stencil",
        "The 5-point heat stencil in our own torch code, at six FLOPs a point and step.",
        "Grid side",
        about="a heat simulation, which updates each point of a grid from its four neighbours",
    ),
]
for _suite in SUITES.values():
    if _suite.size and all(plot.suite != _suite.name for plot in PLOTS):
        _axis = {"tflops": "TFLOP/s", "gbs": "GB/s"}[_suite.metric], _suite.metric
        PLOTS.append(Plot(_suite.name, _suite.name, f"{_suite.title} by size.", "Size", *_axis))

CAPTIONS = {
    "fig1_architectures": "How the three kinds of chip arrange compute (blue) and memory (orange). "
    "The drawings are schematic.",
    **{plot.file: plot.caption for plot in PLOTS},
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
# What each figure takes beside its width and height.
OPTIONS = {
    **dict.fromkeys(CAPTIONS, ("platforms", "precisions")),
    **dict.fromkeys(["fig1_architectures", "study_cells"], ()),
    "roofline": ("platforms", "precisions", "variants"),
    **{plot.file: tuple(FigureOptions.model_fields) for plot in PLOTS},
}


def plots_of(suite: str) -> list[Plot]:
    """They have the same lines and panels."""
    return [plot for plot in PLOTS if plot.suite == suite]


def check(name: str, options: FigureOptions) -> None:
    """Refuses an unknown figure, and an option that would have no effect on it."""
    if name not in OPTIONS:
        raise Fatal(unknown("figure", name, OPTIONS))
    taken = dict.fromkeys([*OPTIONS[name], "width", "height"])
    if unused := [option for option in options.given() if option not in taken]:
        raise Fatal(f"{name} has no option {unused[0]}. It takes: {', '.join(taken)}.")


def check_all(config: Config) -> None:
    for name, options in config.figures.items():
        check(name, options)
