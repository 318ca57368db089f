"""Operator benchmarks for AI accelerators, from datasets to the paper. See docs/python.md."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .host.errors import Fatal
    from .loading import load
    from .render.figures.draw import plot

__all__ = ["Fatal", "load", "plot"]
_HOMES = {"Fatal": ".host.errors", "load": ".loading", "plot": ".render.figures.draw"}


def __getattr__(name: str) -> Any:
    """Imports on first use, since the command line and the worker do without pandas."""
    if name not in _HOMES:
        raise AttributeError(f"module 'accelbench' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)
