"""Two platforms or runs: what newly fails, what differs, and each suite's ratio."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..host.errors import Fatal, unknown
from ..host.paths import ORIGINS
from .columns import CURVE, SERIES
from .names import differences
from .ratios import Ratio, case_ratios, mean_ratio
from .rows import Headers
from .selection import owner_of, supersede

NAMES = [*SERIES, "device"]
NEAR_LIMIT = 0.5  # a call this close to limits.call_seconds can end as too_slow by chance


def pick(table: pd.DataFrame, headers: Headers, name: str, run: str) -> pd.DataFrame:
    """The cases of a platform, run, origin, series, machine, label or device. @ joins names."""
    known = {value for column in NAMES for value in table[column].unique() if value}
    by_lower = {value.lower(): value for value in known}
    parts = [name] if name in known else name.split("@")
    for part in parts:
        value = part if part in known else by_lower.get(part.lower())
        if value is None:
            raise Fatal(unknown("platform or run", part, sorted(known)))
        table = table[table[NAMES].eq(value).any(axis=1)]
    table = table[supersede(table, headers, run, []) == ""]
    origin = next((origin for origin in ORIGINS if table["origin"].eq(origin).any()), None)
    if origin is None:
        raise Fatal(f"nothing was measured as {name}.")
    table = table[table["origin"] == origin]
    for _, cases in table.groupby("platform"):
        keys = sorted(cases.groupby(SERIES).groups)
        if len({owner_of(key, headers[key]) for key in keys}) > 1:
            choices = ", ".join(_choice(name, key, headers) for key in keys)
            raise Fatal(f"{name} stands for several devices. Name one: {choices}.")
    return table


def _choice(name: str, key: tuple[str, ...], headers: Headers) -> str:
    _, _, series, _, machine, label = key
    return f"{name}@{machine or series} ({label or headers[key]['device']})"


@dataclass
class Comparison:
    cases: pd.DataFrame  # that both finished
    failing: pd.DataFrame  # that B finished and A did not
    left_out: dict[str, int]  # by the reason
    differing: list[str]

    def suites(self) -> dict[str, Ratio]:
        """Two runs are judged platform by platform."""
        groups = self.cases.groupby([name for name in ("platform", "suite") if name in self.cases])
        return {
            " ".join(key): mean_ratio(cases["speedup"].to_numpy(), cases["half"].to_numpy())
            for key, cases in groups
        }

    def below(self, least: float) -> list[str]:
        return [name for name, found in self.suites().items() if found.side_of(least) < 0]


def compare(first: pd.DataFrame, second: pd.DataFrame, headers: Headers) -> Comparison:
    several = max(side["platform"].nunique() for side in (first, second)) > 1
    key = ["platform", *CURVE, "case"] if several else [*CURVE, "case"]
    a, b = (side.drop_duplicates(key, keep="last") for side in (first, second))
    a, b = a.set_index(key, drop=False), b.set_index(key, drop=False)
    only_a, only_b = a.index.difference(b.index), b.index.difference(a.index)
    a, b = a.align(b, join="inner", axis=0)
    lost = b["status"].eq("ok") & a["status"].ne("ok")
    near_limit = a["status"].eq("too_slow") & (b["time_s"] > NEAR_LIMIT * a["limit_s"])
    doubtful = lost & (a["status"].eq("postponed") | near_limit)
    timed = a["time_s"].notna() & b["time_s"].notna()
    failing = a[lost & ~doubtful][[*key, "status", "reason"]].reset_index(drop=True)
    left_out = {
        "only A has": len(only_a),
        "only B has": len(only_b),
        "A postponed, or stopped at a time limit that B came close to": doubtful.sum(),
        "B did not finish": b["status"].ne("ok").sum(),
        "external programs timed themselves": (~timed & ~lost & b["status"].eq("ok")).sum(),
    }
    if failing.empty and not timed.any():
        raise Fatal("the two have finished no case in common.")
    pairs = {(tuple(x), tuple(y)) for x, y in zip(a[SERIES].to_numpy(), b[SERIES].to_numpy())}
    differing = [text for x, y in sorted(pairs) for text in differences(headers[x], headers[y])]
    a, b = a[timed], b[timed]
    speedup, half = case_ratios(a, b)
    verdicts = {
        "no interval": np.isnan(half),
        "faster": a["time_high_s"] < b["time_low_s"],
        "slower": a["time_low_s"] > b["time_high_s"],
    }
    cases = a[key].assign(time_a_s=a["time_s"], time_b_s=b["time_s"], speedup=speedup)
    cases["verdict"] = np.select(list(verdicts.values()), list(verdicts), "within noise")
    cases = cases.assign(half=half).reset_index(drop=True)
    left_out = {reason: int(count) for reason, count in left_out.items() if count}
    return Comparison(cases, failing, left_out, list(dict.fromkeys(differing)))
