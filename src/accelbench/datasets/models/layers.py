"""The layers of the configured models, and the table of the three built-in networks."""

import csv
import json
from collections import Counter
from pathlib import Path

from ...host.errors import Fatal
from ...worker.ops.calls import as_layer
from ...worker.ops.conv import Conv
from ...worker.records.types import Problem
from .networks import NETWORKS, Layer

COLUMNS = (
    "model,in_channels,out_channels,in_h,in_w,kernel_h,kernel_w,stride,pad_h,pad_w,groups,"
    "out_h,out_w,count,flops_per_image"
)


def collect(models: list[str]) -> tuple[dict[str, list[Layer]], list[Path]]:
    """Each model's layers, and the source files that they depend on."""
    layers, sources = {}, []
    for model in models:
        if model in NETWORKS:
            layers[model] = NETWORKS[model]()
        else:
            layers[model], files = traced(model)
            sources += files
    return layers, sources


def traced(entry: str) -> tuple[list[Layer], list[Path]]:
    """A user's model's Conv2D layers, and its files."""
    from .steps import Request
    from .trace import Model

    model, layers = Model(entry), []
    for call in map(json.loads, model.trace(Request()).recorder.order):
        if call["name"] == "convolution.default" and (layer := as_layer(call["args"])):
            del layer["batch"]
            layers.append(layer)
    if not layers:
        advice = "To time all its calls, name it in models.networks."
        raise Fatal(f"model {entry} runs no Conv2D. {advice}")
    return layers, model.files


def write_table(path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS.split(","))
        for model, build in NETWORKS.items():
            for text, count in Counter(map(json.dumps, build())).items():
                layer = json.loads(text)
                shape = {**layer, "batch": 1}
                op = Conv(Problem(op="", shape=shape, implementation="dense", precision="fp32"))
                geometry = [*layer["size"], *layer["kernel"], layer["stride"][0], *layer["padding"]]
                counts = [layer["groups"], *op.out_shape[2:], count, op.flops]
                writer.writerow([model, layer["in"], layer["out"], *geometry, *counts])
