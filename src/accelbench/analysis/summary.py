"""summary.csv: each curve's geometric mean, relative to the baseline."""

import pandas as pd

from .columns import CURVE, SERIES
from .names import framework
from .ratios import ENDS, finished, geomean, ratio
from .results import Results, Source, as_curve

COLUMNS = [
    *SERIES[:4],
    *CURVE,
    *("baseline", "relative", "shared_cases", "relative_low", "relative_high", "relative_own_grid"),
    *("cases", "tflops", "gbs", "baseline_origin", "baseline_series", "baseline_curve"),
    *("machine", "label", "device", "baseline_title", "framework"),
]

Pair = tuple[pd.DataFrame, pd.DataFrame]  # a curve, and the one that it is held against


def own_grid(curve: pd.DataFrame, base: pd.DataFrame) -> float:
    """The study's way: each side's mean over whatever it ran. `curve` holds only timed cases."""
    metric = "tflops" if base["tflops"].count() == base["time_s"].count() else "gbs"
    return geomean(curve[metric]) / geomean(base[metric][base["time_s"].notna()])


def summarize(table: pd.DataFrame, results: Results) -> pd.DataFrame:
    """For every series and run in the journal, not only those shown."""
    rows = []
    needed = [*SERIES, *CURVE, *ENDS, "case", "device", "framework", "tflops", "gbs"]
    # A mean over a model's calls says nothing; models.csv adds them up.
    kept = ~table["outdated"] & table["suite"].ne("models")
    for _, cases in finished(table[needed][kept]).groupby(SERIES + CURVE):
        row = {name: cases[name].iloc[0] for name in (*SERIES, *CURVE, "device", "framework")}
        row |= {name: geomean(cases[name]) for name in ("tflops", "gbs")}
        row |= {"cases": len(cases), "shared_cases": 0}
        curve = as_curve(cases)
        peers = results.published if row["origin"] == "published" and results.published else results
        if unit := peers.unit(row["suite"], row["implementation"], curve):
            base = peers.curve(unit.source, row["suite"], *unit[1:])
            row.update(
                baseline=unit.source.platform,
                baseline_origin=unit.source.origin,
                baseline_series=base["series"].iloc[0],
                baseline_title=unit.source.title,
                baseline_curve=f"{unit.implementation} {unit.precision} {unit.variant}",
                relative_own_grid=own_grid(curve, base),
            )
            if shared := ratio(curve, base):
                row.update(relative=shared.value, shared_cases=shared.cases)
                row.update(relative_low=shared.low, relative_high=shared.high)
        rows.append(row)
    return pd.DataFrame(rows, columns=COLUMNS)


def tuning_pairs(results: Results, source: Source, suite: str) -> dict[str, Pair]:
    """By precision: the tuned curve and its stock one. A tuned SpMM is held against CSR."""
    pairs = {}
    for (implementation, precision, variant), tuned in results.curves(source, suite).items():
        plain = "csr" if implementation == "best" else implementation
        stock = results.curve(source, suite, plain, precision)
        if variant == "tuned" and ratio(tuned, stock):
            pairs[precision] = tuned, stock
    return pairs


def framework_pairs(results: Results) -> list[tuple[Source, Source]]:
    """JAX, and torch on the same model of device and with as many threads."""
    first: dict[tuple[str, int | None], Source] = {}  # torch's, by device and threads
    with_jax = []
    for source in results.sources:
        header = results.header(source)
        key = header["device"], header["threads"]
        if framework(header) == "torch":
            first.setdefault(key, source)
        elif framework(header) == "jax":
            with_jax.append((source, key))
    return [(source, first[key]) for source, key in with_jax if key in first]


def shared_curves(results: Results, source: Source, other: Source, suite: str) -> dict[str, Pair]:
    """By precision: the two sources' stock curves. For SpMM, those of CSR."""
    pairs = {}
    for (path, precision, variant), curve in results.curves(source, suite).items():
        theirs = results.curve(other, suite, path, precision)
        if variant == "stock" and path in ("dense", "csr") and ratio(curve, theirs):
            pairs[precision] = curve, theirs
    return pairs
