"""models.csv and model_operators.csv, for a step that can be added up on paper."""

import pandas as pd
import pytest
from by_hand import measured, models_csv, record, summary_csv, write
from pytest import approx

from accelbench.analysis.models import facts, split, step_name
from accelbench.plan.suites import gemm, transfer
from accelbench.worker.ops.calls import VIEW
from accelbench.worker.records.privacy import part

pytestmark = pytest.mark.usefixtures("folder")
TOY = {"like": "nvidia", "peaks": {"fp32": 2}, "bandwidth_gbs": 100, "price_per_hour": 3.6}
COUNTS = {"mm": 4, "_softmax": 2, "transpose": 100}
# The step takes 8 + 1 + 1 ms. At the toy's peaks, a product needs 1 ms and a softmax 0.25.
CALLS = {
    "mm": {"ms": (2, 1.5, 2.5), "flops": 2 * 10**9, "bytes": 10**7},
    "_softmax": {"ms": (0.5, 0.4, 0.7), "flops": 0, "bytes": 25 * 10**6},
    "transpose": {"ms": (0.01, 0.009, 0.012), "flops": 0, "bytes": 0},
}
CASE = {"suite": "models", "implementation": "dense", "variant": "stock"}


def shape(name):
    return VIEW if name == "transpose" else VIEW | {"name": f"{name}.default"}


def call(name, ms=(1, 1, 1), failure=None, precision="fp32", **more):
    case = CASE | {"op": "calls.Call", "shape": shape(name), "precision": precision}
    case["case"] = f"{name} 2x2 call={part(shape(name))}"
    if failure:
        return record(case, failure, **more)
    time, low, high = (value / 1e3 for value in ms)
    return record(case, time, time_low_s=low, time_high_s=high, **more)


def calls(**changes):
    return [call(name, **values | changes.get(name, {})) for name, values in CALLS.items()]


def step(counts=COUNTS, **changes):
    found = {"model": "net", "step": "forward", "batch": 2, "sequence": 10, "precision": "fp32"}
    found |= {"items": 20, "unit": "tokens", "weights_bytes": 300, "cache_bytes": 50}
    return found | {"calls": {part(shape(name)): n for name, n in counts.items()}} | changes


def summed(records, one=None, device=TOY, **header):
    write("toy", records, steps=[one or step()], **header)
    totals, operators = models_csv(devices={"toy": device})
    (row,) = totals.itertuples()
    return row, operators


def test_a_step_is_its_calls_times_their_counts():
    row, operators = summed(calls())
    assert (row.time_s, row.time_low_s, row.time_high_s) == approx((0.01, 0.0077, 0.0126))
    assert (row.flops, row.calls, row.untimed_calls, row.unchecked_calls) == (8e9, 106, 0, 0)
    assert (row.lower_bound, row.untimed, row.fits) == (False, "", None)
    assert (row.per_second, row.host_s) == approx((2000, 0.001))
    assert (row.roofline, row.roofline_share) == ("datasheet", approx(0.45))
    assert row.cost_per_million == approx(0.5)  # 500 s at 3.6 an hour
    assert pd.isna(row.joules_per_million)
    assert (row.platform, row.origin, row.framework) == ("toy", "local", "torch")
    assert (row.weights_bytes, row.cache_bytes) == (300, 50)
    columns = ["kind", "time_s", "share", "flops", "calls", "untimed_calls"]
    assert operators["operator"].iloc[0] == "mm"
    assert {name: tuple(x) for name, x in operators.set_index("operator")[columns].iterrows()} == {
        "mm": ("products", approx(0.008), approx(0.8), 8e9, 4, 0),
        "_softmax": ("normalisation", approx(0.001), approx(0.1), 0, 2, 0),
        "views": ("other", approx(0.001), approx(0.1), 0, 100, 0),
    }
    assert summary_csv(devices={"toy": TOY}).empty  # a mean over these calls would say nothing


def test_on_an_accelerator_views_and_launches_are_the_hosts_time():
    row, operators = summed(calls(mm={"host_s": 1e-4}, _softmax={"host_s": 3e-4}))
    assert (row.time_s, row.host_s, row.calls) == approx((0.009, 0.0004 + 0.0006 + 0.001, 6))
    assert list(operators["share"]) == approx([8 / 9, 1 / 9])
    assert "the host needs at least 2.00 ms" in facts(row, operators)


@pytest.mark.parametrize(("ms", "said"), [(0.0095, False), (0.0105, True)])
def test_the_hosts_time_is_mentioned_from_a_tenth(ms, said):
    row, operators = summed(calls(transpose={"ms": (ms, ms, ms)}))
    assert any("host" in fact for fact in facts(row, operators)) == said


def test_a_call_without_a_time_makes_a_lower_bound_with_no_cost():
    records = calls(mm={"watts": 100.0}, _softmax={"failure": "crashed", "flops": 7})
    row, operators = summed(records, step(COUNTS | {"relu": 1000, "gelu": 200}))
    assert (row.time_s, row.roofline_share) == approx((0.009, 4 / 9))
    assert (row.calls, row.untimed_calls, row.unchecked_calls) == (1306, 1202, 0)
    assert row.lower_bound and row.flops == 8 * 10**9 + 14
    assert pd.isna([row.cost_per_million, row.joules_per_million]).all()
    assert facts(row, operators) == [
        "at least 9.00 ms",
        "at most 2,222 tokens a second",
        "89% in products",
        "44% of the roofline",
        "the host needs at least 1.00 ms",
        "untimed: 2 _softmax (crashed); 1,200 not yet measured",
    ]
    untimed = operators[operators["time_s"].isna()].set_index("operator")["untimed_calls"]
    assert untimed.to_dict() == {"_softmax": 2, "not yet measured": 1200}
    assert operators["flops"].sum() == row.flops


def test_a_step_with_no_time_has_no_rate():
    row, operators = summed([call("mm", failure="too_slow")], step({"mm": 3}))
    assert pd.isna([row.time_s, row.time_low_s, row.time_high_s, row.per_second]).all()
    assert facts(row, operators) == ["no call has a time: 3 mm (too_slow)"]


def test_unchecked_calls_are_counted():
    assert summed(calls(_softmax={"checked": False}))[0].unchecked_calls == 2


@pytest.mark.parametrize(
    ("name", "memory", "fits"),
    [
        *[("forward", 350, True), ("forward", 349, False), ("decode", 350, True)],
        *[("train", 650, True), ("train", 649, False)],
    ],
)
def test_weights_cache_and_gradients_must_fit(name, memory, fits):
    row, operators = summed(calls(), step(step=name), memory_bytes=memory)
    assert row.fits is fits
    assert ("it would NOT fit into memory" in facts(row, operators)) != fits


def test_energy_goes_by_the_metered_calls_mean_power():
    records = calls(mm={"watts": 90.0}, _softmax={"watts": 360.0})
    row, operators = summed(records)
    # (8 × 90 + 360) / 9 is 120 W, for the 500 s that a million tokens take.
    assert row.joules_per_million == approx(60_000)
    assert facts(row, operators)[:4] == [
        "10.0 ms",
        "2,000 tokens a second",
        "80% in products",
        "45% of the roofline",
    ]
    assert facts(row, operators)[-2:] == [
        "a million tokens cost 0.500",
        "0.0167 kWh for a million tokens",
    ]


@pytest.mark.parametrize(("others", "known"), [(100, True), (101, False)])
def test_energy_needs_half_the_time_metered(others, known):
    row, _ = summed([call("mm", watts=1.0), call("add")], step({"mm": 100, "add": others}))
    assert pd.notna(row.joules_per_million) == known


def roof(point, seconds, precision="fp32"):
    case = {"op": point.op, "shape": point.shape, "case": f"roof: {point.label}"}
    return record(CASE | case | {"precision": precision}, seconds)


@pytest.mark.parametrize("lacking", [{"peaks": {"fp16": 9}}, {"bandwidth_gbs": None}])
def test_without_a_datasheet_the_roof_is_the_best_product_and_copy(lacking):
    device = TOY | lacking | {"price_per_hour": None}
    products = [roof(gemm.point(8, 8, 8), 0.25), roof(gemm.point(9, 9, 9), 0.5)]
    products.append(roof(gemm.point(8, 8, 8), 0.001, "fp16"))
    row, operators = summed(calls() + products, device=device)
    assert row.roofline == "" and pd.isna([row.roofline_share, row.cost_per_million]).all()
    assert not any("roofline" in fact or "cost" in fact for fact in facts(row, operators))
    copies = [roof(transfer.point("copy", 64), 0.04), roof(transfer.point("copy", 32), 0.08)]
    row, _ = summed(copies, device=device)
    # At 4 TFLOP/s and 25 GB/s, a product needs 0.5 ms and a softmax 1.
    assert (row.roofline, row.roofline_share) == ("measured", approx(0.4))


def test_a_slow_devices_roof_counts_too():
    roofs = [roof(gemm.point(8, 8, 8), 4), roof(transfer.point("copy", 64), 2)]
    slow = call("mm", (10, 10, 10), flops=10**9, bytes=0)  # 4 ms at 0.25 TFLOP/s
    assert summed([slow, roofs[1]], step({"mm": 1}), device={"like": "cpu"})[0].roofline == ""
    row, _ = summed(roofs, step({"mm": 1}), device={"like": "cpu"})
    assert row.roofline_share == approx(0.4)


def test_each_step_has_its_own_calls_precision_and_split():
    changes = [{"model": "other"}, {"step": "train"}, {"batch": 1000}, {"sequence": 0}]
    steps = [step({"mm": 1, "cat": 3}), step({"mm": 1}, precision="bf16")]
    steps += [step({"cat": 2}, **change) for change in changes]
    records = [call("mm"), call("cat"), call("mm", (5, 5, 5), precision="bf16")]
    write("h100", records, steps=steps)
    measured("v100", "gemm", {"fp32": [1]})
    write("cpu", [call("mm", (3, 3, 3)), call("cat")], steps=steps[:1])
    totals, operators = models_csv()
    found = {
        (row.platform, step_name(row)): (1e3 * row.time_s, *split(row, operators)[::4])
        for row in totals.itertuples()
    }
    assert found == {  # ms, and the shares of products and of data movement
        ("cpu", "net forward, 2 × 10, FP32"): approx((6, 0.5, 0.5)),
        ("h100", "net forward, 2 × 10, FP32"): approx((4, 0.25, 0.75)),
        ("h100", "net forward, 2 × 10, BF16"): approx((5, 1, 0)),
        ("h100", "other forward, 2 × 10, FP32"): approx((2, 0, 1)),
        ("h100", "net train, 2 × 10, FP32"): approx((2, 0, 1)),
        ("h100", "net forward, 1,000 × 10, FP32"): approx((2, 0, 1)),
        ("h100", "net forward, batch 2, FP32"): approx((2, 0, 1)),
    }


def test_two_machines_of_one_platform_each_have_their_own_split():
    steps = [step({"mm": 1, "cat": 3})]
    write("h100", [call("mm"), call("cat")], steps=steps, machine="aaaaaa")
    write("h100", [call("mm", (3, 3, 3)), call("cat")], steps=steps, machine="bbbbbb")
    totals, operators = models_csv()
    rows = totals.sort_values("time_s").itertuples()
    quick, slow = (tuple(split(row, operators)[["products", "data movement"]]) for row in rows)
    assert quick == approx((1 / 4, 3 / 4))  # of 1 + 3 ms
    assert slow == approx((3 / 6, 3 / 6))  # of 3 + 3 ms


def test_operators_fall_into_kinds():
    kinds = {
        "products": ["mm", "addmm", "bmm", "baddbmm", "_grouped_mm", "mv", "dot"],
        "attention": ["attention", "attention backward"],
        "convolution": ["convolution", "convolution_backward"],
        "normalisation": ["native_layer_norm", "_log_softmax", "mean", "rsqrt", "var_mean"],
        "data movement": ["cat", "clone", "copy_", "_to_copy", "embedding", "index_select"],
        "other": ["add", "mul", "mm_like", "gamma"],
    }
    kinds["data movement"] += ["gather", "scatter_add", "constant_pad_nd", "stack"]
    expected = {name: kind for kind, names in kinds.items() for name in names}
    row, operators = summed(list(map(call, expected)), step(dict.fromkeys(expected, 1)))
    assert dict(zip(operators["operator"], operators["kind"])) == expected
    assert split(row, operators).to_dict() == approx(
        {kind: len(names) / len(expected) for kind, names in kinds.items()}
    )
