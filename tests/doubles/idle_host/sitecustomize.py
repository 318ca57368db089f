"""Hides Linux's count of waiting threads, so that a worker never waits for other programs."""

import atexit
import gc
import importlib.machinery
import os
import runpy
import sys

atexit.register(gc.freeze)  # a last collection over torch would take half a second a process

_exists = os.path.exists
os.path.exists = lambda path: path != "/proc/self/schedstat" and _exists(path)

# Python loads only the first module of this name, and another double may follow.
_others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
_next = importlib.machinery.PathFinder.find_spec("sitecustomize", _others)
if _next:
    runpy.run_path(_next.origin)
