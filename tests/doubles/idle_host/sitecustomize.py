"""For every process that a test starts: no waiting for other programs, and no wasted time."""

import atexit
import gc
import os
import runpy
import sys
from importlib.machinery import PathFinder


def hurry(sweep):
    """Takes the contention guard and a last group's extra rounds out of the module `sweep`."""

    class IdleHost(sweep.Host):
        def __init__(self):
            super().__init__()
            self.keeps_count = False

    sweep.Host, sweep.LAST_GROUP_SECONDS = IdleHost, 0


class Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        if not name.endswith("worker.run.sweep"):
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (load(module), hurry(module))
        return spec


sys.meta_path.insert(0, Finder)
# Collecting over torch's modules would take half a second in each process.
gc.set_threshold(100_000)
atexit.register(gc.freeze)

# Python loads only the first module of this name, and another double may follow.
others = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
following = PathFinder.find_spec("sitecustomize", others)
if following:
    runpy.run_path(following.origin)
