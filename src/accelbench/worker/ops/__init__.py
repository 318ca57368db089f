"""Operators. A case's `op` is `module.Class` within this package."""

from __future__ import annotations

import functools
import importlib

from ..journal import Record
from .base import Call, Operator, Route
from .external import External

__all__ = ["Call", "External", "Operator", "Route", "create"]


@functools.lru_cache(maxsize=None)
def _operator(name: str) -> type[Operator]:
    module, attribute = name.split(".")
    return getattr(importlib.import_module(f".{module}", __name__), attribute)


def create(case: Record) -> Operator:
    """The operator of a case. This needs no torch and allocates nothing."""
    return _operator(case["op"])(case)
