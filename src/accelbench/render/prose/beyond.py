"""What the study did not measure: tuned routes, transfers and energy."""

import json

import numpy as np

from ...analysis.models import model_tables, split
from ...analysis.names import counted, listed
from ...analysis.ratios import finished, geomean, number, speedups
from ...analysis.results import REFERENCES, Results, Source
from ...analysis.summary import Pair, framework_pairs, shared_curves, tuning_pairs
from ...plan.suites import STUDY_SUITES
from .curves import in_focus
from .words import duration, percent, sentences, size, work

STEPS_TOLD = 3
KINDS = {
    "copy": "a copy within memory",
    "h2d_pinned": "a pinned copy from the host",
    "push": "a copy to a second device",
    "allreduce": "an all-reduce",
}


def _plainest(found: dict[str, dict[str, Pair]]) -> tuple[str, dict[str, Pair]]:
    """Of pairs by suite and precision: FP32, or the nearest that any has, and each suite's pair."""
    present = {precision for pairs in found.values() for precision in pairs}
    name = next((name for name in REFERENCES if name in present), "")
    return name.upper(), {suite: pairs[name] for suite, pairs in found.items() if name in pairs}


def tuning(results: Results) -> str:
    parts = []
    for source in results.sources:
        precision, pairs = _plainest({s: tuning_pairs(results, source, s) for s in STUDY_SUITES})
        gains = sorted((geomean(speedups(*pair)), work(suite)) for suite, pair in pairs.items())
        if not gains:
            continue
        overall = number(geomean(np.array([gain for gain, _ in gains])))
        low, high = (f"{number(gain)} for {suite}" for gain, suite in (gains[0], gains[-1]))
        span = f"(from {low} to {high})" if len(gains) > 1 else f"at {gains[0][1]}"
        parts.append(
            f"on {source.phrase}, tuned {precision} routes run {overall} times as fast as the "
            f"plain call {span}."
        )
    return sentences(*parts)


def transfers(results: Results) -> str:
    parts = []
    for source in in_focus(results, "transfer"):
        told = []
        for kind, name in KINDS.items():
            cases = finished(results.curve(source, "transfer", kind, "fp32")).sort_values("x")
            if len(cases):
                small, large = cases.iloc[0], cases.iloc[-1]
                text = f"{name} takes {duration(small['time_s'])} for {size(small['x'])}"
                if len(cases) > 1:
                    text += f" and moves {number(large['gbs'])} GB/s at {size(large['x'])}"
                told.append(text)
        if told:
            parts.append(f"on {source.phrase}, {'; '.join(told)}.")
    parts += [_offloading(results, source) for source in results.measured("transfer")]
    return sentences(*parts)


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
    blank = [s.phrase for s, cases in tried if len(cases) and cases["joules"].isna().all()]
    return f"No energy could be measured on {listed(blank, 'or')}." if blank else ""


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
            host = f"the host needs at least {duration(best.host_s)} to issue the calls"
            parts.append(f"{host}, so it would set the pace.")
    if lacking := len(steps) - len(whole):
        where = f"in {counted(lacking, 'step')}"
        parts.append(f"{where} some calls have no time, so the sum is a lower bound.")
    return sentences(*parts)


def frameworks(results: Results) -> str:
    parts, suites = [], [*STUDY_SUITES, "attention"]
    for jax, torch in framework_pairs(results):
        precision, pairs = _plainest({s: shared_curves(results, jax, torch, s) for s in suites})
        gains = {suite: speedups(*pair) for suite, pair in pairs.items()}
        each = [
            f"{number(geomean(found))} for {work(suite)} ({counted(len(found), 'case')})"
            for suite, found in gains.items()
        ]
        if each:
            told = f"JAX's speed over PyTorch's in {precision} is {listed(each)}"
            parts.append(f"on {torch.phrase}, {told}.")
    return sentences(*parts)
