"""What the study did not measure: tuned routes, transfers and energy."""

import json

import numpy as np

from ...analysis.models import model_tables, split
from ...analysis.names import counted, listed
from ...analysis.ratios import finished, geomean, number, ratio, speedups
from ...analysis.results import REFERENCES, Results, Source
from ...analysis.summary import framework_pairs, shared_curves, tuning_pairs
from ...plan.suites import STUDY_SUITES
from .curves import in_focus
from .words import duration, either, percent, sentences, size, work

STEPS_TOLD = 3
KINDS = {
    "copy": "a copy within memory",
    "h2d_pinned": "a pinned copy from the host",
    "push": "a copy to a second device",
    "allreduce": "an all-reduce",
}


def tuning(results: Results) -> str:
    parts = []
    for source in results.sources:
        pairs = {suite: tuning_pairs(results, source, suite) for suite in STUDY_SUITES}
        for precision in REFERENCES:
            gains = {
                suite: geomean(speedups(*found[precision]))
                for suite, found in pairs.items()
                if precision in found
            }
            if gains:
                overall = number(geomean(np.array(list(gains.values()))))
                ends = sorted(gains, key=lambda suite: gains[suite])
                span = f"at {work(ends[0])}"
                if len(ends) > 1:
                    low, high = (
                        f"{number(gains[end])} for {work(end)}" for end in (ends[0], ends[-1])
                    )
                    span = f"(from {low} to {high})"
                parts.append(
                    f"on {source.phrase}, tuned {precision.upper()} routes run {overall} times as "
                    f"fast as the plain call {span}."
                )
                break
    return sentences(*parts)


def transfers(results: Results) -> str:
    parts = []
    for source in in_focus(results, "transfer") if results.measured("transfer") else ():
        told = []
        for kind, name in KINDS.items():
            cases = finished(results.curve(source, "transfer", kind, "fp32")).sort_values("x")
            if len(cases):
                small, large = cases.iloc[0], cases.iloc[-1]
                text = f"{name} takes {duration(small['time_s'])} for {size(small['x'])}"
                if len(cases) > 1:
                    text += f" and moves {number(large['gbs'])} GB/s at {size(large['x'])}"
                told.append(text)
        parts += [f"on {source.phrase}, {'; '.join(told)}."] if told else []
    return sentences(
        *parts, *(_offloading(results, source) for source in results.measured("transfer"))
    )


def _offloading(results: Results, source: Source) -> str:
    """Against the host's quickest route."""
    cases = finished(results.of(source, "transfer"))
    cases = cases.assign(side=[json.loads(shape)["n"] for shape in cases["shape"]])
    device, host = (
        cases[cases["implementation"] == kind].groupby("side")["time_s"].min()
        for kind in ("offload", "host")
    )
    gains = (host / device).dropna().sort_index()
    if gains.empty:
        return ""
    paying = gains.index[gains.index > max(gains.index[gains <= 1], default=0)]
    text = f"with its transfers, an FP32 GEMM on {source.phrase}"
    if paying.empty:
        return f"{text} does not beat the host up to n = {gains.index[-1]:,}."
    return f"{text} beats the host from n = {paying[0]:,}."


def unmetered(results: Results) -> str:
    tried = [(source, results.of(source, "energy")) for source in results.sources]
    blank = [source for source, cases in tried if len(cases) and cases["joules"].isna().all()]
    return (
        f"No energy could be measured on {either([source.phrase for source in blank])}."
        if blank
        else ""
    )


def models(results: Results) -> str:
    """For the first few steps: the quickest platform that timed every call."""
    steps, operators = model_tables(results)
    whole = steps[~steps["lower_bound"].astype(bool)]
    parts, key = [], ["model", "step", "batch", "sequence"]
    for _, rivals in list(whole.groupby(key, dropna=False, sort=False))[:STEPS_TOLD]:
        best, *others = rivals.sort_values("time_s").itertuples()
        source = next(source for source in results.sources if str(source) == best.source)
        shares = split(best, operators)
        behind = [row.time_low_s > best.time_high_s for row in others if row.source != best.source]
        count = rivals["source"].nunique()
        quickest = f", the quickest of {count} platforms" if behind and all(behind) else ""
        parts.append(
            f"for the {best.step} step of {best.model} at a batch of {best.batch:,}, the operators "
            f"add up to {duration(best.time_s)} in {best.precision.upper()} on "
            f"{source.phrase}{quickest}. "
            f"That allows {number(best.per_second)} {best.unit} a second, and "
            f"{percent(shares.max())} of the time goes to {shares.idxmax()}."
        )
        if best.host_s > best.time_s:
            parts.append(
                f"the host needs at least {duration(best.host_s)} to issue the calls, so it would "
                "set the pace."
            )
    if lacking := len(steps) - len(whole):
        parts.append(
            f"in {counted(lacking, 'step')} some calls have no time, so the sum is a lower bound."
        )
    return sentences(*parts)


def frameworks(results: Results) -> str:
    parts = []
    for ours, theirs in framework_pairs(results):
        pairs = {
            suite: shared_curves(results, ours, theirs, suite)
            for suite in [*STUDY_SUITES, "attention"]
        }
        for precision in REFERENCES:
            each = [
                f"{number(gain.value)} for {work(suite)} ({counted(gain.cases, 'case')})"
                for suite, found in pairs.items()
                if precision in found and (gain := ratio(*found[precision]))
            ]
            if each:
                parts.append(
                    f"on {theirs.phrase}, JAX's speed over PyTorch's in {precision.upper()} is "
                    f"{listed(each)}."
                )
                break
    return sentences(*parts)
