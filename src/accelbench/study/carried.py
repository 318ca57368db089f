"""Questions that the study raises, and that any hardware can answer."""

import functools
from typing import NamedTuple

from ..analysis.ratios import Ratio, finished, geomean, ratio
from ..analysis.results import Source
from .evidence import Evidence

# Each one's statement and suite, and the two curves that it compares.
PAIRS = {
    "tf32_conv": ("Conv2D, TF32 over FP32", "conv", ("dense", "tf32"), ("dense", "fp32")),
    "tf32_gemm": ("GEMM, TF32 over FP32", "gemm", ("dense", "tf32"), ("dense", "fp32")),
    "csr": ("SpMM in FP32, CSR over COO", "spmm", ("csr", "fp32"), ("coo", "fp32")),
    "pyg": ("SpMM in FP32, PyG over COO", "spmm", ("pyg", "fp32"), ("coo", "fp32")),
    "csr_pyg": ("SpMM in FP32, CSR over PyG", "spmm", ("csr", "fp32"), ("pyg", "fp32")),
}
GRIDS = {
    "grid_conv": ("Conv2D in FP32, the mean on the IPU's grid over that on the whole grid", "conv"),
    "grid_gemm": ("GEMM in FP32, the mean on the IPU's grid over that on the whole grid", "gemm"),
}


class Answer(NamedTuple):
    statement: str
    ratio: Ratio


@functools.lru_cache(1)
def answers(evidence: Evidence) -> list[tuple[Source, dict[str, Answer]]]:
    return [(source, _answers(evidence, source)) for source in evidence.results.sources]


def _answers(evidence: Evidence, source: Source) -> dict[str, Answer]:
    """Those for which this platform has the data."""
    results, found = evidence.results, {}
    for name, (statement, suite, *sides) in PAIRS.items():
        if shared := ratio(*(results.curve(source, suite, *side) for side in sides)):
            found[name] = Answer(statement, shared)
    for name, (statement, suite) in GRIDS.items():
        rates = finished(results.curve(source, suite, "dense", "fp32"))["tflops"]
        grid, shorter = (evidence.grid(platform, suite) for platform in ("v100", "gc200"))
        whole, short = rates[rates.index.isin(grid)], rates[rates.index.isin(shorter)]
        if len(whole) >= evidence.config.claims.coverage * len(grid) and len(short) < len(whole):
            change, none = geomean(short) / geomean(whole), float("nan")
            found[name] = Answer(statement, Ratio(change, none, none, len(whole)))
    return found
