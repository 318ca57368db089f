"""What each suite's curves show, and which of a platform's limits accounts for it."""

import numpy as np
import pandas as pd

from ...analysis.limits import DISTINCT, Bounds, intensity, limits, plain_cases
from ...analysis.names import METRIC_LABELS, listed
from ...analysis.ratios import geomean, number, ratio
from ...analysis.results import Results, Source
from ...plan.suites import SUITES
from ..parts import LOOSE, placed
from ..style import PRECISION_ORDER
from .words import duration, percent, sentences, size

OVERHEAD = 10  # the fixed cost matters to a call that takes less than so many of it
RISING = 1.15
EXPLAINED = 0.8  # of the gap that the roofline allows


def in_focus(results: Results, suite: str) -> list[Source]:
    """The first platform, and the quickest of another kind. The figures show them all."""
    if not results.measured(suite):
        return []
    first, *others = results.measured(suite)
    metric = SUITES[suite].metric
    others = [s for s in others if s.origin != "archived" or s.platform != first.platform]
    others.sort(key=lambda source: -np.nan_to_num(results.of(source, suite)[metric].max()))
    return [first, *others[:1]]


def explained(results: Results, suite: str) -> list[str]:
    """A paragraph for each platform in focus."""
    paragraphs = []
    for source in in_focus(results, suite):
        cases = placed(plain_cases(results, source, suite))
        if cases.empty:
            continue
        tell = {"gemm": _gemm, "bert": _bert, "conv": _conv, "spmm": _spmm, "elementwise": _streams}
        precision = cases["precision"].iloc[0]
        first, *rest = filter(None, tell.get(suite, _any)(cases, limits(results, source)))
        if suite == "gemm":
            rest.append(_precisions(results, source, precision))
        paragraphs.append(sentences(f"in {precision.upper()} on {source.phrase}, {first}", *rest))
    return paragraphs


def _overhead(what: str, seconds: float, bounds: Bounds) -> str:
    share = bounds.floor_s / seconds
    if np.isnan(share):
        return ""
    text, cost = f"{what} takes {duration(seconds)}", duration(bounds.floor_s)
    if share < 1 / OVERHEAD:
        return f"{text}, so a call's fixed cost of {cost} is not the cause."
    part = "most" if share > 0.5 else percent(share)
    return f"{text}, of which the fixed cost of {cost} is {part}."


def _any(cases: pd.DataFrame, bounds: Bounds) -> list[str]:
    metric = SUITES[cases["suite"].iloc[0]].metric
    best = cases.loc[cases[metric].fillna(0).idxmax()]
    speed = f"{number(best[metric])} {METRIC_LABELS[metric]}"
    return [f"the best case reaches {speed} ({best['case']})."]


def _gemm(cases: pd.DataFrame, bounds: Bounds) -> list[str]:
    squares = cases[cases["line"] != LOOSE]
    if len(squares) < 2:
        return _any(cases, bounds)
    first, last, best = squares.iloc[0], squares.iloc[-1], squares.loc[squares["tflops"].idxmax()]

    def at(case: pd.Series) -> str:
        return f"{number(case['tflops'])} TFLOP/s at n\xa0=\xa0{case['x']:,.0f}"

    falls = f"it falls to {at(last)}." if best["tflops"] >= DISTINCT * last["tflops"] else ""
    if best["x"] == first["x"]:
        return [f"the smallest product is the quickest, with {at(first)}.", falls]
    if best["tflops"] < DISTINCT * first["tflops"]:
        near = "even the smallest product is near the best speed"
        return [f"{near}: {at(first)}, against {at(best)}.", falls]
    parts = [f"throughput rises from {at(first)} to {at(best)}.", falls]
    parts.append(_overhead("the smallest product", first["time_s"], bounds))
    ops, ridge = intensity(squares).iloc[0], number(bounds.ridge)
    text = f"at {number(ops)} FLOPs a byte, the smallest product lies"
    if ops < bounds.ridge:
        parts.append(f"{text} short of the ridge at {ridge}, so memory limits it.")
    elif ridge:
        parts.append(f"{text} beyond the ridge at {ridge}, so memory does not limit it.")
        parts.append("it may have too little work to keep every unit busy.")
    return parts


def _precisions(results: Results, source: Source, unit: str) -> str:
    base = results.curve(source, "gemm", "dense", unit)
    gains = {
        name: found.value
        for name in PRECISION_ORDER
        if name != unit and (found := ratio(results.curve(source, "gemm", "dense", name), base))
    }
    if not gains:
        return ""
    each = listed([f"{number(gain)} for {name.upper()}" for name, gain in gains.items()])
    text = f"Relative to {unit.upper()}, the mean is {each}."
    slow = [name.upper() for name in ("fp16", "bf16") if gains.get(name, 1) < 0.5]
    if slow and unit == "fp32":
        text += f" So the library seems to have no fast kernel for {listed(slow)} on this device."
    return text


def _growth(cases: pd.DataFrame, axis: str, bounds: Bounds) -> list[str]:
    """From the smallest size to the largest, over the problems that have both."""
    ends = cases["x"].min(), cases["x"].max()
    small, large = (cases[cases["x"] == x].drop_duplicates("part").set_index("part") for x in ends)
    gains = (large["tflops"] / small["tflops"]).dropna()
    mean = f"{number(geomean(large['tflops']))} TFLOP/s"
    if ends[0] == ends[1] or gains.empty:
        return [f"the mean at a {axis} of {ends[1]:,.0f} is {mean}."]
    gain, first, last = geomean(gains), f"a {axis} of {ends[0]:,.0f}", f"{ends[1]:,.0f}"
    if 1 / RISING < gain < RISING:
        return [f"the mean is about the same at {first} as at {last}: {mean}."]
    text = f"going from {first} to {last} multiplies throughput by {number(gain)}"
    what = f"the median call at {axis} {ends[0]:,.0f}"
    cause = _overhead(what, small["time_s"].median(), bounds) if gain > 1 else ""
    return [f"{text}, to a mean of {mean}.", cause]


def _contrast(cases: pd.DataFrame, line: str, names: tuple[str, str], bounds: Bounds) -> list[str]:
    """Of one kind of case against the others, at the largest size."""
    largest = cases[cases["x"] == cases["x"].max()]
    these, others = largest[largest["line"] == line], largest[largest["line"] != line]
    if these.empty or others.empty:
        return []
    seen = geomean(these["tflops"]) / geomean(others["tflops"])
    at = f"at batch {largest['x'].iloc[0]:,.0f}, {names[0]}"
    if seen > 1 / RISING:
        return [f"{at} keep up with {names[1]} (a ratio of {number(seen)})."]
    parts = [f"{at} reach {percent(seen)} of the throughput of {names[1]}."]
    if bounds.ridge > 0 and bounds.precision == cases["precision"].iloc[0]:
        ours, theirs = intensity(these), intensity(others)
        allowed = geomean(bounds.roof(ours)) / geomean(bounds.roof(theirs))
        text = f"they do {number(geomean(ours))} FLOPs a byte against {number(geomean(theirs))}"
        if allowed > 1 / RISING:
            ridge = f"the ridge is at {number(bounds.ridge)}"
            parts.append(f"{text}, but {ridge}, so the roofline does not explain this.")
        else:
            gap = "the gap" if seen >= EXPLAINED * allowed else "part of the gap"
            parts.append(f"{text}, for which the roofline allows {percent(allowed)}.")
            parts.append(f"memory thus explains {gap}.")
    return parts


def _bert(cases: pd.DataFrame, bounds: Bounds) -> list[str]:
    names = "attention's two products", "the four linear layers"
    return [*_growth(cases, "batch", bounds), *_contrast(cases, "attention", names, bounds)]


def _conv(cases: pd.DataFrame, bounds: Bounds) -> list[str]:
    names = "grouped and depthwise layers", "the others"
    return [*_growth(cases, "batch", bounds), *_contrast(cases, "grouped", names, bounds)]


def _spmm(cases: pd.DataFrame, bounds: Bounds) -> list[str]:
    path = cases.groupby("line")["tflops"].agg(geomean).idxmax()
    several, cases = cases["line"].nunique() > 1, cases[cases["line"] == path]
    parts = [f"the quickest path is {path}." if several else "", *_growth(cases, "width", bounds)]
    if bounds.ridge > 0 and bounds.precision == cases["precision"].iloc[0]:
        widest = cases[cases["x"] == cases["x"].max()]
        ops, share = intensity(widest), geomean(widest["tflops"] / bounds.roof(intensity(widest)))
        bound = (ops < bounds.ridge).mean()
        if share <= 1:  # or that roof is not what limits them
            parts.append(
                f"at width {widest['x'].iloc[0]:,.0f} the median product does "
                f"{number(ops.median())} FLOPs a byte, and the ridge is at {number(bounds.ridge)}. "
                f"{'Memory' if bound > 0.5 else 'Arithmetic'} thus sets the roof for most "
                f"matrices, and they reach {percent(share)} of it."
            )
    return parts


def _streams(cases: pd.DataFrame, bounds: Bounds) -> list[str]:
    streams = bounds.streams
    if len(streams) < 2:
        return _any(cases, bounds)
    last, best = streams.iloc[-1], streams.loc[streams["gbs"].idxmax()]
    parts = []
    if bounds.floor_s > 0:
        parts.append(
            f"no call takes less than {duration(bounds.floor_s)}, and up to {bounds.flat_to:,.0f} "
            "elements the quickest takes at most twice that. This fixed cost is why the curves "
            "begin by rising in step with the size."
        )
    end = f"{number(last['gbs'])} GB/s at {size(last['bytes'])} of input and output"
    if best["gbs"] >= DISTINCT * last["gbs"]:
        cause = "" if best["cache"] == "cold" else ", as happens when arrays outgrow a cache"
        peak = f"{number(best['gbs'])} GB/s with {size(best['bytes'])}"
        parts.append(f"bandwidth peaks at {peak}, then falls to {end}{cause}.")
    elif last["gbs"] >= RISING * streams["gbs"].iloc[-2]:
        parts.append(f"bandwidth is still rising at the largest size, with {end}.")
    else:
        parts.append(f"bandwidth levels off, and is {end}.")
        if streams["cache"].eq("cold").all():
            cause = "each call starts from a flushed cache"
            parts.append(f"{cause}, so no size is quicker for fitting into it.")
    return parts
