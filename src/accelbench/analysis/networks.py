"""Which convolution layers make up which network."""

from collections import Counter

from ..datasets.models.networks import NETWORKS, TITLES
from ..worker.records.privacy import part
from .results import Results, Source


def network_layers(results: Results, source: Source) -> dict[str, dict[str, int]]:
    """How often each network has each layer: the built-in ones, and the user's latest."""
    found = {TITLES[name]: dict(Counter(map(part, build()))) for name, build in NETWORKS.items()}
    for model in results.header(source, "conv").get("inputs", {}).values():
        if model["name"] not in NETWORKS and "counts" in model:
            name = f"{model['name']}'" if model["name"] in found else model["name"]
            found[name] = dict(zip(model["parts"], model["counts"]))
    return found
