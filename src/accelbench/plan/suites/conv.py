"""Each distinct Conv2D layer of some networks."""

from typing import Annotated

from pydantic import AfterValidator

from ...config.fields import DISTINCT, FILLED, NAMES, Counts, Text, chosen
from ...datasets.models.networks import NETWORKS
from .base import BATCH, EVERY_SCALE, WIDE, Context, Point, Row, Section, Shape, Suite, doubling


def _model(name: str) -> str:
    if ":" in name:
        return name
    try:
        return chosen("model", name.lower().replace("-", "").replace("netv2", "net_v2"), NETWORKS)
    except ValueError as error:
        hint = "Your own is file.py:function or package.module:function."
        raise ValueError(f"{error} {hint}") from None


class Conv(Section):
    models: (
        Annotated[list[Annotated[Text, AfterValidator(_model)]], FILLED, DISTINCT, NAMES] | None
    ) = None
    batches: Counts | None = None


def point(layer: Shape, batch: int) -> Point:
    def pair(name: str) -> str:
        return "x".join(map(str, layer[name]))

    label = f"{layer['in']}x{pair('size')} to {layer['out']} kernel={pair('kernel')}"
    for name, usual in (("stride", 1), ("padding", 0), ("dilation", 1)):
        if layer[name] != [usual, usual]:
            label += f" {name}={pair(name)}"
    if layer["groups"] > 1:
        label += f" groups={layer['groups']}"
    return Point("conv.Conv", {**layer, "batch": batch}, f"{label} batch={batch}")


def points(context: Context, models: str, batches: int) -> list[Point]:
    return [point(layer, batches)._replace(source=models) for layer in context.layers[models]]


def _sided(name: str, *stems: str) -> dict[str, list[str]]:
    """A column for both directions, and one for each."""
    ends = {"": [""], "_h": ["_h", "_height", "_y", "h"], "_w": ["_w", "_width", "_x", "w"]}
    return {
        name + side: [stem + end for stem in (name, *stems) for end in endings]
        for side, endings in ends.items()
    }


def _channels(side: str) -> list[str]:
    return [f"{side}_channel", f"{side}put_channel", f"{side}put_channels"]


# With cuDNN's letters.
SPELLINGS = {
    "batch": ["n", *BATCH],
    "in_channels": ["c", "c_in", "cin", "ic", *_channels("in")],
    "out_channels": ["k", "c_out", "cout", "oc", *_channels("out"), "filters"],
    "groups": ["group", "g", "num_groups"],
    **_sided("kernel", "kernel_size", "filter", "filter_size", "ksize"),
    **_sided("stride", "strides"),
    **_sided("pad", "padding", "pads"),
    **_sided("dilation", "dilations", "dilation_rate"),
    "in": ["in_size", "input_size", "image_size", "size"],
    "in_h": ["h", "ih", "height", "input_h", "in_height", "input_height"],
    "in_w": ["w", "iw", "width", "input_w", "in_width", "input_width"],
}
SPELLINGS["kernel_h"] += ["r", "kh"]
SPELLINGS["kernel_w"] += ["s", "kw"]


def from_row(row: Row) -> Point:
    pair = row.pair
    layer: Shape = {
        "in": row.number("in_channels"),
        "out": row.number("out_channels"),
        "size": pair("in"),
        "kernel": pair("kernel"),
        "stride": pair("stride", 1),
        "padding": pair("pad", 0, least=0),
        "dilation": pair("dilation", 1),
        "groups": row.number("groups", default=1),
    }
    if layer["in"] % layer["groups"] or layer["out"] % layer["groups"]:
        raise ValueError("groups does not divide the channels.")
    sides = zip(layer["size"], layer["padding"], layer["dilation"], layer["kernel"])
    if any(size + 2 * pad <= dilation * (kernel - 1) for size, pad, dilation, kernel in sides):
        raise ValueError("the kernel is larger than the padded input.")
    return point(layer, row.number("batch", default=1))


SUITE = Suite(
    name="conv",
    title="Conv2D",
    order=4,
    section=Conv,
    scales={
        "smoke": {"models": ["resnet18"], "batches": [1]},
        "quick": {"models": list(NETWORKS), "batches": [1, 4]},
        "paper": {"models": list(NETWORKS), "batches": doubling(1, 1024)},
    },
    points=points,
    # One network, since autotuning a layer takes a fifth of a second.
    accelerated={
        "smoke": {"batches": [1, 32]},
        "quick": {"models": ["resnet18"], "batches": [1, 16, 256]},
    },
    rungs="batches",
    in_study=True,
    default_at=EVERY_SCALE,
    precisions=WIDE,
    from_row=from_row,
    spellings=SPELLINGS,
    size=lambda shape: shape["batch"],
)
