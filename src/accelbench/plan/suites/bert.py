"""The six products of a BERT encoder layer."""

from typing import Annotated

from ...config.fields import DISTINCT, FILLED, Count, Counts, chosen, tuples
from ...worker.records.precision import PRECISIONS
from .base import BATCH, EVERY_SCALE, Context, Point, Row, Section, Suite, doubling

HEAD = 64
ATTENTION = ("scores", "context")
STUDY_SHAPES = [(s, h) for s in (128, 384, 512) for h in (12, 16, 32) if (s, h) != (512, 12)]
SHAPES = tuples("a shape", "sequence", "heads")


class Bert(Section):
    shapes: Annotated[list[tuple[Count, Count]], FILLED, DISTINCT, SHAPES] | None = None
    batches: Counts | None = None


def products(sequence: int, heads: int, batch: int) -> dict[str, Point]:
    hidden = HEAD * heads
    sizes = {
        "qkv": (3 * hidden, hidden),
        "scores": (sequence, HEAD),
        "context": (HEAD, sequence),
        "output": (hidden, hidden),
        "ffn_up": (4 * hidden, hidden),
        "ffn_down": (hidden, 4 * hidden),
    }
    return {
        name: Point(
            "matmul.Matmul",
            {"name": name, "batch": batch, "m": sequence, "n": n, "k": k}
            | ({"heads": heads} if name in ATTENTION else {}),
            f"{name} sequence={sequence} heads={heads} batch={batch}",
        )
        for name, (n, k) in sizes.items()
    }


def points(context: Context, shapes: tuple[int, int], batches: int) -> list[Point]:
    return list(products(*shapes, batches).values())


def from_row(row: Row) -> Point:
    layer = products(row.number("sequence"), row.number("heads"), row.number("batch", default=1))
    return layer[chosen("product", row.text("product"), layer)]


SUITE = Suite(
    name="bert",
    title="BERT",
    order=3,
    section=Bert,
    scales={
        "smoke": {"shapes": [(128, 12)], "batches": [1]},
        "quick": {"shapes": [(128, 12), (384, 12)], "batches": [1, 2, 4]},
        "paper": {"shapes": STUDY_SHAPES, "batches": doubling(1, 1024)},
    },
    points=points,
    accelerated={"smoke": {"batches": [1, 16, 128]}, "quick": {"batches": doubling(1, 256, 4)}},
    rungs="batches",
    in_study=True,
    default_at=EVERY_SCALE,
    precisions=tuple(PRECISIONS),
    from_row=from_row,
    spellings={
        "batch": BATCH,
        "sequence": ["seq", "seq_len", "sequence_length"],
        "heads": ["num_heads"],
    },
    size=lambda shape: shape["batch"],
)
