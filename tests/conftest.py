import gc
import os
import shutil
import types
from pathlib import Path

import pytest
from helpers import DOUBLES, ONE_GEMM, run
from hypothesis import settings

from accelbench.worker.backends.base import Device
from accelbench.worker.run import group, prepare, sweep
from accelbench.worker.timing import contention, energy

# Tests run side by side, so each gets a core to itself.
if "PYTEST_XDIST_WORKER" in os.environ and hasattr(os, "sched_setaffinity"):
    cpus = sorted(os.sched_getaffinity(0))
    cpu = cpus[int(os.environ["PYTEST_XDIST_WORKER"][2:]) % len(cpus)]
    os.sched_setaffinity(0, [cpu])

gc.set_threshold(100_000)  # or it keeps walking over torch, JAX and transformers
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


class IdleHost(contention.Host):
    def __init__(self):
        super().__init__()
        self.keeps_count = False


@pytest.fixture(scope="session", autouse=True)
def alone(tmp_path_factory):
    """No measurement waits for other programs, or for those of other tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sweep, "Host", IdleHost)
        patch.setenv("PYTHONPATH", str(DOUBLES / "idle_host"))
        patch.setenv("ACCELBENCH_LOCK", str(tmp_path_factory.mktemp("lock")))
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # each job would compile the package
        yield


@pytest.fixture(scope="session")
def data():
    if "ACCELBENCH_TEST_DATA" not in os.environ:
        pytest.skip("ACCELBENCH_TEST_DATA does not name the folder of public test data")
    return Path(os.environ["ACCELBENCH_TEST_DATA"]).resolve()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, as the current one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first run")
    run(folder, ONE_GEMM, "aggregate")
    return folder


@pytest.fixture
def measured(folder, first_run):
    """The current folder, as `accelbench run aggregate` leaves it with ONE_GEMM."""
    return shutil.copytree(first_run, folder, dirs_exist_ok=True)


@pytest.fixture
def fake_time(monkeypatch):
    """Puts the worker on a machine's clock."""

    def install(machine):
        clock = types.SimpleNamespace(
            perf_counter=machine.clock, monotonic=machine.clock, sleep=machine.sleep
        )
        for module in (energy, group, prepare, sweep):
            monkeypatch.setattr(module, "time", clock)
        monkeypatch.setattr(Device, "clock", staticmethod(machine.clock))
        return machine

    return install


def pytest_runtest_setup(item):
    if item.get_closest_marker("system") and not os.environ.get("ACCELBENCH_SYSTEM_TESTS"):
        pytest.skip("starts daemons or builds environments; ACCELBENCH_SYSTEM_TESTS=1 allows it")
