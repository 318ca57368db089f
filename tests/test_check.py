"""Right results pass in every route, and each planted fault ends as wrong_result."""

import contextlib
from pathlib import Path
from unittest import mock

import pytest
import torch
from helpers import FIVE_SUITES, ONE_GEMM, make_plan, needs, sweep
from hypothesis import given
from hypothesis import strategies as st

from accelbench.plan.planner import make_case
from accelbench.plan.suites import Context, apps, conv, gemm, stencil
from accelbench.worker import ops
from accelbench.worker.backends.routes import Route
from accelbench.worker.backends.torch.arrays import Tensors
from accelbench.worker.backends.torch.cpu import Cpu
from accelbench.worker.backends.torch.routes import IMPLEMENTED
from accelbench.worker.backends.torch.routes.base import channels_last
from accelbench.worker.ops import check
from accelbench.worker.records.outcomes import WrongResult
from accelbench.worker.records.precision import PRECISIONS
from accelbench.worker.run import sweep as sweep_module

pytestmark = pytest.mark.filterwarnings("ignore")
POOLS = {name: Tensors("cpu", precision, Path()) for name, precision in PRECISIONS.items()}
precisions = st.sampled_from(["fp16", "bf16", "fp32", "fp64"])


@pytest.fixture(autouse=True)
def no_extra_rounds(monkeypatch):
    monkeypatch.setattr(sweep_module, "LAST_GROUP_SECONDS", 0)


def load(point, precision):
    op = ops.create(make_case("any", point, precision, "tuned"))
    return IMPLEMENTED[type(op)](op, POOLS[precision])


def error_of(loaded, route):
    expected = loaded.op.expect(loaded.arrays, loaded.inputs)
    return check.verify(loaded.arrays, loaded.observe(route.build()()), expected)


ONEDNN_HAS = {
    "fp16": torch.ops.mkldnn._is_mkldnn_fp16_supported(),
    "bf16": torch.ops.mkldnn._is_mkldnn_bf16_supported(),
    "fp32": torch.backends.mkldnn.is_available(),
}


def assert_every_route_passes(point, precision):
    """But for oneDNN's, in a precision that it says this processor lacks."""
    loaded = load(point, precision)
    for route in loaded.tuned():
        if "oneDNN" not in route.name or ONEDNN_HAS[precision]:
            assert error_of(loaded, route) < 0.02


@pytest.mark.skipif(not ONEDNN_HAS["fp32"], reason="this torch was built without oneDNN")
def test_every_onednn_route_is_raced(folder):
    plan = make_plan(
        {
            **FIVE_SUITES,
            "suites": "bert conv",
            "conv": {"models": "mobilenet_v2"},
            "variants": "tuned",
        }
    )
    found = sweep(None, plan={**plan, "cases": plan["cases"][:9]})
    tried = [item for record in found for item in record["tried"].items() if "oneDNN" in item[0]]
    assert len(dict(tried)) == 3 and all(isinstance(seconds, float) for _, seconds in tried)


@given(
    st.lists(st.integers(1, 200), min_size=3, max_size=3),
    st.integers(1, 3),
    st.booleans(),
    precisions,
)
def test_any_product_passes(sizes, batch, paired, precision):
    point = gemm.point(*sizes, batch)
    if paired:
        point.shape.update(batch=batch, heads=2)
    assert_every_route_passes(point, precision)


def pairs(low, high):
    return st.lists(st.integers(low, high), min_size=2, max_size=2)


@given(
    pairs(1, 3), pairs(1, 4), pairs(1, 3), pairs(0, 2), pairs(1, 2), st.integers(1, 3), precisions
)
def test_any_convolution_passes(channels, kernel, stride, padding, dilation, groups, precision):
    layer = {
        "in": channels[0] * groups,
        "out": channels[1] * groups,
        "size": [9, 12],
        "groups": groups,
    }
    layer.update(kernel=kernel, stride=stride, padding=padding, dilation=dilation)
    assert_every_route_passes(conv.point(layer, 2), precision)


@pytest.mark.parametrize("precision", ["fp32", "fp64"])
def test_tuned_routes_do_the_same_job(folder, precision):
    """Each reads its activations anew in every call, and returns one ordinary dense array."""
    suites = "gemm bert conv spmm elementwise attention stencil apps"
    grids = {"conv": {"models": "mobilenet_v2", "batches": 2}, "apps": {"programs": "solve sobel"}}
    plan = make_plan({**FIVE_SUITES, **grids, "suites": suites, "variants": "tuned"})
    tried = set()
    for case in plan["cases"]:
        op = ops.create({**case, "precision": precision})
        arrays = Tensors("cpu", op.precision, folder / "resources")
        loaded = IMPLEMENTED[type(op)](op, arrays)
        plain = loaded.inputs
        for route in loaded.tuned():
            loaded.inputs = plain
            kind = route.name, "heads" in op.shape, any(op.shape.get("padding", []))
            if kind in tried:
                continue
            tried.add(kind)
            activations = loaded.inputs[: 1 + ("heads" in op.shape)]
            if case["suite"] == "spmm":
                activations = [loaded.dense]
            if "channels last" in route.name or "oneDNN convolution" in route.name:
                loaded.inputs = channels_last(loaded.inputs)
                activations = loaded.inputs[:1]
            call = route.build()
            for activation in map(torch.as_tensor, activations):
                before, kept = loaded.as_array(call()).clone(), activation.clone()
                activation.mul_(0.5)
                after = loaded.as_array(call()).clone()
                activation.copy_(kept)
                assert not torch.equal(before, after), route.name
                assert after.layout == torch.strided
    assert len({name for name, *_ in tried}) > 20


@pytest.mark.parametrize("name", ["heat", "wave", "sobel"])
def test_fused_routes_compile_to_one_kernel_and_pass(name):
    """They are offered on GPUs alone, so here the CPU's compiler stands in."""
    from torch._inductor import metrics

    needs("g++")
    context = Context("h100", "cuda", "quick", {}, {})
    (point,) = stencil.points(context, 512) if name == "heat" else apps.points(context, name, 512)
    loaded = load(point, "fp32")
    with mock.patch.object(loaded.arrays, "place", "cuda"):
        route = loaded.tuned()[-1]
    metrics.reset()
    assert point.tunable and route.name.startswith("torch.compile")
    assert error_of(loaded, route) < 1e-4
    assert metrics.generated_kernel_count == (2 if name == "wave" else 1)  # its first step differs


def test_a_growing_pool_keeps_its_values():
    pool = Tensors("cpu", PRECISIONS["fp16"], Path())
    sizes = [10, 300_000, 900_000, 2**27 + 600_000, 20]
    for (view,) in [pool.random([size]) for size in sizes]:
        for start in (0, (len(view) - 1) // len(pool.period) * len(pool.period)):
            part = view[start : start + len(pool.period)]
            assert torch.equal(part, pool.period[: len(part)])


@pytest.mark.parametrize("precision", ["fp32", "fp64"])
def test_every_sparse_route_passes(folder, precision):
    spmm = {"matrices": "Mycielski/mycielskian6", "widths": 300}
    values = {"suites": "spmm", "variants": "tuned", "precisions": precision, "spmm": spmm}
    (record,) = sweep({**ONE_GEMM, **values})
    assert [type(time) for time in record["tried"].values()] == [float] * 4


def zeroed_tile(loaded, call):
    out = call().clone()
    if out.dim() == 1:
        out[70_000:70_064] = 0
    else:
        out.view(-1, out.shape[-1])[100:116, :16] = 0
    return out


def one_nan(loaded, call):
    out = call().clone()
    out.view(-1)[out.numel() // 3] = float("nan")
    return out


def transposed(loaded, call):
    return loaded.function(loaded.inputs[0], loaded.inputs[1].transpose(-1, -2))


def keeping(bits):
    """The operands rounded to so many bits of mantissa, as TF32 (10) and BF16 (7) do."""

    def rounded(tensor):
        dropped = 23 - bits
        return (tensor.view(torch.int32) + (1 << dropped - 1) >> dropped << dropped).view(
            torch.float32
        )

    def fault(loaded, call):
        if hasattr(loaded, "function"):
            return loaded.function(*map(rounded, loaded.inputs))
        return loaded._csr(torch.int64) @ rounded(loaded.dense)

    return fault


def planted(fault):
    class Faulty(Cpu):
        def routes(self, loaded, variant):
            call = loaded.stock().build()
            return [Route("faulty", lambda: lambda: fault(loaded, call))]

    return Faulty


LARGER = {
    **FIVE_SUITES,
    "gemm": {"sizes": [512]},
    "bert": {"shapes": [[64, 2]], "batches": [2]},
    "spmm": {"matrices": ["Mycielski/mycielskian9"], "widths": [32], "implementations": ["coo"]},
    "elementwise": {"sizes": [300_001]},
}


@pytest.mark.parametrize(
    "fault", [zeroed_tile, one_nan, keeping(10), keeping(7)], ids=["tile", "nan", "tf32", "bf16"]
)
def test_planted_faults_in_every_suite(folder, fault):
    found = sweep(LARGER, planted(fault))
    assert {record["suite"] for record in found} == set(LARGER["suites"])
    assert {record["status"] for record in found} == {"wrong_result"}
    assert not any("time_s" in record for record in found)


@pytest.mark.parametrize("fault", [zeroed_tile, one_nan])
def test_planted_faults_in_sixteen_bits(folder, fault):
    found = sweep({**LARGER, "precisions": "bf16", "limits": {"call_seconds": 60}}, planted(fault))
    assert {record["status"] for record in found} == {"wrong_result"}


def test_a_transposed_operand(folder):
    plan = make_plan({**LARGER, "suites": ["gemm", "conv"]})
    plan["cases"] = [case for case in plan["cases"] if case["shape"].get("kernel") != [1, 1]]
    assert {record["status"] for record in sweep(None, planted(transposed), plan)} == {
        "wrong_result"
    }


def test_a_silent_cast(folder):
    found = sweep({**ONE_GEMM, "precisions": "bf16"}, planted(lambda loaded, call: call().float()))
    assert {record["reason"] for record in found} == {"the result is float32, not bfloat16"}


def test_tuning_passes_over_a_quick_wrong_route(folder):
    class Tempting(Cpu):
        def routes(self, loaded, variant):
            zeros = torch.zeros(loaded.op.out_shape)
            return [loaded.stock(), Route("quick and wrong", lambda: lambda: zeros)]

    (record,) = sweep({**ONE_GEMM, "variants": "tuned", "gemm": {"sizes": 128}}, Tempting)
    assert (record["route"], record["tried"]["quick and wrong"]) == ("torch.matmul", "wrong_result")


def test_operands_are_seeded_random_floats():
    first, again = (
        Tensors("cpu", PRECISIONS["fp16"], Path()).random((700, 700), (9,)) for _ in "12"
    )
    assert torch.equal(first[0], again[0])
    assert first[0].isfinite().all() and first[0].unique().numel() > 10_000
    assert first[1].data_ptr() >= first[0].data_ptr() + 2 * 700 * 700


@pytest.mark.parametrize("suite", ["stencil", "apps", "transfer"])
def test_the_other_suites_pass_and_notice_a_fault(folder, suite):
    values = {
        **ONE_GEMM,
        "suites": suite,
        "precisions": ["fp32", "fp64"],
        "transfer": {"kinds": "copy"},
    }
    assert {record["status"] for record in sweep({**values, "variants": "stock, tuned"})} == {"ok"}
    found = sweep({**values, "run": "faulty"}, planted(lambda loaded, call: call() * 1.01))
    assert {record["status"] for record in found} == {"wrong_result"}


@pytest.mark.parametrize("fault", [0.0, 0.01, float("nan")])
@pytest.mark.parametrize("at", [0, 2500, 4095])
def test_a_replayed_call_is_compared_in_chunks(folder, at, fault):
    square = {"sizes": [64, 64], "strides": [64, 1], "type": "float32"}
    call = {"name": "exp.default", "args": [square], "options": {}}
    shape = {**call, "flops": 0, "read": 9, "written": 9}
    op = ops.create(
        {"op": "calls.Call", "shape": shape, "implementation": "dense", "precision": "fp32"}
    )
    arrays = Tensors("cpu", op.precision, folder)
    arrays.chunk = 1000
    loaded = IMPLEMENTED[type(op)](op, arrays)
    out = loaded.stock().build()()
    out.view(-1)[at] += fault
    views = loaded.observe(out)
    assert [len(view) for view in views] == [5]
    with pytest.raises(WrongResult) if fault else contextlib.nullcontext():
        assert check.verify(arrays, views, loaded.expect()) < 1e-6
