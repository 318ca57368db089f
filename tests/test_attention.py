"""Attention and 8-bit products: right results pass, and planted faults end as wrong_result."""

from pathlib import Path

import pytest
import torch
from helpers import ONE_GEMM, sweep
from hypothesis import given
from hypothesis import strategies as st

from accelbench.plan.planner import make_case
from accelbench.plan.suites import attention
from accelbench.worker import ops
from accelbench.worker.backends.torch.arrays import Tensors
from accelbench.worker.backends.torch.routes import IMPLEMENTED
from accelbench.worker.ops import check
from accelbench.worker.records.precision import PRECISIONS
from accelbench.worker.run import sweep as sweep_module

functional = torch.nn.functional
ATTEND = functional.scaled_dot_product_attention
GRID = {**ONE_GEMM, "suites": "attention", "precisions": "fp32 bf16"}
POOLS = {
    name: Tensors("cpu", PRECISIONS[name], Path()) for name in ("fp16", "bf16", "fp32", "fp64")
}


@pytest.fixture(autouse=True)
def no_extra_rounds(monkeypatch):
    monkeypatch.setattr(sweep_module, "LAST_GROUP_SECONDS", 0)


@given(
    st.tuples(st.integers(1, 3), st.integers(1, 3), st.sampled_from([8, 40, 128])),
    st.sampled_from(["forward", "decode", "train"]),
    st.integers(1, 2),
    st.integers(1, 150),
    st.sampled_from(list(POOLS)),
)
def test_every_route_passes(heads, step, batch, sequence, precision):
    group, shared, size = heads
    (point,) = attention.points(None, (group * shared, shared, size), step, batch, sequence)
    op = ops.create(make_case("attention", point, precision, "tuned"))
    loaded = IMPLEMENTED[type(op)](op, POOLS[precision])
    expected = loaded.expect()
    for route in loaded.tuned():
        assert check.verify(loaded.arrays, loaded.observe(route.build()()), expected) < 0.02


def test_a_causal_mask_halves_the_flops():
    flops = {}
    for step in ("forward", "decode", "train"):
        (point,) = attention.points(None, (32, 8, 128), step, 4, 4096)
        flops[step] = ops.create(make_case("attention", point, "bf16", "stock")).flops
    assert flops["decode"] == 4 * 4 * 32 * 4096 * 128
    assert flops["forward"] == flops["decode"] * 4097 / 2 == flops["train"] / 3.5


def scaled_gradient(x):
    return x * 1.5 - (x * 0.5).detach()


FAULTS = {
    "no causal mask": ("forward train", lambda q, k, v, **o: ATTEND(q, k, v, enable_gqa=True)),
    "wrong scale": (
        "forward decode train",
        lambda *x, **o: ATTEND(*x, **o, scale=(2 * 64) ** -0.5),
    ),
    "wrong grouping": (
        "forward decode train",
        lambda q, k, v, **o: ATTEND(q, k.repeat(1, 2, 1, 1), v.repeat(1, 2, 1, 1), **o),
    ),
    "gradient of the queries": (
        "train",
        lambda q, k, v, **o: ATTEND(scaled_gradient(q), k, v, **o),
    ),
    "gradient of the keys": ("train", lambda q, k, v, **o: ATTEND(q, scaled_gradient(k), v, **o)),
    "gradient of the values": ("train", lambda q, k, v, **o: ATTEND(q, k, scaled_gradient(v), **o)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_faults_in_attention(folder, monkeypatch, fault):
    steps, function = FAULTS[fault]
    function.__doc__ = ATTEND.__doc__
    monkeypatch.setattr(functional, "scaled_dot_product_attention", function)
    found = sweep({**GRID, "attention": {"steps": steps, "sequences": [32, 400]}})
    assert [record["status"] for record in found] == ["wrong_result"] * 4 * len(steps.split())


def _zeroed_tile(out):
    out[40:48, 16:32] = 0
    return out


@pytest.mark.parametrize(
    ("precision", "name", "spoil", "status"),
    [
        ("fp8", "_scaled_mm", lambda out: out, "ok"),
        ("fp8", "_scaled_mm", lambda out: out * 1.1, "wrong_result"),
        ("fp8", "_scaled_mm", lambda out: out.to(torch.float8_e5m2).to(out.dtype), "wrong_result"),
        ("fp8", "_scaled_mm", _zeroed_tile, "wrong_result"),
        ("int8", "_int_mm", lambda out: out, "ok"),
        ("int8", "_int_mm", lambda out: out + 1, "wrong_result"),
        ("int8", "_int_mm", lambda out: out.to(torch.int16).int(), "wrong_result"),
        ("int8", "_int_mm", _zeroed_tile, "wrong_result"),
    ],
)
def test_eight_bit_products(folder, monkeypatch, precision, name, spoil, status):
    real = getattr(torch, name)
    monkeypatch.setattr(torch, name, lambda *args, **options: spoil(real(*args, **options)))
    (record,) = sweep({**ONE_GEMM, "precisions": precision, "gemm": {"sizes": [[96, 64, 200]]}})
    assert record["status"] == status and record["flops"] == 2 * 96 * 64 * 200


def test_eight_bit_types_are_for_products_alone(folder):
    bert = {"shapes": [16, 2], "batches": 2}
    found = sweep({**ONE_GEMM, "suites": "bert conv", "precisions": "int8", "bert": bert})
    refused = {record["shape"]["name"] for record in found if record["status"] != "ok"}
    assert len(found) == 6 and refused == {"scores", "context"}
