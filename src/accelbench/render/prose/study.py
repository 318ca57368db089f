"""What other people's timings, and hardware that the study did not have, say about its results."""

from itertools import groupby

from ...analysis.names import counted, listed
from ...analysis.ratios import Ratio, number
from ...analysis.results import Source
from ...study import published
from ...study.carried import Answer, answers
from ...study.evidence import Evidence
from ...study.independent import Independent
from .words import named, percent, sentences, work

SLIGHT = 0.05  # a change of a mean that is not worth reporting as one


def _value(suite: str, platform: str, path: str = "dense") -> float:
    cell = published.find(suite, platform, path, "fp32")
    assert cell is not None
    return cell.value


def _beside(entries: list[Independent]) -> str:
    """Those of one suite in FP32."""
    parts = []
    for platform, group in groupby(sorted(entries, key=lambda e: e.platform), lambda e: e.platform):
        same = sorted(group, key=lambda entry: entry.ratio.value)
        values = " to ".join(dict.fromkeys(number(e.ratio.value) for e in (same[0], same[-1])))
        found = f"{values} times as fast as the {same[0].over.upper()}"
        parts.append(f"the {platform.upper()} is {found} (the study: {same[0].study:.2f})")
    return listed(parts)


def independent(evidence: Evidence, briefly: bool = False) -> str:
    tolerance = evidence.config.claims.tolerance
    entries = [entry for entry in evidence.independent if entry.study]
    parts: list[str] = []
    for suite, group in groupby((e for e in entries if e.precision == "fp32"), lambda e: e.suite):
        same = list(group)
        close = {entry.agrees(tolerance) for entry in same}
        verb = "partly support" if len(close) > 1 else "support" if all(close) else "do not support"
        subject = "they" if parts else "other people's timings of the study's GPUs"
        true = "in true FP32, " if suite == "conv" else ""
        parts.append(f"{subject} {verb} its FP32 {work(suite)} results: {true}{_beside(same)}.")
    if halves := [entry for entry in entries if entry.precision == "fp16"]:
        agreeing = sum(entry.agrees(tolerance) for entry in halves)
        tally = f"{agreeing} of {counted(len(halves), 'comparison')}"
        parts.append(f"the gain of FP16 over FP32 is close to the study's in {tally}.")
        each = [
            f"{number(e.ratio.value)} against {e.study:.2f} for {work(e.suite)} on the "
            + e.platform.upper()
            for e in halves
        ]
        if not briefly:
            parts.append(f"it is {listed(each)}.")
    return sentences(*parts)


def _answered(evidence: Evidence, *names: str) -> list[tuple[Source, dict[str, Answer]]]:
    return [(source, found) for source, found in answers(evidence) if set(names) <= found.keys()]


def _ratios(evidence: Evidence, name: str) -> list[tuple[Source, Ratio]]:
    return [(source, found[name].ratio) for source, found in _answered(evidence, name)]


def _gap(evidence: Evidence) -> float | None:
    """By which the study's A100 convolutions exceed other people's, which had TF32 off."""
    for entry in evidence.independent:
        if (entry.suite, entry.platform, entry.precision) == ("conv", "a100", "fp32"):
            return _value("conv", "a100") / entry.ratio.value
    return None


def _order(found: dict[str, Answer]) -> str:
    """Of the SpMM paths, against the study's CSR over PyG over COO."""
    csr, pyg = found["csr"].ratio, found["pyg"].ratio
    first = min(csr.side_of(1), found["csr_pyg"].ratio.side_of(1))
    lead = {1: "CSR still leads", 0: "CSR does not clearly lead", -1: "CSR no longer leads"}
    rank = {1: "PyG still beats COO", 0: "PyG is level with COO", -1: "PyG no longer beats COO"}
    joint = "and" if (first > 0) == (pyg.side_of(1) > 0) else "but"
    second = f"{rank[pyg.side_of(1)]} ({number(pyg.value)} times)"
    return f"{lead[first]} ({number(csr.value)} times COO), {joint} {second}"


def carried_over(evidence: Evidence) -> str:
    """From the platform that answers most of the questions."""
    source, found = max(_answered(evidence), key=lambda pair: len(pair[1]), default=(None, {}))
    parts = []
    if "tf32_conv" in found:
        gain, gap = found["tf32_conv"].ratio.value, _gap(evidence)
        text = f"the less precise TF32 makes convolution {number(gain)} times as fast as FP32"
        enough = "enough" if gap and gain >= gap else "too little"
        parts.append(f"{text}, which is {enough} to explain the study's A100" if gap else text)
    if "grid_conv" in found:
        change = found["grid_conv"].ratio.value - 1
        text = "keeping to the shorter grid that the study gave the IPU"
        if abs(change) < SLIGHT:
            parts.append(f"{text} hardly moves the mean for convolution")
        else:
            verb = "lowers" if change < 0 else "raises"
            parts.append(f"{text} {verb} the mean for convolution by {percent(abs(change))}")
    if {"csr", "pyg", "csr_pyg"} <= found.keys():
        parts.append(f"of PyTorch's three sparse paths, {_order(found)}")
    if not source or not parts:
        return ""
    places = [f"on {source.phrase}, ", "on the same device, ", ""]
    return sentences(*(f"{place}{part}." for place, part in zip(places, parts)))


def tf32(evidence: Evidence) -> str:
    convolution, gemm, gap = _value("conv", "a100"), _value("gemm", "a100"), _gap(evidence)
    parts = [
        f"in the study's tables the A100 is {convolution:.2f} times the V100 in FP32 convolution, "
        f"but only {gemm:.2f} times in GEMM."
    ]
    if gap:
        theirs = f"NeuSight switched TF32 off and found {number(convolution / gap)} for convolution"
        parts.append(f"{theirs}, which leaves a factor of {number(gap)} to explain.")
    gains = _ratios(evidence, "tf32_conv")
    each = [f"{number(r.value)} on {s.phrase} ({counted(r.cases, 'case')})" for s, r in gains]
    if each:
        parts.append(f"we find that TF32 multiplies convolution's throughput by {listed(each)}.")
    needed = gap or convolution / gemm
    if not gains:
        parts.append("no platform here ran convolution in both TF32 and FP32.")
    elif enough := [source for source, found in gains if found.value >= needed]:
        where = "" if len(enough) == len(gains) else f" on {named(enough)}"
        parts.append(f"the gain{where} is large enough, which supports this reading.")
        parts.append("it is no proof, since we do not know the study's settings.")
    else:
        parts.append("that is too little, so TF32 alone would not explain the difference.")
    return sentences(*parts)


def shorter_grid(evidence: Evidence) -> str:
    parts = []
    for name, suite in (("grid_conv", "conv"), ("grid_gemm", "gemm")):
        each = [f"{number(r.value)} on {source.phrase}" for source, r in _ratios(evidence, name)]
        if each:
            parts.append(f"the FP32 mean of {work(suite)} by {listed(each)}")
    if not parts:
        return "No platform here ran the whole grid, so we could not measure the effect."
    changes = [found.value for _, found in _ratios(evidence, "grid_conv")]
    lowered = changes and max(changes) <= 1 - SLIGHT
    return sentences(
        f"keeping to the IPU's grid multiplies {', and '.join(parts)}.",
        "so a GPU's mean over its whole grid flatters it beside the IPU's." if lowered else "",
        "this report compares platforms only on the cases that both finished.",
    )


def sparse_order(evidence: Evidence) -> str:
    def over_coo(path: str) -> str:
        gains = (_value("spmm", gpu, path) / _value("spmm", gpu, "coo") for gpu in ("v100", "a100"))
        return listed([f"{gain:.2f}" for gain in gains])

    parts = [
        f"on the study's V100 and A100, CSR is {over_coo('csr')} times as fast as COO in FP32, and "
        f"PyG {over_coo('pyg')} times."
    ]
    answered = _answered(evidence, "csr", "pyg", "csr_pyg")
    parts += [f"on {source.phrase}, {_order(found)}." for source, found in answered]
    if not answered:
        parts.append("no platform here ran all three paths in FP32.")
    elif any(found["pyg"].ratio.side_of(1) <= 0 for _, found in answered):
        parts.append("the order of PyG and COO thus depends on the hardware or the software.")
    return sentences(*parts)


def lessons(evidence: Evidence) -> str:
    """For the conclusion: what a reader of the study should keep in mind."""
    tolerance, parts = evidence.config.claims.tolerance, []
    for suite in ("gemm", "conv"):
        entries = [e for e in evidence.independent if e.study and e.suite == suite]
        entries = [entry for entry in entries if entry.precision == "fp32"]
        apart = sorted({e.platform.upper() for e in entries if not e.agrees(tolerance)})
        what, theirs = f"the study's FP32 {work(suite)}", "other people's timings"
        if apart:
            parts.append(f"{what} ratio for the {listed(apart)} does not match {theirs}.")
        elif entries:
            parts.append(f"{what} ratios for the GPUs match {theirs}.")
    gap = _gap(evidence) or 0
    gains = [found.value for _, found in _ratios(evidence, "tf32_conv")]
    if 1 + tolerance < gap <= max(gains, default=0):
        parts.append("that figure was probably taken in TF32.")
    changes = [found.value for _, found in _ratios(evidence, "grid_conv")]
    if (most := max((abs(change - 1) for change in changes), default=0)) >= SLIGHT:
        moved = f"a choice of grid can move a mean by {percent(most)}"
        parts.append(f"{moved}, so platforms should be compared on the same cases.")
    return sentences(*parts)
