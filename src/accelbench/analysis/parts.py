"""The parts that a suite's cases fall into, such as networks or sparse formats."""

import re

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


def _networks(results: Results, source: Source, cases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """A layer stands in each network that has it."""
    networks = {TITLES[name]: set(map(part, build())) for name, build in NETWORKS.items()}
    for model in results.header(source, "conv").get("inputs", {}).values():
        if model["name"] not in NETWORKS:
            networks.setdefault(model["name"], set()).update(model["parts"])
    tried = set(cases["part"])
    networks = {
        name: layers
        for name, layers in networks.items()
        if len(layers & tried) > MOST * len(layers)
    }
    if others := tried.difference(*networks.values()):
        networks["other layers" if networks else ""] = others
    return {name: cases[cases["part"].isin(layers)] for name, layers in networks.items()}
