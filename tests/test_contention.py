"""Other programs' load never ends up in a CPU's times."""

import contextlib
import json
import subprocess

import pytest
from helpers import DOUBLES, ONE_GEMM, records, run, sweep, table

from accelbench.worker import stack
from accelbench.worker.records.outcomes import Busy
from accelbench.worker.timing import contention
from accelbench.worker.timing.contention import Guard, Host, Usage

on_linux = pytest.mark.skipif(not Host().keeps_count, reason="needs Linux's counts")


class Shared:
    """Two threads on a fake clock. While `load(now)` holds, another program has one core."""

    def __init__(self, load, cores=2, own_waiting=0.0):
        self.load, self.own_waiting = load, own_waiting
        self.cpus = set(range(cores))
        self.now = self.available = self.in_line = 0.0
        self.calls = self.notices = 0
        self.guard = Guard(self, 2, self.notice)

    def notice(self):
        self.notices += 1

    def clock(self):
        return self.now

    def waited(self):
        return self.in_line

    def usage(self):
        return Usage(self.now, self.available)

    def sleep(self, seconds):
        self.available += seconds * (len(self.cpus) - self.load(self.now))
        self.now += seconds

    def time(self, seconds):
        def call():
            self.calls += 1
            stalled = self.load(self.now) and len(self.cpus) == 2
            taken = seconds * 2 + 0.004 if stalled else seconds
            self.in_line += taken * (0.5 if stalled else self.own_waiting)
            self.sleep(taken)
            return taken

        return self.guard.undisturbed(call, lambda: None)


def test_an_idle_machine_costs_no_second_call():
    host = Shared(lambda now: False)
    assert ([host.time(0.01) for _ in range(100)], host.calls) == ([0.01] * 100, 100)


@pytest.mark.parametrize("seconds", [4e-5, 0.01, 3.0])
def test_load_is_waited_out(seconds):
    host = Shared(lambda now: now < 20)
    assert (host.time(seconds), host.notices) == (seconds, 1)
    assert 20 <= host.now < 21 + seconds
    assert host.guard.working_time() < 1 + 5 * seconds  # from which the time left is estimated


def test_a_blip_costs_one_more_call_and_no_pause():
    host = Shared(lambda now: now < 0.001)
    assert (host.time(0.001), host.calls, host.now) == (0.001, 2, pytest.approx(0.007))


def test_load_that_starts_in_a_long_sweep_is_noticed_at_once():
    host = Shared(lambda now: 100 < now < 110)
    assert {host.time(0.01) for _ in range(11_000)} == {0.01}


def test_endless_load_is_waited_for_once_and_patience_returns_after_it():
    host = Shared(lambda now: now < 45 or 60 < now < 80)
    for _ in range(50):
        with pytest.raises(Busy):
            host.time(0.001)
    assert contention.PATIENCE < host.now < contention.PATIENCE + 6
    host.sleep(10)
    while host.now < 85:
        assert host.time(0.5) == 0.5


@pytest.mark.parametrize(("cores", "loaded"), [(2, False), (16, True)])
def test_threads_in_each_others_way_are_the_calls_own_cost(cores, loaded):
    host = Shared(lambda now: loaded, cores, own_waiting=0.5)
    assert (host.time(0.01), host.time(1.0)) == (0.01, 1.0)
    assert host.now < 2.2


@contextlib.contextmanager
def busy_machine():
    spin = ["sh", "-c", "while :; do :; done"]
    programs = [subprocess.Popen(spin) for _ in 3 * stack.usable_cpus()]
    try:
        yield
    finally:
        for program in programs:
            program.kill()
            program.wait()


@on_linux
@pytest.mark.parametrize("variant", ["stock", "tuned"])
def test_real_load_leaves_no_time_and_the_next_sweep_measures(folder, monkeypatch, variant):
    values = {**ONE_GEMM, "variants": variant, "gemm": {"sizes": 2048}}
    with busy_machine(), monkeypatch.context() as patch:
        patch.setattr(contention, "PATIENCE", 0.5)
        patch.setattr("accelbench.worker.run.sweep.Host", Host)
        (record,) = sweep(values)
    assert record["status"] == "postponed"
    assert "other programs" in record["reason"] and "time_s" not in record
    assert [record["status"] for record in sweep(values)] == ["ok"]


def test_the_workflow_comes_back_for_postponed_cases(folder):
    variables = {"PYTHONPATH": str(DOUBLES / "faults"), "FAULTS": json.dumps({"32": "busy"})}
    assert "no time for 1 of" in run(folder, ONE_GEMM, "measure", env=variables)
    assert "no time" not in run(folder, ONE_GEMM, "aggregate")
    assert [record["status"] for record in records(folder)] == ["postponed", "ok", "ok"]
    assert list(table(folder).status) == ["ok", "ok"]
