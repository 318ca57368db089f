"""The number formats."""

from __future__ import annotations

import re
from typing import NamedTuple


class Precision(NamedTuple):
    name: str
    storage: str  # the type's name in NumPy and the frameworks
    size: int
    roundoff: float  # of the operands and the result
    accumulator: float  # roundoff of the sums in a dense product
    widened: str = ""  # the type of a product, where that is not the operands' own
    span: int = 1  # operands lie between minus this and this

    @property
    def check_type(self) -> str:
        """What projections are summed in, on the device."""
        return "float64" if self.size == 8 else "float32"


def size_of(type_name: str) -> int:
    """Bytes of an element, from a name such as bfloat16."""
    bits = re.search(r"\d+", type_name)
    return max(1, int(bits.group()) // 8) if bits else 1


PRECISIONS = {
    precision.name: precision
    for precision in (
        Precision("fp16", "float16", 2, 2**-11, 2**-24),
        Precision("bf16", "bfloat16", 2, 2**-8, 2**-24),
        # Tensor cores may truncate to TF32 instead of rounding.
        Precision("tf32", "float32", 4, 2**-10, 2**-24),
        Precision("fp32", "float32", 4, 2**-24, 2**-24),
        Precision("fp64", "float64", 8, 2**-53, 2**-53),
        # The check starts from the quantised operands. Hopper keeps about 14 bits of FP8's sums.
        Precision("fp8", "float8_e4m3fn", 1, 2**-8, 2**-14, "bfloat16"),
        Precision("int8", "int8", 1, 0, 2**-24, "int32", 127),
    )
}
