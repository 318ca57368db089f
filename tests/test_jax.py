"""The JAX back end, on real JAX and the CPU. No test starts a TPU's library."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import (
    ONE_GEMM,
    accelbench,
    headers,
    make_plan,
    measure,
    needs_tex,
    pdf_text,
    records,
    redraw,
    squeezed,
    table,
    write_config,
)
from made_up import analyse, write_journal

from accelbench.config import detect, schema
from accelbench.launch.native import Native
from accelbench.worker import stack
from accelbench.worker.records import journal
from accelbench.worker.records.outcomes import classify

JAX = {**ONE_GEMM, "platforms": "cpu-jax"}
# In a process of its own, since JAX's threads and switches would outlast a test.
SWEEP = """
import json, sys, jax, jax.numpy as jnp
from accelbench.worker.backends import open_device
from accelbench.worker.records.job import Job
from accelbench.worker.run.sweep import Sweep
real, update = jnp.matmul, jax.config.update
{fault}
job = Job("", "journal/j.jsonl", pulse="pulse")
Sweep(json.load(sys.stdin), job, open_device("cpu-jax", job, dict())).run()
"""
# A clock that stands still while another program has the core.
OWN_TIME = """
import time, accelbench.worker.backends.base as base
base.Device.clock = staticmethod(time.process_time)
"""
THROUGH = "jnp.matmul = lambda a, b: real(*(x.astype('{}').astype(x.dtype) for x in (a, b)))"


def swept(plan, fault=""):
    command = [sys.executable, "-c", SWEEP.format(fault=fault)]
    subprocess.run(
        command, input=json.dumps(plan), text=True, check=True, stdout=subprocess.DEVNULL
    )
    return records(Path())


def test_smoke_as_a_bundle_without_torch(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    (site,) = folder.glob("env/lib/*/site-packages")
    for name in ("jax", "jaxlib", "ml_dtypes", "opt_einsum", "numpy", "scipy"):
        package = Path(importlib.util.find_spec(name).origin).parent
        for part in package.parent.glob(f"{name}*"):
            if not (site / part.name).exists():
                (site / part.name).symlink_to(part)
    smoke = {"scale": "smoke", "precisions": "fp32 bf16", "attention": {"sequences": 32}}
    accelbench(folder, "bundle", "cpu-jax", "-o", "b.pyz", *write_config(folder, smoke))
    python = folder / "env/bin/python"
    assert subprocess.run([python, "-c", "import torch"], capture_output=True).returncode
    subprocess.run([python, "b.pyz", "-o", "j.jsonl"], check=True)
    found = list(journal.read(folder / "j.jsonl"))
    assert "jax" in found[0][0]["software"] and "torch" not in found[0][0]["software"]
    assert {(record["status"], record.get("checked")) for _, record in found} == {("ok", True)}
    assert {record["suite"] for _, record in found} == {
        "gemm",
        "bert",
        "conv",
        "spmm",
        "elementwise",
        "attention",
    }
    torchs = {case["key"] for case in make_plan({**smoke, "platforms": "cpu"})["cases"]}
    assert {record["key"] for _, record in found} <= torchs
    assert len(list(folder.glob("compiled/jax-*/*"))) > len(found) / 2


@needs_tex
def test_the_paper_sets_jax_beside_torch(folder):
    measure({**JAX, "platforms": "cpu,cpu-jax"})
    redraw({**JAX, "platforms": "cpu,cpu-jax"})
    cases = table(folder).set_index(["framework", "case"])
    assert cases.loc["jax"]["flops"].equals(cases.loc["torch"]["flops"]) and len(cases) == 4
    assert [set(header["software"]) & {"jax", "torch"} for header in headers(folder)] in (
        [{"torch"}, {"jax"}],
        [{"jax"}, {"torch"}],
    )
    assert squeezed("JAX's speed over PyTorch's in FP32 is") in pdf_text(
        folder / "results/paper.pdf"
    )
    assert (folder / "results/figures/jax_against_torch.png").exists()


@pytest.mark.parametrize(
    ("precision", "fault", "reason"),
    [
        ("fp32", THROUGH.format("bfloat16"), "relative error"),
        ("fp64", THROUGH.format("float32"), "relative error"),
        (
            "fp64",
            "jax.config.update = lambda k, v: 'x64' in k or update(k, v)",
            "is float32, not float64",
        ),
    ],
)
def test_a_lower_precision_is_caught(folder, precision, fault, reason):
    found = swept(make_plan({**JAX, "precisions": precision}), fault)
    assert [(r["status"], reason in r["reason"]) for r in found] == [("wrong_result", True)] * 2


def test_every_precision_transfers_and_the_dispatch_flag(folder):
    plan = make_plan({**JAX, "precisions": "fp16 fp32 fp64 fp8 int8", "gemm": {"sizes": [8, 700]}})
    kinds = "copy h2d_pageable d2h_pageable h2d_pinned d2h_pinned"
    link = {"platforms": "tpu", "suites": "transfer", "transfer": {"kinds": kinds, "sizes": 4096}}
    found = swept({**plan, "cases": plan["cases"] + make_plan(link)["cases"]}, OWN_TIME)
    assert [record["status"] for record in found] == ["ok"] * 15
    products = [record for record in found if record["suite"] == "gemm"]
    assert all(("overhead_bound" in r.get("flags", ())) == (r["shape"]["n"] == 8) for r in products)


def test_a_models_other_calls_count_as_untimed(folder):
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "vocab_size": 999}
    Path("c.json").write_text(
        json.dumps({"model_type": "llama", "num_attention_heads": 4, **sizes})
    )
    found = swept(
        make_plan({**JAX, "suites": "models", "models": {"networks": "c.json", "steps": "decode"}})
    )
    timed = {record["case"].split()[0] for record in found if record["status"] == "ok"}
    assert timed > {"mm", "attention", "mul", "cat", "mean"}
    assert {record["status"] for record in found} == {"ok", "unsupported"}


def test_running_out_of_memory_while_compiling_is_an_outcome():
    error = RuntimeError("RESOURCE_EXHAUSTED: XLA:TPU compile permanent error.")
    assert classify(error)["status"] == "out_of_memory"


def test_a_tpu_is_found_by_its_pci_id_and_never_started_without_one(folder, monkeypatch):
    monkeypatch.setattr(stack, "PCI_DEVICES", folder)
    catalogue = schema.from_values({}).catalogue
    (folder / "0").mkdir()
    (folder / "0/vendor").write_text("0x1ae0\n")
    (folder / "0/device").write_text("0x0042\n")  # Google's network card
    assert "tpu" not in detect.platform_names(catalogue)
    assert "no TPU" in Native(catalogue["tpu"]).obstacle(under_slurm=False)
    (folder / "0/device").write_text("0x0063\n")
    assert "tpu" in detect.platform_names(catalogue)


@pytest.mark.parametrize(
    ("kind", "title", "peak"), [("TPU v5 lite", "TPU v5e", 197), ("TPU v5", "TPU v5p", 459)]
)
def test_a_tpu_takes_its_generations_name_and_ceilings(folder, kind, title, peak):
    write_journal(folder, "tpu", facts={"device": kind}, suites="gemm", thin=50)
    (source,) = analyse()[0].sources
    assert (str(source), source.entry.peaks["bf16"]) == (title, peak)
