"""General matrix products."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from ...config.fields import DISTINCT, FILLED, NUMBERS, Count
from ...worker.records.precision import PRECISIONS
from .base import BATCH, EVERY_SCALE, Context, Point, Row, Section, Shape, Suite

TRANSPOSED = ("trans{}", "trans_{}", "transpose_{}", "{}_transposed", "{}_transpose", "{}_t")


def _triple(size: Any) -> Any:
    if isinstance(size, list | tuple) and len(size) != 3:
        raise ValueError(f"a size is n or [m, n, k], not {size}.")
    return size if isinstance(size, list | tuple) else (size,) * 3


Size = Annotated[tuple[Count, Count, Count], BeforeValidator(_triple)]


class Gemm(Section):
    sizes: Annotated[list[Size], FILLED, DISTINCT, NUMBERS] | None = None


def point(m: int, n: int, k: int, batch: int = 1) -> Point:
    shape = {"m": m, "n": n, "k": k} | ({"batch": batch} if batch > 1 else {})
    return Point("matmul.Matmul", shape, " ".join(f"{name}={size}" for name, size in shape.items()))


def points(context: Context, sizes: tuple[int, int, int]) -> list[Point]:
    return [point(*sizes)]


def from_row(row: Row) -> Point:
    plain = point(row.number("m"), row.number("n"), row.number("k"), row.number("batch", default=1))
    transposed = "".join(side.upper() for side in "ab" if row.flag(f"{side}_trans"))
    if not transposed:
        return plain
    label = f"{plain.label} transposed={transposed}"
    return plain._replace(shape={**plain.shape, "transposed": transposed}, label=label)


def _side(shape: Shape) -> float:
    """The side of the square product that does as much work."""
    return round((shape["m"] * shape["n"] * shape["k"] * shape.get("batch", 1)) ** (1 / 3), 3)


def _squares(*sizes: int) -> dict[str, list[Any]]:
    return {"sizes": [(n, n, n) for n in sizes]}


SUITE = Suite(
    name="gemm",
    title="GEMM",
    order=2,
    section=Gemm,
    scales={
        "smoke": _squares(128, 256, 384),
        "quick": _squares(*range(256, 1025, 128), 1280, 1536, 1792, 2048),
        "paper": _squares(*range(256, 10_625, 128), *range(10_752, 20_993, 512)),
    },
    points=points,
    accelerated={
        "smoke": _squares(256, 1024, 2048, 4096, 8192),
        "quick": _squares(256, 512, 1024, 1536, 2048, 3072, 4096, 6144, 8192, 12_288, 16_384),
    },
    rungs="sizes",
    in_study=True,
    default_at=EVERY_SCALE,
    precisions=tuple(PRECISIONS),
    from_row=from_row,
    spellings={
        "batch": BATCH,
        **{f"{side}_trans": [form.format(side) for form in TRANSPOSED] for side in "ab"},
    },
    size=_side,
)
