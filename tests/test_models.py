"""Models: tracing, replaying, checking and adding up."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import (
    make_plan,
    needs_tex,
    pdf_text,
    records,
    run,
    squeezed,
    sweep,
    table,
    write_config,
)
from made_up import analyse
from torch.utils.flop_counter import FlopCounterMode
from typer.testing import CliRunner

from accelbench.analysis.headlines import headlines
from accelbench.analysis.models import model_tables
from accelbench.cli.app import app
from accelbench.datasets.models import collect, configs
from accelbench.datasets.models.layers import traced
from accelbench.datasets.models.steps import Request, prepare
from accelbench.datasets.models.trace import Model
from accelbench.host.errors import Fatal
from accelbench.plan.planner import make_case
from accelbench.plan.suites import Point
from accelbench.render.tables.models import networks
from accelbench.worker import ops
from accelbench.worker.backends.torch.arrays import Tensors
from accelbench.worker.backends.torch.cpu import Cpu
from accelbench.worker.backends.torch.routes.calls import Replay
from accelbench.worker.records import journal
from accelbench.worker.records.outcomes import Unsupported
from accelbench.worker.records.precision import PRECISIONS
from accelbench.worker.run import sweep as sweep_module

pytestmark = pytest.mark.filterwarnings("ignore")
SMALL = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "vocab_size": 99}
SMALL |= {"num_attention_heads": 4, "num_key_value_heads": 2}
CONFIGS = {
    "llama": SMALL,
    "mixtral": SMALL,
    "bert": SMALL | {"attention_probs_dropout_prob": 0, "max_position_embeddings": 6},
    "vit": SMALL | {"image_size": 32},
    "resnet": {"depths": [1], "hidden_sizes": [16], "embedding_size": 8, "image_size": 32},
}
PRODUCTS = ("mm", "addmm", "bmm", "convolution", "convolution_backward")
NETS = """
import torch
from torch import nn

def convolutions():
    return nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(True), nn.Conv2d(4, 4, 1), nn.Conv2d(4, 4, 1))

class Net(nn.Module):
    def __init__(self, forward):
        super().__init__()
        self.body, self.head, self.step = convolutions(), nn.Conv2d(4, 2, 1), forward

    def forward(self, *args, **named):
        return self.step(self, *args, **named)

IMAGE = (1, 3, 8, 8)
def plain(): return convolutions(), IMAGE
def frozen(): return Net(lambda n, x: n.head(torch.inference_mode()(n.body)(x).clone())), IMAGE
def two(): return Net(lambda n, x, y: n.head(n.body(x) + y)), (torch.ones(IMAGE), (1, 4, 6, 6))
def named(): return Net(lambda n, *, x: n.head(n.body(x))), {"x": torch.ones(IMAGE)}
def whole(): return Net(lambda n, x: n.head(n.body(x)))
def scripted(): return torch.jit.trace(whole(), torch.ones(IMAGE)), IMAGE
def exported(): return torch.export.export(whole(), (torch.ones(IMAGE),))
def choosy(size=8):
    return Net(lambda n, x: n.head(n.body(x)) if x.max() > 0 else x), (1, 3, size, size)
def choosy_and_large(): return choosy(10**5)
def encoder(batch, sequence):
    return nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), (batch, sequence, 16)
"""


@pytest.fixture(autouse=True)
def files(folder, monkeypatch):
    monkeypatch.setattr(sweep_module, "LAST_GROUP_SECONDS", 0)
    monkeypatch.setattr(Cpu, "shares_cores", False)  # so no case waits for other programs
    (folder / "net.py").write_text(NETS)
    for kind, values in CONFIGS.items():
        (folder / f"{kind}.json").write_text(json.dumps({"model_type": kind, **values}))


def grid(*networks, steps="forward", **more):
    models = {"networks": list(networks), "steps": steps, "sequences": 8, "batches": 2}
    return {"platforms": "cpu", "suites": "models", "archived": False, "models": models, **more}


@pytest.mark.parametrize("kind", CONFIGS)
def test_every_call_is_timed_and_products_count_as_torch_counts_them(kind):
    steps = "forward decode train" if kind in ("llama", "mixtral") else "forward train"
    precision = "bf16" if kind in ("bert", "resnet") else "fp32"
    plan = make_plan(grid(f"{kind}.json", steps=steps, precisions=precision))
    calls = [case for case in plan["cases"] if not case["case"].startswith("roof")]
    sweep(None, plan=plan | {"cases": calls})
    totals, operators = model_tables(analyse()[0])
    assert list(totals["step"]) == steps.split() and not totals["untimed_calls"].any()
    assert list(totals["unchecked_calls"] > 0) == [
        kind == "bert" and s == "train" for s in steps.split()
    ]
    model, example = Model(f"{kind}.json").built(Request(), "cpu")
    for row in totals.itertuples():
        step = prepare(model, example, Request(row.step, 2, 8), real=True).run
        with FlopCounterMode(display=False) as counter:
            step()
        theirs = counter.get_flop_counts()["Global"].items()
        ours = operators[operators["step"] == row.step]
        assert ours[ours["operator"].isin(PRODUCTS)]["flops"].sum() == sum(
            count for op, count in theirs if op.__name__ in PRODUCTS
        )
        assert ours["time_s"].sum() == pytest.approx(row.time_s)
    if kind == "bert":  # it has only six positions
        assert set(totals["sequence"]) == {6}


def test_a_large_model_takes_no_memory_and_keeps_attention_whole():
    trace = Model("llama3-70b").trace(Request("decode", 1, 2048, "bfloat16"))
    assert (trace.weights_bytes, trace.cache_bytes) == (
        2 * 70_553_706_496,
        80 * 2 * 8 * 2048 * 128 * 2,
    )
    calls = trace.recorder.calls()
    ((attention, count),) = [pair for pair in calls if pair[0]["name"] == "attention"]
    assert count == 80 and attention["args"][1]["sizes"] == [1, 8, 2049, 128]
    products = [call["args"] for call, _ in calls if call["name"] == "mm.default"]
    assert all(b["cold"] and b["strides"][0] == 1 and "cold" not in a for a, b in products)


def test_models_share_the_calls_that_they_have_in_common():
    Path("deep.json").write_text(
        json.dumps({"model_type": "llama", **SMALL, "num_hidden_layers": 3})
    )
    one, both = (make_plan(grid(*names)) for names in (["llama.json"], ["llama.json", "deep.json"]))
    assert len(one["cases"]) == len(both["cases"]) and len(both["steps"]) == 2


@pytest.mark.parametrize("name", ["frozen", "two", "named", "scripted", "exported", "choosy"])
def test_the_layers_of_awkward_models_are_all_found(name):
    assert [layer["out"] for layer in traced(f"net.py:{name}")[0]] == [4, 4, 4, 2]


def test_a_flow_that_depends_on_values_is_named_as_the_cause():
    with pytest.raises(Fatal, match=r"DataDependent.*too large to try on real tensors\.$"):
        traced("net.py:choosy_and_large")


def test_a_model_in_the_conv_suite_gets_its_total():
    conv = {"models": "net.py:plain", "batches": 1}
    found = sweep(
        {
            "platforms": "cpu",
            "suites": "conv",
            "precisions": "fp32",
            "variants": "stock",
            "conv": conv,
        }
    )
    ((name, total),) = networks(analyse()[0]).rows
    expected = 1e3 * (found[0]["time_s"] + 2 * found[1]["time_s"])
    assert name == "net.py:plain" and float(total) == pytest.approx(expected, rel=0.01)


def test_attention_inside_torchs_own_layer_is_seen():
    calls = Model("net.py:encoder").trace(Request("forward", 3, 5)).recorder.calls()
    assert [c["args"][0]["sizes"] for c, _ in calls if c["name"] == "attention"] == [[3, 2, 5, 8]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"model_type": "lama"}', "Did you mean llama"),
        (
            '{"model_type": "mine", "auto_map": {"AutoModel": "code.Mine"}}',
            "needs code from its repository",
        ),
        ('{"model_type": "llama", "architectures": ["pipeline"]}', "is no model"),
        ('{"model_type": "llama", "num_hidden_layers": 1000000}', "past the limit of 2,000"),
        ('{"model_type": "swin", "depths": [2, 99999]}', "past the limit of 2,000"),
        ('{"model_type": "llama",', "is not JSON"),
        ("[]", "no model_type"),
        (" " * (configs.MAX_BYTES + 1), "limit"),
    ],
    ids=range(8),
)
def test_a_bad_config_is_refused_and_the_others_go_on(text, cause):
    Path("bad").mkdir()
    Path("bad/config.json").write_text(text)
    Path("bad/code.py").write_text("open('ran', 'w')")
    axes = {
        "networks": ["bad", "net.py:plain"],
        "steps": ["forward"],
        "batches": [1],
        "sequences": [8],
    }
    traces, _ = collect.collect(axes, ["fp32"])
    (refusal,) = traces["refused"]
    assert refusal.startswith("model bad: ") and cause in refusal and not Path("ran").exists()
    assert [step["model"] for steps in traces["steps"].values() for step in steps] == [
        "net.py:plain"
    ]


def replay(name, *args, **shape):
    call = {
        "name": name,
        "args": list(args),
        "options": {},
        "flops": 0,
        "read": 9,
        "written": 9,
        **shape,
    }
    op = ops.create(make_case("models", Point("calls.Call", call, ""), "fp32", "stock"))
    return Replay(op, Tensors("cpu", PRECISIONS["fp32"], Path()))


SQUARE = {"sizes": [64, 64], "strides": [64, 1], "type": "float32"}


def test_cold_weights_take_turns_and_in_place_calls_start_afresh():
    loaded = replay("mm.default", SQUARE, SQUARE | {"cold": True}, span=2**23)
    weights = [copy[1] for copy in loaded.copies]
    assert len({weight.data_ptr() for weight in weights}) == 8 and weights[0].equal(weights[-1])
    loaded = replay("mul_.Scalar", SQUARE, 0.5)
    before, call = loaded.inputs[0].clone(), loaded.stock().build()
    for _ in range(40):
        loaded.before_block(8)
        results = [call() for _ in range(8)]
    assert results[-1].equal(before / 256) and loaded.arrays.pool(9)[:9].equal(before[0, :9])


@pytest.mark.parametrize(("name", "arg"), [("__class__.mro", 1), ("add.Tensor", {"dtype": "load"})])
def test_a_call_can_name_nothing_but_an_operator(name, arg):
    with pytest.raises(Unsupported):
        replay(name, SQUARE, arg).stock().build()


@pytest.mark.parametrize(
    "operator", ["mm", "silu_backward", "embedding_dense_backward", "_grouped_mm"]
)
def test_a_wrong_call_makes_the_sum_a_lower_bound(monkeypatch, operator):
    plan, function = make_plan(grid("mixtral.json", steps="train")), Replay._function

    def faulty(self):
        real = function(self)

        def spoilt(*args, **options):  # but not in the reference's FP64
            return real(*args, **options) * (1 + 0.01 * (args[0].dtype == torch.float32))

        return spoilt if self.op.name == operator else real

    monkeypatch.setattr(Replay, "_function", faulty)
    cases = [case for case in plan["cases"] if case["case"].split()[0] in (operator, "add")]
    found = sweep(None, plan={**plan, "cases": cases})
    assert {(r["case"].split()[0], r["status"]) for r in found} == {
        (operator, "wrong_result"),
        ("add", "ok"),
    }
    results = analyse(devices={"cpu": {"price_per_hour": 1}})[0]
    (row,) = model_tables(results)[0].itertuples()
    assert (
        row.lower_bound
        and f"{operator} (wrong_result)" in row.untimed
        and "not yet measured" in row.untimed
    )
    assert "at least" in headlines(results) and "a million" not in headlines(results)


def test_an_accelerators_host_share_cost_energy_and_fit(folder):
    plan = make_plan(grid("llama.json", steps="decode", platforms="h100"))
    header = {"format": 2, "platform": "h100", "run": "default", "series": "s", "device": "made up"}
    header |= {
        "threads": 1,
        "software": {},
        "launcher": "native",
        "started_at": "2020",
        "memory_bytes": 9,
    }
    made = {
        "status": "ok",
        "measured_at": "2020",
        "checked": True,
        "time_s": 1e-6,
        "host_s": 5e-6,
        "watts": 200.0,
    }
    rows = [
        {name: case[name] for name in journal.RECORD_FIELDS} | made | {"flops": 1, "bytes": 335_000}
        for case in plan["cases"]
    ]
    journal.Writer(folder / "journal/a.jsonl", header | {"steps": plan["steps"]}).append(rows)
    (row,) = model_tables(analyse(devices={"h100": {"price_per_hour": 3.6}})[0])[0].itertuples()
    assert (row.precision, row.fits, row.roofline) == ("bf16", False, "datasheet")
    assert row.time_s == pytest.approx(row.calls * 1e-6) and row.host_s > 5 * row.time_s
    assert row.roofline_share == pytest.approx(0.1) and row.per_second == pytest.approx(
        2 / row.time_s
    )
    assert row.cost_per_million == pytest.approx(1e3 / row.per_second)
    assert row.joules_per_million == pytest.approx(200e6 / row.per_second)
    assert 0 < sum("sensed" in case for case in plan["cases"]) <= 6


@needs_tex
def test_from_a_function_to_the_paper_despite_a_refusal(folder):
    config = grid("net.py:plain", "none.json", steps="forward decode")
    said = " ".join(run(folder, config, check=False).split())
    assert "error: model none.json: there is no file" in said and "no decode step" in said
    assert "as the sum of their operators' times" in said and "images a second" in said
    (row,) = table(folder, "models").itertuples()
    assert (row.model, row.batch, row.flops) == ("net.py:plain", 2, 2 * 2 * 36 * (108 + 32))
    assert row.roofline == "measured" and row.fits
    assert set(table(folder, "model_operators")["operator"]) >= {"convolution", "relu_"}
    assert squeezed("for the forward step of net.py:plain"[1:]) in pdf_text(
        folder / "results/paper.pdf"
    )
    assert (
        "convolution"
        in (folder / "results/report.html").read_text().partition('class="split"')[2][:999]
    )


def test_a_bundle_replays_a_model_without_its_files(folder):
    def accelbench(*args):
        assert CliRunner().invoke(app, args, catch_exceptions=False).exit_code == 0

    accelbench("bundle", "cpu", "-o", "b.pyz", *write_config(folder, grid("net.py:plain")))
    (folder / "net.py").unlink()
    subprocess.run([sys.executable, "b.pyz", "-o", "j.jsonl"], check=True)
    accelbench("import", "j.jsonl")
    (row,) = model_tables(analyse()[0])[0].itertuples()
    assert (row.origin, row.untimed_calls) == ("imported", 0) and not records(folder)
