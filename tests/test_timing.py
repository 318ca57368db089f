"""The timing loop on fake clocks."""

import math
import random

import pytest
from doubles.gpu import Machine
from helpers import ONE_GEMM, sweep

from accelbench.worker.backends.routes import Route
from accelbench.worker.backends.torch.cpu import Cpu
from accelbench.worker.timing.sensors import Sensor, State
from accelbench.worker.timing.trial import Stopwatch, Trial


@pytest.fixture
def fake(folder, fake_time):
    """Makes a device class whose calls give real results at made-up times."""

    def device(machine, state=lambda: None):
        fake_time(machine).flushes = 0

        class Fake(Cpu):
            shares_cores = False
            synchronize = staticmethod(machine.wait)

            def flush(self):
                machine.flushes += 1
                machine.queue(1e-3)

            def enter(self, precision):
                pass

            def routes(self, loaded, variant):
                out = loaded.stock().build()()
                return [Route("fake", lambda: lambda: (machine.call(loaded.op), out)[1])]

            def open_sensor(self):
                return type("FakeSensor", (Sensor,), {"state": staticmethod(state)})()

        return Fake

    return device


ONE = {**ONE_GEMM, "gemm": {"sizes": [64]}}


def test_work_that_ends_later_is_waited_for(fake):
    (record,) = sweep(ONE, fake(Machine(lambda *_: 0.01)))
    assert record["time_s"] == pytest.approx(0.01)
    assert len(record["samples"]) >= 3


def test_a_slow_wait_is_not_charged_to_a_short_kernel(fake):
    (record,) = sweep(ONE, fake(Machine(lambda *_: 4e-6, sync=50e-6)))
    assert record["time_s"] == pytest.approx(4e-6, rel=0.03)


@pytest.mark.parametrize("most", [1, 100])
def test_times_are_per_call(most):
    trial = Trial(Stopwatch(lambda repeats: repeats * 2e-6, 1.0, most), 2e-6)
    trial.visit()
    assert (trial.repeats, trial.median()) == (most, pytest.approx(2e-6))


@pytest.mark.parametrize("seconds", [1e-5, 1e-3, 8.79e-3])
def test_a_slow_start_is_outlasted(fake, seconds):
    (record,) = sweep(ONE, fake(Machine(lambda now, _: seconds * (1.3 if now < 0.15 else 1))))
    assert record["time_s"] == pytest.approx(seconds)


@pytest.mark.parametrize("seconds", [2e-4, 7e-4])
def test_a_cache_that_other_cases_emptied_is_filled_again(fake, seconds):
    streak = []

    def kernel(now, op):
        streak[:] = [*(earlier for earlier in streak if earlier is op), op]
        return seconds * (1 + 0.5 ** len(streak))

    found = sweep(
        {**ONE, "gemm": {"sizes": [[1, 1, k] for k in range(1, 40)]}}, fake(Machine(kernel))
    )
    assert [record["time_s"] for record in found] == pytest.approx([seconds] * 39, rel=0.01)


def test_a_long_call_runs_three_times(fake):
    machine = Machine(lambda *_: 2.0)
    (record,) = sweep(ONE, fake(machine))
    assert (machine.calls, record["samples"]) == (3, [[2.0]] * 3)


def test_cold_and_warm_are_kept_apart(fake):
    relu = {**ONE, "suites": "elementwise", "elementwise": {"sizes": 2**20, "functions": "relu"}}
    found = {}
    for policy in ("warm", "cold"):
        machine = Machine(lambda *_: 1e-4)
        (record,) = sweep({**relu, "timing": {"cache": policy}}, fake(machine))
        found[record["cache"]] = machine.flushes
        assert record["time_s"] == pytest.approx(1e-4)
    assert found["warm"] == 0 < found["cold"]


def test_a_throttled_device_is_flagged_and_kept(fake):
    state = State(1170.0, 0.59, False)
    (record,) = sweep(ONE, fake(Machine(lambda *_: 1e-3), state=lambda: state))
    assert (record["status"], record["flags"], set(record["clock_mhz"])) == (
        "ok",
        ["throttled"],
        {1170},
    )


def test_intervals_cover_a_drifting_host(fake):
    generator = random.Random(1)

    def kernel(now, op):
        return 2e-3 * math.exp(0.05 * math.sin(now * 2.1) + generator.gauss(0, 0.01))

    found = sweep(
        {**ONE, "gemm": {"sizes": [[1, 1, k] for k in range(1, 400)]}}, fake(Machine(kernel))
    )
    covered = [record["time_low_s"] <= 2e-3 <= record["time_high_s"] for record in found]
    assert sum(covered) / len(covered) > 0.9
    assert max(record["time_high_s"] / record["time_s"] for record in found) < 1.25


def test_time_is_predicted_and_a_raised_limit_retries(fake):
    values = {**ONE, "gemm": {"sizes": [16, 32, 128]}, "limits": {"call_seconds": 1}}
    machine = Machine(lambda _, op: op.flops * 1e-6)
    slow = next(record for record in sweep(values, fake(machine)) if record["shape"]["n"] == 128)
    assert (slow["status"], slow["predicted"]) == ("too_slow", True)
    assert "predicted: 4.19 s" in slow["reason"] and machine.now < 2
    assert sweep(values, fake(machine)) == []
    (again,) = sweep({**values, "limits": {"call_seconds": 5}}, fake(machine))
    assert (again["case"], again["status"]) == (slow["case"], "ok")


def test_a_slowly_settling_cache_is_warmed_once_and_scouts_show_the_hosts_spread(fake):
    streak = []

    def kernel(now, op):
        streak[:] = [*(earlier for earlier in streak if earlier is op), op]
        return 1e-3 * (1 + 0.4 ** len(streak)) * math.exp(0.05 * math.sin(now * 2.1))

    machine = Machine(kernel)
    sizes = [[256, 256, k] for k in range(1, 400)]  # several turns of the drift
    found = sweep({**ONE, "gemm": {"sizes": sizes}}, fake(machine))
    assert machine.calls < 15 * len(found)
    assert sum(math.log(r["time_s"] / 1e-3) for r in found) / len(found) < 0.03
    assert sum(r["time_low_s"] <= 1e-3 <= r["time_high_s"] for r in found) > 0.8 * len(found)


def test_a_raised_budget_buys_separate_visits():
    trial = Trial(Stopwatch(lambda repeats: repeats * 1e-3, 1e-4, stay_seconds=0.012), 1e-3)
    assert trial.could_stay(0.015) and not trial.could_stay(0.05)


@pytest.mark.parametrize("limit", [30, 0.02])
def test_a_race_does_not_run_the_plain_call_again(fake, limit):
    """Under the low limit, the first stock case is too slow and the others are predicted so."""
    rates, calls = {"plain": 10, "slow": 5, "quick": 1}, []
    machine = Machine(lambda _, op: op.flops * 1e-9 * rates[calls[-1][0]])

    class Racing(fake(machine)):
        def routes(self, loaded, variant):
            out = loaded.stock().build()()

            def call(name):
                calls.append((name, variant, loaded.op.n))
                machine.call(loaded.op)
                return out

            names = list(rates) if variant == "tuned" else ["plain"]
            return [Route(name, lambda name=name: lambda: call(name)) for name in names]

    values = {**ONE, "variants": "stock tuned", "gemm": {"sizes": [128, 144, 160]}}
    values["limits"] = {"call_seconds": limit}
    *_, last = tuned = [r for r in sweep(values, Racing) if r["variant"] == "tuned"]
    assert [r["time_s"] / r["flops"] for r in tuned] == pytest.approx([1e-9] * 3, rel=1e-3)
    assert last["tried"]["slow"] == pytest.approx(5 * last["time_s"], rel=1e-3)
    plain = pytest.approx(10 * last["time_s"], rel=1e-3) if limit == 30 else "too_slow"
    assert last["tried"]["plain"] == plain
    assert not any((name, variant) == ("plain", "tuned") for name, variant, _ in calls)
