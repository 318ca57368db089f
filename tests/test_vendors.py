"""The IPU and RDU back ends against doubles, and each platform's launch command."""

import os
import re
import subprocess

import pytest
from helpers import DOUBLES, FIVE_SUITES, ONE_GEMM, headers, measure, records, run

from accelbench.config import schema as configuration
from accelbench.host.errors import Fatal
from accelbench.launch import follow, launcher_for
from accelbench.launch.recipes import Recipe
from accelbench.worker import ops
from accelbench.worker.backends.torch.arrays import Tensors
from accelbench.worker.backends.torch.routes.copy import Copy
from accelbench.worker.records.outcomes import Unsupported
from accelbench.worker.run import variables

IPU = {"PYTHONPATH": str(DOUBLES / "ipu")}
RDU = {
    "PYTHONPATH": str(DOUBLES / "rdu"),
    "PATH": f"{DOUBLES / 'rdu'}{os.pathsep}{os.environ['PATH']}",
}
ON_IPU = {**FIVE_SUITES, "platforms": "gc200", "launcher": "native", "limits": {"call_seconds": 60}}


def outcomes(folder, *names):
    return {(*(record[name] for name in names), record["status"]) for record in records(folder)}


def test_the_ipu(folder):
    # 256's result is larger than the double's stream, and 512's operands than its tiles.
    config = {
        **ON_IPU,
        "gemm": {"sizes": [256, 512]},
        "precisions": ["fp32", "fp64"],
        "energy": {"cases": "transfer"},
    }
    run(folder, config, "measure", env={**IPU, "IPU_TILE_BYTES": str(2**21)})
    found = records(folder)
    timed = [record for record in found if record["status"] == "ok"]
    assert {record["suite"] for record in timed} == set(FIVE_SUITES["suites"])
    (product,) = (record for record in timed if record["suite"] == "gemm")
    cycles = 4000 + 4 * 256**2 / 64  # the double's, for one kernel with this result
    assert product["time_s"] == pytest.approx(cycles / 1330e6, rel=1e-3)
    assert {record["status"] for record in found if record["precision"] == "fp64"} == {
        "unsupported"
    }
    assert outcomes(folder, "case", "precision") >= {
        ("m=256 n=256 k=256", "fp32", "ok"),
        ("m=512 n=512 k=512", "fp32", "out_of_memory"),
    }
    assert {
        (record["implementation"], record["route"]) for record in timed if record["suite"] == "spmm"
    } == {("coo", "static PopSparse COO")}
    assert {path.read_text() for path in folder.glob("resources/compiled/*")} == {"offline"}
    assert "crashed" not in {record["status"] for record in found}


def test_the_studys_largest_product_fits_the_ipu_with_its_check(folder):
    config = {**ON_IPU, "suites": "gemm", "precisions": "fp16", "gemm": {"sizes": [10_496, 12_416]}}
    run(folder, config, "results/state/gc200/compiled.0.json", env=IPU)
    failures = (folder / "logs/gc200/compile.0.log").read_text().split("\n", 1)[1]
    assert "m=10496" not in failures and re.search("m=12416.*Out of memory", failures)
    assert len(list(folder.glob("resources/compiled/*"))) == 6  # two each: it, tiny, empty


def test_the_ipus_power_and_half_partials(folder):
    config = {
        **ON_IPU,
        "suites": "gemm energy",
        "precisions": "fp16",
        "gemm": {"sizes": [[8, 8, 16_384]]},
        "energy": {"cases": "gemm"},
        "devices": {"gc200": {"compile_jobs": 0, "options": {"partials": "half"}}},
    }
    measure(config, IPU)
    found = {record["suite"]: record for record in records(folder)}
    assert found["gemm"]["status"] == "ok" and found["gemm"]["error"] > 8 * 2**-11
    assert found["energy"]["watts"] == found["energy"]["idle_watts"] == 120.5


@pytest.mark.parametrize(
    ("env", "message"),
    [({"IPU_CLOCK": "1850MHz"}, "Mk2 at 1850 MHz"), ({"IPU_CLOCK": "N/A"}, "no clock")],
)
def test_no_clock_is_assumed(folder, env, message):
    config = {**ON_IPU, "suites": "gemm", "devices": {"gc200": {"compile_jobs": 0}}}
    assert message in measure(config, {**IPU, **env})


def test_the_rdu(folder):
    (folder / "net.py").write_text(
        "import torch\ndef net(): return torch.nn.Conv2d(3, 4, 3), (1, 3, 8, 8)"
    )
    config = {
        **FIVE_SUITES,
        "platforms": "sn10",
        "suites": ["gemm", "conv", "spmm", "elementwise"],
        "precisions": None,
        "gemm": {"sizes": [32, 77]},
        "conv": {"models": "net.py:net", "batches": 1},
        "elementwise": {"sizes": 1000, "functions": "square relu"},
        "devices": {"sn10": {"python": "python"}},
    }
    run(folder, config, "measure", env=RDU)
    assert outcomes(folder, "suite", "precision") == {
        ("gemm", "bf16", "ok"),
        ("gemm", "bf16", "crashed"),
        ("conv", "bf16", "ok"),
        ("spmm", "bf16", "unsupported"),
        ("elementwise", "bf16", "ok"),
        ("elementwise", "bf16", "unsupported"),
    }
    assert any("Place and route failed" in record.get("reason", "") for record in records(folder))
    assert all(
        "host_transfers" in record["flags"]
        for record in records(folder)
        if record["status"] == "ok"
    )
    assert len(list(folder.glob("resources/compiled/*"))) == 4  # with the tiny first case


def launcher(name, **values):
    return launcher_for(
        configuration.from_values({"platforms": name, **values}).chosen_platforms()[0]
    )


@pytest.mark.parametrize(
    ("name", "recipe", "flags"),
    [
        ("v100", "cuda-study", {"--gpus=all", "none"}),
        ("a100", "cuda-study", {"--gpus=all", "none"}),
        (
            "mi100",
            "rocm-study",
            {"--device=/dev/kfd:/dev/kfd:rw", "--device=/dev/dri:/dev/dri:rw", "none"},
        ),
        ("mi250", "rocm-study", {"--device=/dev/kfd:/dev/kfd:rw", "none"}),
        (
            "gc200",
            "poplar",
            {"--device=/dev/infiniband:/dev/infiniband:rw", "host", "/opt/setup-bash-env.sh"},
        ),
    ],
)
def test_docker_is_each_study_platforms_default(monkeypatch, name, recipe, flags):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    docker = launcher(name)
    options = docker.options("stack")
    assert options["image"].startswith(f"accelbench-{recipe}:") and flags <= set(
        docker.command("stack")
    )
    assert (options["user"], options["cap_drop"], options["shm_size"]) == (
        f"{os.getuid()}:{os.getgid()}",
        ["ALL"],
        "8g",
    )
    assert "privileged" not in options and "-s" in options["entrypoint"]


def test_the_sn10_uses_the_hosts_sdk():
    assert launcher("sn10").command("stack")[0] == "/opt/sambaflow/venv/bin/python"
    with pytest.raises(Fatal, match="no public image"):
        launcher("sn10", launcher="docker").command("stack")


def test_only_the_chosen_card_is_granted(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2")
    options = launcher("a100").options()
    assert options["device_requests"][0].device_ids == ["2"]
    assert "CUDA_VISIBLE_DEVICES" not in options["environment"]


def test_docker_is_refused_a_card_inside_a_slurm_job(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    with pytest.raises(Fatal, match="launcher=apptainer"):
        follow.prepare(launcher("a100").platform, None)


def test_gaudi_runs_in_the_python_that_has_its_plug_in(tmp_path, monkeypatch):
    python = tmp_path / "habanalabs-venv/bin/python3"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\n[ "$2" = "import habana_frameworks" ]')
    python.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert launcher("gaudi").command("stack")[0] == str(python)


def test_the_worker_gets_a_home_and_nvidia_smis_order(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert not variables.writable_home("spare")
    monkeypatch.setenv("HOME", str(tmp_path / "not mounted"))
    assert variables.writable_home("spare")["HOME"] == "spare"
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)
    assert variables.environment(1)["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID"


def test_pull_is_unsupported_on_the_studys_torch(folder, monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.delattr("torch._C._construct_storage_from_data_pointer")
    shape = {"name": "copy", "n": 8}
    op = ops.create(
        {"op": "copy.Copy", "shape": shape, "implementation": "pull", "precision": "fp32"}
    )
    with pytest.raises(Unsupported, match="another device's memory"):
        Copy(op, Tensors("cpu", op.precision, folder)).stock().build()


def test_a_run_through_apptainer(tmp_path):
    """The double parses the options as Apptainer does, and starts the worker as they say."""
    folder = tmp_path / 'a, "b": c'
    (tmp_path / "$(x).sif").write_text("an image")
    config = {**ONE_GEMM, "devices": {"cpu": {"image": str(tmp_path / "$(x).sif")}}}
    config["devices"]["cpu"]["variables"] = {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    env = {
        "PATH": f"{DOUBLES / 'apptainer'}{os.pathsep}{os.environ['PATH']}",
        "ATEN_CPU_CAPABILITY": "default",  # the host's, which must not get in
    }
    run(folder, config, "measure", env=env)
    (header,) = headers(folder)
    assert outcomes(folder) == {("ok",)} and header["launcher"] == "apptainer"
    assert header["software"]["ONEDNN_MAX_CPU_ISA"] == "AVX2"
    assert "ATEN_CPU_CAPABILITY" not in header["software"]


@pytest.mark.parametrize(("name", "flag"), [("a100", "--nv"), ("mi100", "--rocm")])
def test_apptainer_passes_the_chosen_card(monkeypatch, name, flag):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    apptainer = launcher(name, devices={name: {"image": "x.sif"}})
    command = apptainer.command("stack")
    assert flag in command
    assert apptainer.environment()[f"{command[0].upper()}ENV_CUDA_VISIBLE_DEVICES"] == "1"


def test_every_recipe_is_pinned_and_translates():
    for platform in configuration.from_values({}).catalogue.values():
        if platform.recipe:
            recipe = Recipe(platform)
            assert ":" in recipe.base and "latest" not in recipe.base
            script = recipe.definition().partition("%post\n")[2]
            assert "pip install" in script
            subprocess.run(["sh", "-n"], input=script, text=True, check=True)
