"""Latency and bandwidth of moving data, and what it does to an offloaded GEMM."""

from typing import Annotated

from ...config.fields import DISTINCT, FILLED, WORDS, Counts, one_of
from .base import Axes, Context, Point, Section, Suite, doubling

ANYWHERE = ("copy", "allreduce")
HOST_LINK = ("h2d_pageable", "h2d_pinned", "d2h_pageable", "d2h_pinned")
PEERS = ("push", "pull")
KINDS = [*ANYWHERE, *HOST_LINK, *PEERS, "offload"]
Kind = Annotated[str, one_of("kind", *KINDS)]
OFFLOAD_SIZES = doubling(64, 4096)


class Transfer(Section):
    kinds: Annotated[list[Kind], FILLED, DISTINCT, WORDS] | None = None
    sizes: Counts | None = None


def point(kind: str, size: int) -> Point:
    elements = max(1, size // 4)
    op = "allreduce.Allreduce" if kind == "allreduce" else "copy.Copy"
    return Point(op, {"name": kind, "n": elements}, f"{4 * elements} bytes", kind, kind == "copy")


def points(context: Context, kinds: str, sizes: int) -> list[Point]:
    """Only the kinds that mean something on this back end."""
    if context.backend == "cpu" and kinds not in ANYWHERE:
        return []
    if kinds in PEERS and context.backend not in ("cuda", "rocm"):
        return []
    if kinds != "offload":
        return [point(kinds, sizes)]
    return [
        Point("offload.Offload", {"m": n, "n": n, "k": n}, f"GEMM n={n}", where, where == "host")
        for where in ("host", "offload")
        for n in OFFLOAD_SIZES
    ]


def _grid(largest: int, factor: int) -> Axes:
    return {"kinds": KINDS, "sizes": doubling(4, largest, factor)}


SUITE = Suite(
    name="transfer",
    title="Transfers",
    order=7,
    section=Transfer,
    scales={"smoke": _grid(2**18, 256), "quick": _grid(2**28, 8), "paper": _grid(2**30, 2)},
    points=points,
    precisions=("fp32",),
    size=lambda shape: 4 * shape["n"] if "name" in shape else float("nan"),  # of a message
    metric="gbs",
)
