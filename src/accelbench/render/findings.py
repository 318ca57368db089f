"""Every sentence about a result, made from the data. They are plain text."""

from collections import Counter

import numpy as np
import pandas as pd

from ..analysis import published
from ..analysis.claims import NO, STATEMENTS, UNCLEAR, UNTESTED, YES, Verdict
from ..analysis.evidence import Evidence, curve_name
from ..analysis.ratios import finished, geomean, number, ratio, speedups
from ..analysis.results import Results, Source
from ..analysis.summary import tuning_pairs
from ..datasets.networks import NETWORKS
from ..suites import STUDY_SUITES, SUITES, conv
from .style import METRIC_LABELS, PRECISION_ORDER, listed


def scope(results: Results) -> str:
    own = [s for s in results.own() if results.of(s)["status"].eq("ok").any()]
    timed = finished(results.cases[results.cases["origin"] != "archived"])
    text = "Nothing was measured for this report."
    if own:
        text = f"It rests on {len(timed):,} timings on {listed(list(map(str, own)))}"
        unchecked = int((~timed["checked"]).sum())
        text += (
            f", of which {unchecked:,} were imported unchecked."
            if unchecked
            else ", each checked against a higher-precision reference."
        )
    if archived := [source.title for source in results.sources if source.origin == "archived"]:
        text += f" Archived results for {listed(archived)} are shown too, labelled, and count towards no verdict."
    if missing := results.missing():
        text += f" Not measured: {listed(missing)}."
    return text


def tally(verdicts: list[Verdict]) -> str:
    claims = [verdict for verdict in verdicts if verdict.claim in STATEMENTS]
    cells = Counter(verdict.verdict for verdict in verdicts if verdict.claim not in STATEMENTS)
    order = (YES, NO, UNCLEAR, UNTESTED)
    by_verdict = {word: [v.claim for v in claims if v.verdict == word] for word in order}
    parts = [
        f"{listed(names)} {'is' if len(names) == 1 else 'are'} {word}"
        for word, names in by_verdict.items()
        if names
    ]
    counts = [
        f"{cells[word]} {'is' if cells[word] == 1 else 'are'} {word}"
        for word in order
        if cells[word]
    ]
    return f"Of the study's claims, {'; '.join(parts)}. Of {cells.total()} checks of its published cells, {listed(counts)}."


def peak(results: Results, source: Source, suite: str) -> str:
    """The best case in each precision."""
    metric = SUITES[suite].plots[0].metric
    cases = finished(results.drawn(source, suite))
    best = cases.groupby("precision")[metric].max()
    parts = [f"{number(best[name])} in {name.upper()}" for name in PRECISION_ORDER if name in best]
    variant = "tuned route" if cases["variant"].eq("tuned").any() else "plain call"
    return (
        f"On {source} the {variant} peaks, in {METRIC_LABELS[metric]}, at {listed(parts)}."
        if parts
        else ""
    )


def peaks(results: Results, suite: str) -> str:
    return " ".join(peak(results, source, suite) for source in results.measured(suite))


def networks(results: Results) -> str:
    """Whole networks, as the sum of their layers, at the largest batch that all layers finished."""
    sentences = []
    for source in results.measured("conv"):
        curve = finished(results.curve(source, "conv", "dense", "fp32"))
        parts = []
        for name, build in NETWORKS.items():
            for batch in sorted(set(curve["x"].astype(int)), reverse=True):
                times = curve["time_s"].reindex(
                    [conv.point(layer, batch).label for layer in build()]
                )
                if times.notna().all():
                    parts.append(
                        f"{number(1e3 * times.sum() / batch)} ms for {name} (batch {batch})"
                    )
                    break
        if parts:
            sentences.append(f"On {source} an image's FP32 convolutions add up to {listed(parts)}.")
    return " ".join(sentences)


def carry_over(results: Results) -> str:
    """The study's order of the SpMM paths, on whatever was measured."""
    sentences = []
    for source in results.measured("spmm"):
        csr, pyg, coo = (
            results.curve(source, "spmm", name, "fp32") for name in ("csr", "pyg", "coo")
        )
        first, second = ratio(csr, pyg), ratio(pyg, coo)
        if first and second:
            word = "holds" if min(first.low, second.low) > 1 else "is within noise"
            word = "does not hold" if min(first.high, second.high) < 1 else word
            sentences.append(
                f"On {source} that order {word}: in FP32, CSR over PyG is {first} and PyG over COO {second}."
            )
    return " ".join(sentences) or "No platform here ran all three in FP32."


def tuning(results: Results) -> str:
    sentences = []
    for source in results.sources:
        for precision in ("fp32", "fp64", "bf16", "fp16", "tf32"):
            pairs = {
                suite: tuning_pairs(results, source, suite).get(precision) for suite in STUDY_SUITES
            }
            gains = {
                suite: geomean(speedups(*pair)["ratio"]) for suite, pair in pairs.items() if pair
            }
            if gains:
                parts = [f"{SUITES[suite].title} {number(gain)}" for suite, gain in gains.items()]
                overall = number(geomean(np.array(list(gains.values()))))
                sentences.append(
                    f"On {source} tuned routes run {overall} times as fast as the plain call in {precision.upper()}: {listed(parts)}."
                )
                break
    return " ".join(sentences) or "No case was measured in both variants."


def shorter_grid(evidence: Evidence) -> str:
    """What the IPU's limits alone do to another platform's mean."""
    results, sentences = evidence.results, []
    for source in results.sources:
        parts = []
        for suite in ("gemm", "conv"):
            curve = finished(results.curve(source, suite, "dense", "fp32"))
            whole, short = (
                curve[curve.index.isin(evidence.grid(name, suite))] for name in ("v100", "gc200")
            )
            if 0 < len(short) < len(whole):
                change = geomean(short["tflops"]) / geomean(whole["tflops"])
                parts.append(
                    f"its {SUITES[suite].title} mean by {number(change)} ({len(short)} of {len(whole)} cases)"
                )
        if parts:
            sentences.append(f"On {source}, keeping to the IPU's grid multiplies {listed(parts)}.")
    return (
        " ".join(sentences)
        or "No platform here ran beyond the IPU's grid, so the effect could not be measured."
    )


def tf32(results: Results) -> str:
    gemm, convolution = (
        next(
            c.value for c in published.cells(suite) if (c.platform, c.precision) == ("a100", "fp32")
        )
        for suite in ("gemm", "conv")
    )
    text = f"In the study's tables the A100 is {convolution:.2f} times the V100 in FP32 convolution but {gemm:.2f} times in GEMM, which fits TF32 without proving it."
    measured = [
        f"On {source}, TF32 convolution over true FP32 is {found}."
        for source in results.measured("conv")
        if (
            found := ratio(
                *(results.curve(source, "conv", "dense", name) for name in ("tf32", "fp32"))
            )
        )
    ]
    return " ".join([text, *(measured or ["No platform here ran convolution in both."])])


def transfers(results: Results) -> str:
    sentences = []
    for source in results.measured("transfer"):
        parts = []
        for (kind, _, variant), curve in results.curves(source, "transfer").items():
            cases = finished(curve).dropna(subset="x").sort_values("x")
            if variant == "stock" and not cases.empty:
                parts.append(
                    f"{kind.replace('_', ' ')} {number(1e6 * cases['time_s'].iloc[0])} µs and {number(cases['gbs'].iloc[-1])} GB/s"
                )
        if parts:
            sentences.append(
                f"On {source} the smallest message's time and the largest one's bandwidth are: {'; '.join(parts)}."
            )
        sentences.append(offloading(results, source))
    return " ".join(filter(None, sentences))


def offloading(results: Results, source: Source) -> str:
    """Against the host's quickest route."""
    cases = finished(results.of(source, "transfer"))
    device, host = (
        cases[cases["implementation"] == kind].groupby("case")["time_s"].min()
        for kind in ("offload", "host")
    )
    gains = (host / device).dropna().rename(lambda label: int(label.split("=")[1])).sort_index()
    if gains.empty:
        return ""
    losing = gains.index[gains <= 1]
    paying = gains.index[gains.index > max(losing, default=0)]
    if paying.empty:
        return f"With its transfers, an FP32 GEMM on {source} does not beat the host up to n = {gains.index[-1]:,}."
    return f"With its transfers, an FP32 GEMM on {source} beats the host from n = {paying[0]:,}."


def headlines(results: Results) -> str:
    """For the terminal: the best of each suite, and what was skipped."""
    lines = []
    for source in results.own() or results.sources:
        cases = results.of(source)
        lines.append(
            f"\n{source}: {cases['status'].eq('ok').sum():,} of {len(cases):,} cases have a result. Best:"
        )
        for suite in STUDY_SUITES:
            metric, done = SUITES[suite].plots[0].metric, finished(results.of(source, suite))
            parts = []
            for _, group in done.groupby("variant"):
                best = group.loc[group[metric].idxmax()]
                what = curve_name(
                    "",
                    best["implementation"]
                    if suite == "spmm" and best["variant"] == "stock"
                    else "dense",
                    best["precision"],
                )
                parts.append(
                    f"{best['variant']} {number(best[metric])} {METRIC_LABELS[metric]} ({what})"
                )
            if parts:
                lines.append(f"  {SUITES[suite].title:14}{', '.join(parts)}")
        lines += _skipped(cases[cases["status"] != "ok"])
    return "\n".join(lines) + "\n" if lines else "Nothing has been measured.\n"


def _skipped(cases: pd.DataFrame) -> list[str]:
    lines = []
    for status, group in cases.groupby("status"):
        where = ", ".join(
            f"{suite} {'/'.join(part['precision'].unique())}"
            for suite, part in group.groupby("suite")
        )
        lines.append(f"  {len(group):,} {status} ({where}), such as: {group['reason'].iloc[0]}")
    return lines
