"""The lines and panels that a suite's cases fall into, such as networks or sparse formats."""

import json
import re

import pandas as pd

from ..analysis.networks import network_layers
from ..analysis.results import Results, Source
from .plots import PLOTS

MOST = 2 / 3  # of a network's layers. Fewer are those that it shares with another network


def placed(cases: pd.DataFrame, column: str) -> pd.DataFrame:
    """With the column `line` or `panel`, as each suite's figure has it."""
    place = {plot.suite: getattr(plot, column) for plot in PLOTS}
    keys = list(zip(*(cases[name].tolist() for name in ("suite", "shape", "implementation"))))
    names = {
        (suite, shape, kind): place[suite](json.loads(shape), kind) if suite in place else ""
        for suite, shape, kind in set(keys)
    }
    return cases.assign(**{column: [names[key] for key in keys]})


def by_number(title: str) -> str:
    """Sorts 16 after 8."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), title.lower())


def parts(results: Results, source: Source, cases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One source's cases of one suite, by the title of their panel."""
    if cases["suite"].iloc[0] != "conv":
        groups = placed(cases, "panel").groupby("panel")
        return dict(sorted(groups, key=lambda pair: by_number(pair[0])))
    # A layer stands in each network that has it.
    tried = set(cases["part"].unique())
    networks = {
        name: set(layers)
        for name, layers in network_layers(results, source).items()
        if len(tried.intersection(layers)) > MOST * len(layers)
    }
    if others := tried.difference(*networks.values()):
        networks["other layers" if networks else ""] = others
    return {name: cases[cases["part"].isin(layers)] for name, layers in networks.items()}
