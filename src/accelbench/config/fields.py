"""Config value types. Each takes a value as people type it, and refuses what is ambiguous."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from ..host.errors import unknown
from ..worker.records.precision import PRECISIONS

LARGEST = 2**50
PRECISION_NAMES = {
    "half": "fp16",
    "float16": "fp16",
    "bfloat16": "bf16",
    "single": "fp32",
    "float32": "fp32",
    "float": "fp32",
    "double": "fp64",
    **{f"f{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    "fp16mixed": "fp16",  # 16-bit operands and 32-bit sums, as ours
    "bf16mixed": "bf16",
    "tensorfloat32": "tf32",
    "float64": "fp64",
    **dict.fromkeys(["float8", "e4m3", "fp8e4m3", "float8e4m3fn"], "fp8"),
}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and (keys := [k for k in data if k not in cls.model_fields]):
            raise ValueError(unknown("key", str(keys[0]), cls.model_fields))
        return data

    def changed(self, **values: Any) -> Self:
        return self.model_copy(update=values)


def whole(value: Any) -> int:
    """A whole number, also as 1e3 or 1_000."""
    text = str(value).strip()
    if re.fullmatch(r"0\d+|\d{1,3}([.,]\d{3})+", text):
        raise ValueError(f"'{text}' is ambiguous. Write numbers without thousands separators.")
    try:
        number = Decimal(text)
    except InvalidOperation:
        number = Decimal("nan")
    if not number.is_finite() or number != number.to_integral_value():
        raise ValueError(f"'{text}' is not a whole number.")
    if abs(number.adjusted()) > 20 or abs(number) > LARGEST:
        raise ValueError(f"{text} is beyond the limit of 2^50.")
    return int(number)


def chosen(kind: str, value: Any, valid: Iterable[str]) -> str:
    """The valid name that a value spells, in any case."""
    names = {name.lower(): name for name in valid}
    text = str(value).strip()
    if text.lower() not in names:
        raise ValueError(unknown(kind, text, names.values()))
    return names[text.lower()]


def one_of(kind: str, *valid: str) -> BeforeValidator:
    return BeforeValidator(lambda value: chosen(kind, value, valid))


def precision_name(value: Any) -> str:
    name = re.sub(r"^(torch|np|numpy|jnp)\.|[ _-]", "", str(value).strip().lower())
    name = PRECISION_NAMES.get(name, name)
    return chosen("precision", name if name in PRECISIONS else value, PRECISIONS)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _listed(separator: str) -> Callable[[Any], Any]:
    return lambda v: re.split(separator, v.strip()) if isinstance(v, str) else as_list(v)


def tuples(kind: str, *names: str) -> BeforeValidator:
    """For a list of lists that each hold these values. One of them may stand alone."""

    def nested(value: Any) -> Any:
        several = isinstance(value, list) and all(isinstance(v, list | tuple) for v in value)
        items = value if several else [value]
        if not all(isinstance(item, list | tuple) and len(item) == len(names) for item in items):
            raise ValueError(f"{kind} is [{', '.join(names)}], not {value}.")
        return items

    return BeforeValidator(nested)


Count = Annotated[int, BeforeValidator(whole), Field(ge=1)]
Natural = Annotated[int, BeforeValidator(whole), Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1),
    BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value),
]
Precision = Annotated[str, BeforeValidator(precision_name)]
Launcher = Annotated[str, one_of("launcher", "native", "docker", "apptainer")]
Variant = Annotated[str, one_of("variant", "stock", "tuned")]

# One value stands for a list of one, and repeats are dropped.
DISTINCT = AfterValidator(lambda values: list(dict.fromkeys(values)))
FILLED = Field(min_length=1)
WORDS = BeforeValidator(_listed(r"\s*[,;]\s*|\s+"))
NAMES = BeforeValidator(_listed(r"\s*,\s*"))
NUMBERS = BeforeValidator(_listed(r"\s*,\s+"))  # "10,624" could be one number
Counts = Annotated[list[Count], FILLED, DISTINCT, NUMBERS]
Names = Annotated[list[Text], FILLED, DISTINCT, NAMES]
