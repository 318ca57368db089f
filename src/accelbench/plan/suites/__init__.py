"""The suites. Each module here defines one `SUITE`, and is found by being here."""

import importlib
import pkgutil

from .base import Context, Point, Section, Suite

__all__ = ["STUDY_SUITES", "SUITES", "Context", "Point", "Section", "Suite"]

_modules = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "base"]
_found = [importlib.import_module(f".{name}", __name__).SUITE for name in _modules]
SUITES: dict[str, Suite] = {
    suite.name: suite for suite in sorted(_found, key=lambda suite: (suite.order, suite.name))
}
STUDY_SUITES = [name for name, suite in SUITES.items() if suite.in_study]
