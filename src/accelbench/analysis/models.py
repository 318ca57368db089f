"""Each model's step on each platform, as the sum of its calls' times."""

import functools
import re
from typing import Any

import numpy as np
import pandas as pd

from ..worker.ops.calls import VIEW
from ..worker.records.privacy import part
from ..worker.records.types import Step
from .ratios import ENDS, number
from .results import Results, Source

STEP = ["platform", "origin", "model", "step", "batch", "sequence", "precision"]
COLUMNS = [
    *(*STEP, "time_s", "flops", "calls", "untimed_calls", "lower_bound", "untimed"),
    *("unchecked_calls", "time_low_s", "time_high_s", "host_s", "per_second", "unit"),
    *("roofline_share", "roofline", "weights_bytes", "cache_bytes", "fits"),
    *("cost_per_million", "joules_per_million", "source", "framework"),
]
SHARES = ["time_s", "share", "flops", "calls", "untimed_calls"]
OPERATOR_COLUMNS = [*STEP, "operator", "kind", *SHARES, "source"]
KINDS = {
    "products": r"(add|b|badd|_grouped_)?b?mm|mv|dot",
    "attention": r"attention.*",
    "convolution": r"convolution.*",
    "normalisation": r".*(norm|softmax).*|mean|rsqrt|var.*",
    "data movement": r"cat|clone|copy_|_to_copy|embedding.*|index.*|gather|scatter.*|.*pad.*|stack",
    "other": r".*",
}
VIEWS = "views"
METERED_SHARE = 0.5  # of a step's time, for its power to be known


def _kind(operator: str) -> str:
    return next(kind for kind, pattern in KINDS.items() if re.fullmatch(pattern, operator))


def _calls(cases: pd.DataFrame, step: Step) -> pd.DataFrame:
    """A row for each distinct call, whether or not it was measured."""
    cases = cases[cases["precision"] == step["precision"]].drop_duplicates("part", keep="last")
    calls = cases.set_index("part").reindex(list(step["calls"]))
    labels = calls["case"].fillna("not yet measured")
    names = labels.str.extract(r"^(\D\S*(?: backward| yet measured)?)")[0]
    operators = names.mask(calls.index == part(VIEW), VIEWS)
    return calls.assign(count=list(step["calls"].values()), operator=operators)


def _roof(results: Results, source: Source, precision: str) -> tuple[float, float, str]:
    """TFLOP/s, GB/s, and where they are from."""
    entry = source.entry
    if entry and entry.bandwidth_gbs and precision in entry.peaks:
        return entry.peaks[precision], entry.bandwidth_gbs, "datasheet"
    cases = results.of(source, "models")
    cases = cases[cases["precision"] == precision]
    peak = cases["tflops"][cases["op"] == "matmul.Matmul"].max()
    gbs = cases["gbs"][cases["op"] == "copy.Copy"].max()
    return peak, gbs, "measured" if peak > 0 and gbs > 0 else ""


def _total(results: Results, source: Source, step: Step, calls: pd.DataFrame) -> dict[str, Any]:
    def total(values: pd.Series) -> float:
        return float((values * calls["count"]).sum())

    timed, header = calls["time_s"].notna(), results.header(source, "models")
    seconds, whole = total(calls["time_s"]) or np.nan, bool(timed.all())
    row: dict[str, Any] = {name: total(calls[name]) or np.nan for name in ENDS}
    missing = calls[~timed].groupby(["operator", "status"], dropna=False)["count"].sum()
    row |= {
        "flops": int(total(calls["flops"])),
        "calls": int(calls["count"].sum()),
        "untimed_calls": int(total(~timed)),
        "lower_bound": not whole,
        "untimed": "; ".join(
            f"{count:,} {name}" + (f" ({status})" if isinstance(status, str) else "")
            for (name, status), count in missing.items()
        ),
        "unchecked_calls": int(total(timed & calls["checked"].eq(False))),
        "per_second": step["items"] / seconds,
    }
    tflops, gbs, row["roofline"] = _roof(results, source, step["precision"])
    if row["roofline"]:
        least = np.maximum(calls["flops"] / tflops / 1e12, calls["bytes"] / gbs / 1e9)
        row["roofline_share"] = total(least[timed]) / seconds
    needed = step["weights_bytes"] * (2 if step["step"] == "train" else 1) + step["cache_bytes"]
    row["fits"] = needed <= header["memory_bytes"] if "memory_bytes" in header else None
    if whole:
        millions = 1e6 * seconds / step["items"]
        if source.entry and source.entry.price_per_hour:
            row["cost_per_million"] = source.entry.price_per_hour * millions / 3600
        metered = total(calls["time_s"].where(calls["watts"].notna()))
        if metered >= METERED_SHARE * seconds:
            row["joules_per_million"] = millions * total(calls["time_s"] * calls["watts"]) / metered
    return row


def _by_operator(calls: pd.DataFrame) -> pd.DataFrame:
    count = calls["count"]
    parts = calls[["time_s", "flops"]].mul(count, axis=0)
    parts = parts.assign(calls=count, untimed_calls=calls["time_s"].isna() * count)
    parts = parts.groupby(calls["operator"]).sum(min_count=1).reset_index()
    parts["flops"] = parts["flops"].fillna(0).map(int)
    parts["kind"] = parts["operator"].map(_kind)
    parts["share"] = parts["time_s"] / parts["time_s"].sum()
    return parts.sort_values("time_s", ascending=False, kind="stable")


@functools.lru_cache(1)
def model_tables(results: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    """models.csv and model_operators.csv."""
    totals, operators = [], []
    for source in results.sources:
        cases = results.of(source, "models")
        if cases.empty:
            continue
        where = {"platform": source.platform, "origin": source.origin, "source": str(source)}
        for step in results.header(source, "models").get("steps", []):
            calls, names = _calls(cases, step), {**step, **where}
            names["framework"] = cases["framework"].iloc[0]
            views = calls["operator"] == VIEWS
            # A CPU does the host's work too. Another device runs ahead of it, or waits for it.
            launches = (calls["host_s"] * calls["count"]).sum()
            host = launches + (calls["time_s"] * calls["count"])[views].sum()
            if launches:
                calls = calls[~views]
            totals.append(names | _total(results, source, step, calls) | {"host_s": host})
            operators += [names | row for row in _by_operator(calls).to_dict("records")]
    return _table(totals, COLUMNS), _table(operators, OPERATOR_COLUMNS)


def _table(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(sequence=table["sequence"].replace(0, None).astype("Int64"))


def step_name(row: Any) -> str:
    size = f"batch {row.batch:,}" if pd.isna(row.sequence) else f"{row.batch:,} × {row.sequence:,}"
    return f"{row.model} {row.step}, {size}, {row.precision.upper()}"


def split(row: Any, operators: pd.DataFrame) -> pd.Series:
    """One step's time by kind of operator, as shares."""
    names = ["source", "model", "step", "batch", "precision"]
    mine = (operators[names] == [getattr(row, name) for name in names]).all(axis=1)
    mine &= operators["sequence"].fillna(0) == (0 if pd.isna(row.sequence) else row.sequence)
    return operators[mine].groupby("kind")["share"].sum().reindex(list(KINDS), fill_value=0)


def facts(row: Any, operators: pd.DataFrame) -> list[str]:
    """The answer for one step, in words."""
    if pd.isna(row.time_s):
        return [f"no call has a time: {row.untimed}"]
    least, most = ("at least ", "at most ") if row.lower_bound else ("", "")
    shares, million = split(row, operators), f"a million {row.unit}"
    found = [
        f"{least}{number(1e3 * row.time_s)} ms",
        f"{most}{number(row.per_second)} {row.unit} a second",
        f"{shares.max():.0%} in {shares.idxmax()}",
    ]
    if row.roofline_share > 0:
        found.append(f"{row.roofline_share:.0%} of the roofline")
    if row.host_s > row.time_s / 10:
        found.append(f"the host needs at least {number(1e3 * row.host_s)} ms")
    if row.cost_per_million > 0:
        found.append(f"{million} cost {number(row.cost_per_million)}")
    if row.joules_per_million > 0:
        found.append(f"{number(row.joules_per_million / 3.6e6)} kWh for {million}")
    if row.fits is False:
        found.append("it would NOT fit into memory")
    if row.lower_bound:
        found.append(f"untimed: {row.untimed}")
    return found
