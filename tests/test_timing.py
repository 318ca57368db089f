"""The timing loop on fake clocks."""

import math
import random
import types

import pytest
import torch
from helpers import ONE_GEMM, make_plan, sweep

from accelbench.worker import lazy, prepare
from accelbench.worker import sweep as sweep_module
from accelbench.worker.devices.cpu import Cpu
from accelbench.worker.devices.gpu import Cuda
from accelbench.worker.ops import Route
from accelbench.worker.outcomes import Fatal, Restart
from accelbench.worker.sensors import Sensor
from accelbench.worker.timing import Stopwatch, Trial


class Machine:
    """A host that queues work, and a device that does it later."""

    def __init__(self, kernel, launch=0.0, sync=0.0):
        self.kernel, self.launch, self.sync = kernel, launch, sync
        self.now = self.busy_until = 0.0
        self.calls = self.flushes = 0

    def queue(self, seconds):
        self.busy_until = max(self.busy_until, self.now) + seconds

    def wait(self):
        self.now = max(self.now, self.busy_until) + self.sync

    def call(self, op):
        self.calls += 1
        self.now += self.launch
        self.queue(self.kernel(self.now, op))

    def flush(self):
        self.flushes += 1
        self.queue(1e-3)


@pytest.fixture
def fake(folder, monkeypatch):
    """Makes a device class whose calls give real results at made-up times."""

    def device(machine, base=Cpu, state=dict):
        clock = types.SimpleNamespace(
            perf_counter=lambda: machine.now, monotonic=lambda: machine.now
        )
        monkeypatch.setattr(prepare, "time", clock)
        monkeypatch.setattr(sweep_module, "time", clock)

        class Fake(base):
            place = "cpu"
            shares_cores = False
            clock = staticmethod(lambda: machine.now)
            flush = staticmethod(machine.flush)
            synchronize = staticmethod(machine.wait)

            def enter(self, precision, variant):
                with monkeypatch.context() as patch:
                    patch.setattr(Cpu.__base__, "enter", lambda *args: None)
                    super().enter(precision, variant)

            def routes(self, op, variant):
                out = op.stock().build()()
                return [Route("fake", lambda: lambda: (machine.call(op), out)[1])]

            def open_sensor(self):
                return type("FakeSensor", (Sensor,), {"state": staticmethod(state)})()

        return Fake

    return device


@pytest.fixture
def fake_gpu(fake, monkeypatch):
    """The CUDA back end itself, with a stand-in for torch.cuda."""

    def device(machine, name="NVIDIA H100 80GB HBM3"):
        class Event:
            def __init__(self, enable_timing):
                assert enable_timing

            def record(self):
                self.at = max(machine.now, machine.busy_until)

            def query(self):
                return self.at <= machine.now

            def synchronize(self):
                machine.wait()

            def elapsed_time(self, end):
                assert end.query()
                return 1e3 * (end.at - self.at)

        api = types.SimpleNamespace(
            is_available=lambda: True,
            get_device_properties=lambda index: types.SimpleNamespace(
                name=name, total_memory=10**9, major=9
            ),
            empty_cache=lambda: None,
            _sleep=lambda cycles: machine.queue(cycles / 1.5e9),
            Event=Event,
        )
        monkeypatch.setattr(lazy.torch, "cpu", api)
        return fake(machine, Cuda)

    switches = torch.backends.cuda.matmul, torch.backends.cudnn.conv
    before = [switch.fp32_precision for switch in switches]
    yield device
    for switch, mode in zip(switches, before):
        switch.fp32_precision = mode


ONE = {**ONE_GEMM, "gemm": {"sizes": [64]}}
H100 = {**ONE, "platforms": "h100"}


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
    state = {"clock_mhz": 1170.0, "clock_share": 0.59, "throttled": False}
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


def test_gpu_events_leave_out_the_launch(fake_gpu):
    (record,) = sweep(H100, fake_gpu(Machine(lambda *_: 4e-6, launch=12e-6, sync=50e-6)))
    assert record["time_s"] == pytest.approx(4e-6, rel=0.01)
    assert "flags" not in record


def test_a_call_that_the_queue_cannot_hide_is_labelled(fake_gpu):
    (record,) = sweep(H100, fake_gpu(Machine(lambda *_: 4e-6, launch=400e-6)))
    assert record["time_s"] < 5e-6 or "overhead_bound" in record["flags"]


def test_gpu_streams_are_cold_and_gemm_above_peak_is_flagged(fake_gpu):
    values = {
        **H100,
        "suites": ["gemm", "elementwise"],
        "gemm": {"sizes": 1024},
        "elementwise": {"sizes": 1024, "functions": "relu"},
    }
    product, relu = sweep(values, fake_gpu(Machine(lambda *_: 1e-5)))
    assert (product["cache"], product["flags"]) == ("warm", ["above_peak"])
    assert (relu["cache"], relu["time_s"]) == ("cold", pytest.approx(1e-5))


@pytest.mark.parametrize(("precision", "mode"), [("fp32", "ieee"), ("tf32", "tf32")])
def test_tf32_is_a_precision_of_its_own(fake_gpu, precision, mode):
    sweep({**H100, "precisions": precision}, fake_gpu(Machine(lambda *_: 1e-3)))
    assert (
        torch.backends.cudnn.conv.fp32_precision
        == torch.backends.cuda.matmul.fp32_precision
        == mode
    )


def test_autotuning_gets_a_process_of_its_own(fake_gpu, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
    plan, device = (
        make_plan({**H100, "variants": "tuned, stock"}),
        fake_gpu(Machine(lambda *_: 1e-3)),
    )
    with pytest.raises(Restart):
        sweep(None, device, plan)
    assert [record["variant"] for record in sweep(None, device, plan)] == ["tuned"]


def test_another_card_than_the_one_named_is_refused(fake_gpu):
    with pytest.raises(Fatal, match="a100 was named, but the device here is NVIDIA H100"):
        sweep({**ONE, "platforms": "a100"}, fake_gpu(Machine(lambda *_: 1e-3)))
