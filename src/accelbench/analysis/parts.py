"""The parts that a suite's cases fall into, such as networks or sparse formats."""

import re
from collections import Counter

import pandas as pd

from ..datasets.models.networks import NETWORKS, TITLES
from ..worker.records.privacy import part
from .results import Results, Source

MOST = 2 / 3  # of a network's layers. Fewer are those that it shares with another network


def parts(results: Results, source: Source, suite: str) -> dict[str, pd.DataFrame]:
    """The drawn cases, by the title of their panel."""
    cases = results.drawn(source, suite)
    if suite == "conv":
        return _networks(results, source, cases)
    return dict(sorted(cases.groupby("panel"), key=lambda pair: _by_number(pair[0])))


def _by_number(title: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), title.lower())


def network_layers(results: Results, source: Source) -> dict[str, dict[str, int]]:
    """How often each network has each layer: the built-in ones, and the user's latest."""
    found = {TITLES[name]: dict(Counter(map(part, build()))) for name, build in NETWORKS.items()}
    for model in results.header(source, "conv").get("inputs", {}).values():
        if model["name"] not in NETWORKS and "counts" in model:
            name = model["name"] + "'" * (model["name"] in found)
            found[name] = dict(zip(model["parts"], model["counts"]))
    return found


def _networks(results: Results, source: Source, cases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A layer stands in each network that has it."""
    networks = {name: set(layers) for name, layers in network_layers(results, source).items()}
    tried = set(cases["part"])
    networks = {
        name: layers
        for name, layers in networks.items()
        if len(layers & tried) > MOST * len(layers)
    }
    if others := tried.difference(*networks.values()):
        networks["other layers" if networks else ""] = others
    return {name: cases[cases["part"].isin(layers)] for name, layers in networks.items()}
