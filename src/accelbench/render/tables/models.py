"""Tables of whole networks and models."""

from collections import defaultdict
from itertools import product
from typing import Any

import numpy as np

from ...analysis.models import model_tables, step_name
from ...analysis.networks import network_layers
from ...analysis.ratios import finished, number
from ...analysis.results import Results
from ..style import PRECISION_ORDER
from .table import Table, across


def networks(results: Results) -> Table:
    """At one batch size: the largest of those at which most platforms ran a whole network."""
    sums: dict[int, Any] = defaultdict(lambda: defaultdict(lambda: defaultdict(dict)))
    names = set()
    for source, precision in product(results.measured("conv"), PRECISION_ORDER):
        curve = finished(results.curve(source, "conv", "dense", precision))
        times = dict(zip(zip(curve["part"], curve["x"]), curve["time_s"]))
        layers = network_layers(results, source) if times else {}
        for batch, (name, counts) in product(set(curve["x"]), layers.items()):
            total = sum(n * times.get((layer, batch), np.nan) for layer, n in counts.items())
            if total > 0:
                names.add((name,))
                cells = sums[int(batch)][str(source)][precision.upper()]
                cells[name,] = number(1e3 * total / batch)
    batch = max(sums, key=lambda size: (len(sums[size]), size), default=1)
    caption = (
        f"Milliseconds an image for all of a network's convolutions at a batch of {batch:,}, as "
        "the sum of its layers' times. A blank means that some layer has no time."
    )
    return across("networks", caption, ["Network"], sorted(names), sums[batch])


def _bound(step: Any, word: str, figure: str) -> str:
    """Marked, if some of the step's calls have no time. Nothing, if none has."""
    if np.isnan(step.time_s):
        return ""
    return f"{word} {figure}" if step.lower_bound else figure


def models(results: Results) -> Table:
    steps = model_tables(results)[0].sort_values(["model", "step", "batch"], kind="stable")
    rows = list(steps.itertuples())
    columns = {
        "Model and step": [step_name(row) for row in rows],
        "Platform": [row.source for row in rows],
        "Sum, ms": [_bound(row, "over", number(1e3 * row.time_s)) or "none" for row in rows],
        "Host, ms": [number(1e3 * row.host_s) if row.host_s else "" for row in rows],
        "A second": [_bound(r, "under", f"{number(r.per_second)} {r.unit}") for r in rows],
        "Roofline": [f"{row.roofline_share:.0%}" if row.roofline_share > 0 else "" for row in rows],
        "Fits": [{True: "yes", False: "no", None: ""}[row.fits] for row in rows],
        "Cost": [number(row.cost_per_million) for row in rows],
        "kWh": [number(row.joules_per_million / 3.6e6) for row in rows],
    }
    meanings = {
        "Host, ms": "Host is the least time for issuing the calls; a CPU's sum includes it.",
        "Roofline": "Roofline is the share of the platform's top speed for these calls.",
        "Fits": "Fits counts the weights, the cache and the gradients, but no activations.",
        "Cost": "Cost is for a million tokens or images, in the currency of the hourly price.",
        "kWh": "The energy for as many takes the mean power of the heaviest calls.",
    }
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    notes = [" ".join(text for name, text in meanings.items() if name in columns)]
    for row in rows:
        if row.untimed:
            notes.append(f"Untimed in {step_name(row)} on {row.source}: {row.untimed}.")
    return Table(
        "models",
        "Models, as the sum of their operators' times. A step is named with its batch and "
        "sequence.",
        list(columns),
        [list(row) for row in zip(*columns.values())],
        [2.0, 1.0, *["r"] * (len(columns) - 2)],
        note="\n".join(notes),
    )
