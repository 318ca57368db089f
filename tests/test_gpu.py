"""The CUDA back end on a double that behaves as an H100 did."""

import gzip
import json
import sys
from collections import defaultdict

import pytest
import torch
from doubles.gpu import BUSY_WATTS, CAPPED_MHZ, IDLE_WATTS, TOP_MHZ, Card, OnCard
from helpers import ONE_GEMM, ROOT, make_plan, records, sweep
from made_up import analyse

from accelbench.render.tables import extra as extra_tables
from accelbench.worker import ops
from accelbench.worker.backends.torch.gpu import Cuda
from accelbench.worker.records import outcomes
from accelbench.worker.records.outcomes import Fatal
from accelbench.worker.run import ladder, variables

H100 = {**ONE_GEMM, "platforms": "h100", "gemm": {"sizes": [64]}}
pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def on(folder, fake_time, monkeypatch):
    """Measures on a card, with a new process where the supervisor would start one."""

    def measure(card, values=H100, plan=None):
        fake_time(card)
        for name, stand_in in card.cuda().items():
            monkeypatch.setattr(torch.cuda, name, stand_in)
        monkeypatch.setitem(sys.modules, "pynvml", card.nvml())
        monkeypatch.setattr(Cuda, "cache_bytes", 2**16)
        monkeypatch.setattr("accelbench.worker.run.sweep.LAST_GROUP_SECONDS", 0)
        plan, card.processes = plan or make_plan(values), 1
        with OnCard(card):
            try:
                sweep(None, Cuda, plan)
            except outcomes.StartEmpty:
                card.restart(variables.WHOLE_BLOCKS["PYTORCH_CUDA_ALLOC_CONF"])
                card.processes += 1
                sweep(None, Cuda, plan, emptied=True)
        return records(folder)

    switches = torch.backends.cuda.matmul, torch.backends.cudnn.conv
    before = [switch.fp32_precision for switch in switches]
    yield measure
    for switch, mode in zip(switches, before):
        switch.fp32_precision = mode


def test_events_leave_out_the_launch(on):
    (record,) = on(Card(lambda *_: 4e-6, launch=12e-6, sync=50e-6))
    assert record["time_s"] == pytest.approx(4e-6, rel=0.01)
    assert "flags" not in record


def test_a_call_that_the_queue_cannot_hide_is_labelled(on):
    (record,) = on(Card(lambda *_: 4e-6, launch=400e-6))
    assert record["time_s"] < 5e-6 or "overhead_bound" in record["flags"]


def test_a_hold_that_ends_too_early_spoils_no_sample(on):
    class Stumbling(Card):
        def run(self, *call):
            self.launch = 3e-3 if self.calls % 150 == 149 else 1e-5
            super().run(*call)

    found = on(Stumbling(lambda *_: 8e-6), {**H100, "gemm": {"sizes": list(range(20, 40))}})
    samples = [sample for record in found for visit in record["samples"] for sample in visit]
    assert samples == pytest.approx([8e-6] * len(samples), rel=0.01)


def test_a_call_that_waits_for_the_device_is_not_held(on):
    class Waiting(Card):
        def run(self, *call):
            self.wait()
            super().run(*call)
            self.wait()

    (record,) = on(Waiting(lambda *_: 3e-4, sync=0))
    assert (record["time_s"], record["host_s"]) == pytest.approx((3.05e-4, 3.05e-4), rel=0.01)
    assert record["flags"] == ["overhead_bound"]


@pytest.mark.parametrize(("seconds", "share"), [(2e-5, 0.02), (1e-4, 0.01), (1e-3, 0.001)])
def test_the_interval_allows_for_another_process(on, seconds, share):
    (record,) = on(Card(lambda *_: seconds))
    assert record["time_high_s"] / record["time_s"] - 1 == pytest.approx(share, abs=3e-4)


def test_a_graph_wins_where_launches_dominate(on):
    (record,) = on(Card(lambda *_: 4e-6, launch=0.01), {**H100, "variants": "tuned"})
    assert record["route"] == "torch.matmul in a CUDA graph"
    assert record["time_s"] == pytest.approx(4e-6, rel=0.01)


def test_streams_are_cold_and_gemm_above_peak_is_flagged(on):
    relu = {"sizes": 1024, "functions": "relu"}
    values = {**H100, "suites": "gemm elementwise", "gemm": {"sizes": 256}, "elementwise": relu}
    card = Card(lambda _, kernel, x: 1e-5 if kernel is torch.relu else 4e-7, launch=1e-7)
    product, relu = on(card, values)
    assert (product["cache"], product["flags"]) == ("warm", ["above_peak"])
    assert (relu["cache"], relu["time_s"]) == ("cold", pytest.approx(1e-5))


@pytest.mark.parametrize(("precision", "mode"), [("fp32", "ieee"), ("tf32", "tf32")])
def test_tf32_is_a_precision_of_its_own(on, precision, mode):
    on(Card(), {**H100, "precisions": precision})
    assert torch.backends.cudnn.conv.fp32_precision == mode
    assert torch.backends.cuda.matmul.fp32_precision == mode


def test_tf32_is_refused_where_torch_would_run_fp32(on):
    card = Card(name="Tesla T4", major=7)
    (record,) = on(card, {**H100, "platforms": "nvidia", "precisions": "tf32"})
    assert (record["status"], record["reason"]) == ("unsupported", "Tesla T4 has no TF32")


def test_another_card_than_the_one_named_is_refused(on):
    with pytest.raises(Fatal, match="a100 was named, but the device here is NVIDIA H100"):
        on(Card(), {**H100, "platforms": "a100"})


def small_energy_plan():
    plan = make_plan({**H100, "suites": "energy", "energy": {"cases": "gemm"}})
    plan["cases"][0]["shape"] = dict.fromkeys("mnk", 32)
    return plan


def test_the_card_stays_busy_while_a_slow_sensor_is_read(on):
    (record,) = on(Card(lambda *_: 7e-4), plan=small_energy_plan())
    assert record["watts"] == pytest.approx(BUSY_WATTS, rel=0.01)
    assert record["joules"] == pytest.approx(BUSY_WATTS * 7e-4, rel=0.01)
    assert record["idle_watts"] == pytest.approx(IDLE_WATTS, rel=0.01)
    assert 0.99 < record["busy"] <= 1


def test_the_record_says_when_the_card_idled(on):
    (record,) = on(Card(lambda *_: 5e-3, sync=0.025), plan=small_energy_plan())
    assert record["busy"] == pytest.approx(0.5, abs=0.01)


def test_gaps_between_short_kernels_are_not_busy(on):
    (record,) = on(Card(lambda *_: 3e-5, launch=1e-4), plan=small_energy_plan())
    assert record["busy"] == pytest.approx(0.3, abs=0.01)


def test_an_energy_case_has_a_burst_and_a_sustained_time(on):
    (record,) = on(Card(lambda *_: 2e-3, cap_after=0.3), plan=small_energy_plan())
    assert record["time_s"] == pytest.approx(2e-3)
    assert record["sustained_s"] == pytest.approx(2e-3 * TOP_MHZ / CAPPED_MHZ, rel=0.01)
    assert extra_tables.energy(analyse()[0]).rows[0][3:6] == ["2.00", "2.48", "100%"]


def sparse(matrices, widths):
    names = [f"Mycielski/mycielskian{order}" for order in matrices]
    spmm = {"matrices": names, "widths": widths, "implementations": "pyg"}
    return {**H100, "suites": "spmm", "spmm": spmm}


@pytest.mark.parametrize("memory", [22, 25, 28])
def test_what_fits_an_empty_card_is_measured(on, memory):
    """The large cases each ask for two blocks of about a third of the card."""
    card = Card(memory=memory * 10**6)
    found = on(card, sparse([7, 8, 9], [16, 150, 470, 1500]))
    assert {record["status"] for record in found if not record.get("predicted")} == {"ok"}
    assert sum(record["status"] == "ok" for record in found) == 9


def test_a_pinned_block_is_cleared_by_a_new_process(on):
    card = Card(memory=24 * 10**6)
    card.allocator.give(card.allocator.take(8 * 10**6))
    card.allocator.take(50_000)  # a library's workspace, which nothing frees
    (record,) = on(card, sparse([9], [150]))
    assert (record["status"], card.processes) == ("ok", 2)


def test_what_does_not_fit_is_said_in_a_line(on):
    card = Card(memory=19 * 10**6)
    (record,) = on(card, {**sparse([9], [150]), "limits": {"memory_gb": 1}})
    assert (record["status"], card.processes) == ("out_of_memory", 2)
    assert record["reason"] == "CUDA out of memory. Tried to allocate 8.32 MiB"


def test_tuned_fits_where_stock_does(on):
    """There is room for one result, but the route with `out=` keeps its own."""
    values = {**H100, "variants": "stock tuned", "gemm": {"sizes": [[2200, 2200, 8]]}}
    found = on(Card(memory=33 * 10**6), values)
    assert [record["status"] for record in found] == ["ok", "ok"]


@pytest.mark.parametrize("variants", ["stock tuned", "tuned stock"])
@pytest.mark.parametrize(("autotuned", "gain"), [(1.8, 1), (0.5, 2)])
def test_tuned_is_never_slower_than_stock(on, variants, autotuned, gain):
    values = {**H100, "suites": "conv", "conv": {"models": "resnet18", "batches": 1}}
    plan = make_plan({**values, "variants": variants})
    plan["cases"] = plan["cases"][-2:]
    times = {
        record["variant"]: record["time_s"]
        for record in on(Card(lambda *_: 0.03, autotuned=autotuned), plan=plan)
    }
    assert times == pytest.approx({"stock": 0.03, "tuned": 0.03 / gain})


SIZES = {**H100, "gemm": {"sizes": list(range(20, 60))}}


def test_the_power_cap_alone_flags_nothing(on):
    """Only the cases that were visited both before and after the clock dropped are doubtful."""
    found = on(Card(lambda *_: 0.05, cap_after=1.0, reading=0.0), SIZES)
    for record in found:
        steady = len(set(record["clock_mhz"])) == 1
        assert ("throttled" in record.get("flags", [])) != steady
    assert 5 < sum("throttled" in record.get("flags", []) for record in found) < 12

    results = analyse()[0]
    assert results.cases["burst_s"].median() == pytest.approx(0.05)
    assert results.cases["sustained_s"].median() == pytest.approx(0.05 * TOP_MHZ / CAPPED_MHZ)
    (row,) = extra_tables.sustained(results).rows
    assert (row[1], row[-2], row[-1]) == ("FP32", "40", "1,600")


@pytest.mark.parametrize(("reasons", "flags"), [(0, None), (0x40, ["throttled"])])
def test_heat_is_flagged(on, reasons, flags):
    (record,) = on(Card(reasons=reasons))
    assert record.get("flags") == flags


def test_a_long_call_runs_three_times(on):
    card = Card(lambda *_: 0.004)
    found = on(card, {**SIZES, "gemm": {"sizes": list(range(20, 120))}})
    assert card.calls == 3 * len(found)
    assert all(record["samples"] == [[0.004]] * 3 for record in found)
    assert all(len(record["clock_mhz"]) == 3 for record in found)


def test_a_first_call_that_loaded_a_library_is_no_visit(on):
    card = Card(lambda *_: 0.7 if card.calls else 0.9)
    (record,) = on(card)
    assert record["samples"] == [[0.7]] * 3


def test_short_calls_wait_little_for_the_sensor(on):
    card = Card(lambda *_: 3e-4)
    on(card, SIZES)
    assert card.readings["clock"] * card.reading < 0.06 * card.now


def climb(on, tflops, memory=80 * 10**9):
    """The sizes of GEMM that a default run measures. The products themselves are small."""
    plan = make_plan({**H100, "scale": "quick", "gemm": {}})
    for case in plan["cases"]:
        case["shape"] = {name: size // 64 for name, size in case["shape"].items()}
    plan["memory_gb"] = memory / 64**2 / 1e9
    card = Card(lambda _, kernel, x: 2 * (64 * len(x)) ** 3 / tflops / 1e12)
    return [64 * record["shape"]["n"] for record in on(card, plan=plan)]


@pytest.mark.parametrize(
    ("tflops", "memory", "largest"),
    [(700, 80, 16_384), (50, 80, 12_288), (0.25, 80, 2048), (700, 4, 8192)],
)
def test_the_default_run_climbs_until_the_card_is_full(on, capsys, tflops, memory, largest):
    sizes = climb(on, tflops, memory * 10**9)
    assert (sizes[0], max(sizes)) == (256, largest)
    assert ("were left out" in capsys.readouterr().out) == (largest < 16_384)
    assert climb(on, tflops, memory * 10**9) == sizes


def test_sizes_that_were_asked_for_are_all_measured(on):
    found = on(Card(lambda *_: 1.0), {**SIZES, "scale": "quick"})
    assert len(found) == 40


@pytest.mark.parametrize("scale", ["smoke", "quick"])
def test_the_short_grids_fill_the_archived_h100(folder, scale):
    """With its recorded times, the rungs that it would climb reach its best dense rates."""
    with gzip.open(ROOT / "paper/data/runs/h100.jsonl.gz") as lines:
        archive = {entry["key"]: entry for entry in map(json.loads, lines) if "time_s" in entry}
    values = {"platforms": "h100", "scale": scale, "variants": "stock", "precisions": "fp16 fp32"}
    rungs = defaultdict(list)
    for case in make_plan({**values, "suites": "gemm bert elementwise"})["cases"]:
        rungs[case["rung"]].append(case)
    done, below = {}, []
    for _, rung in sorted(rungs.items()):
        beyond = ladder.out_of_reach(rung, below, done, lambda op: op.memory / 80e9)
        done |= {case["key"]: archive[case["key"]] for case in rung if case not in beyond}
        below += rung

    def best(found):
        rates = defaultdict(float)
        for record in found:
            curve = record["suite"], record["precision"]
            rates[curve] = max(rates[curve], ops.create(record).work / record["time_s"])
        return rates

    whole = best(archive.values())
    assert all(rate > 0.85 * whole[curve] for curve, rate in best(done.values()).items())
    assert sum(record["time_s"] for record in done.values()) < 1


@pytest.mark.parametrize(
    ("precision", "size", "reason"),
    [
        ("fp8", [32, 32, 40], "FP8 on a GPU needs k and n to be multiples of 16"),
        ("int8", [32, 36, 32], "INT8 on a GPU needs k and n to be multiples of 8"),
        ("int8", [16, 32, 32], "INT8 on a GPU needs more than 16 rows"),
        ("int8", [17, 8, 8], None),
        ("fp8", [1, 16, 16], None),
    ],
)
def test_the_shapes_that_eight_bit_products_take(on, precision, size, reason):
    values = {**H100, "precisions": precision, "gemm": {"sizes": [size]}}
    (record,) = on(Card(lambda *_: 1e-4), values)
    assert (record["status"], record.get("reason")) == ("unsupported" if reason else "ok", reason)
