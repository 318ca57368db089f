"""The lines and panels that a suite's cases fall into, such as networks or sparse formats."""

import json
import re

import pandas as pd

from ..analysis.networks import network_layers
from ..analysis.results import Results, Source
from ..plan.suites import bert, gemm, transfer
from ..worker.records.types import Shape

MOST = 2 / 3  # of a network's layers. Fewer are those that it shares with another network
LOOSE = "not square"  # the line of cases that no curve joins
NAMES = {
    **{"csr": "CSR", "coo": "COO", "pyg": "PyG", "best": "tuned"},
    **{f"h2d_{memory}": f"to device, {memory}" for memory in ("pageable", "pinned")},
    **{f"d2h_{memory}": f"to host, {memory}" for memory in ("pageable", "pinned")},
    "allreduce": "all-reduce",
}


def _place(suite: str, shape: Shape, implementation: str) -> tuple[str, str]:
    """A case's line and panel. A suite of one precision has a curve for each line."""
    kind = NAMES.get(implementation, implementation)
    match suite:
        case "gemm":
            return "" if shape == gemm.point(*[shape["n"]] * 3).shape else LOOSE, ""
        case "bert":
            heads = shape.get("heads") or min(shape["n"], shape["k"]) // bert.HEAD
            line = "attention" if shape["name"] in bert.ATTENTION else "linear"
            return line, f"{shape['m']} tokens, {heads} heads"
        case "conv":
            return "grouped" if shape["groups"] > 1 else "dense", ""
        case "spmm":
            return kind, kind
        case "elementwise" | "attention":
            name: str = shape["name"].replace("relu", "ReLU")
            return name, name
        case "transfer":
            return kind, "host link" if implementation in transfer.HOST_LINK else "memory and peers"
    return "", ""


def placed(cases: pd.DataFrame) -> pd.DataFrame:
    """With the columns `line` and `panel`."""
    keys = list(zip(*(cases[name].tolist() for name in ("suite", "shape", "implementation"))))
    places = {key: _place(key[0], json.loads(key[1]), key[2]) for key in set(keys)}
    lines, panels = ([places[key][side] for key in keys] for side in (0, 1))
    return cases.assign(line=lines, panel=panels)


def by_number(title: str) -> str:
    """Sorts 16 after 8."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), title.lower())


def parts(results: Results, source: Source, cases: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """One source's cases of one suite, by the title of their panel."""
    cases = placed(cases)
    if cases["suite"].iloc[0] != "conv":
        return dict(sorted(cases.groupby("panel"), key=lambda pair: by_number(pair[0])))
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
