"""Models from a user's function, named as FILE.py:FUNCTION or package.module:FUNCTION."""

import importlib
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...host.errors import Fatal, unknown


def is_function(entry: str) -> bool:
    return entry.rpartition(":")[2].isidentifier() and ":" in entry


def load(entry: str) -> tuple[Callable[..., Any], list[Path]]:
    """The function, and the files to watch for changes."""
    source, _, function = entry.rpartition(":")
    before = set(sys.modules)
    if source.endswith(".py"):
        path = Path(source).expanduser()
        if not path.is_file():
            raise Fatal(f"there is no file {path}.")
        sys.path.insert(0, str(path.resolve().parent))
        members = runpy.run_path(str(path))
    else:
        sys.path.insert(0, str(Path.cwd()))
        members = vars(importlib.import_module(source))
        path = Path(members["__file__"])
    if function not in members:
        public = [key for key, value in members.items() if callable(value) and key[0] != "_"]
        raise Fatal(unknown("function", function, public))
    modules = [module for name, module in list(sys.modules.items()) if name not in before]
    imported = (getattr(module, "__file__", None) for module in modules)
    nearby = [Path(file) for file in imported if file and "site-packages" not in file]
    return members[function], [path, *(file for file in nearby if file.is_relative_to(sys.path[0]))]
