import json

import pytest
from helpers import accelbench, make_plan
from hypothesis import given
from hypothesis import strategies as st

from accelbench.config import detect
from accelbench.config import schema as configuration
from accelbench.config.fields import whole
from accelbench.host.errors import Fatal

CLEAN = (
    "precisions: [fp32]\nplatforms: [a100]\nrun: '1.10'\ngemm:\n  sizes: [1000]\nbert:\n  "
    "shapes: [[128, 12]]\n"
)


def load(folder, text, *entries):
    (folder / "c.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
    return configuration.load([folder / "c.yaml"], entries)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[fp32]", "FP32").replace("[a100]", "A100"),
        CLEAN.replace("[fp32]", "float32, fp32"),
        CLEAN.replace("[1000]", "1e3"),
        CLEAN.replace("[1000]", "[1_000, [1000, 1000, 1000.0]]"),
        CLEAN.replace("[[128, 12]]", "[128, 12]").replace("'", ""),
        "---\n# mine\n" + CLEAN + "conv:\nscale:\n",
    ],
)
def test_a_config_as_people_type_it(folder, text):
    assert load(folder, text).model_dump() == load(folder, CLEAN).model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scael: smoke", "Did you mean scale?"),
        ("gemm: {size: [1]}", "Did you mean sizes?"),
        ("platforms: [a1000]", "Did you mean a100?"),
        ("devices: {a1000: {launcher: native}}", "Did you mean a100?"),
        ("devices: {a100: {slurm: {partiton: x}}}", "Did you mean partition?"),
        ("conv: {models: resnet81}", "Did you mean resnet18?"),
        ("gemm: {sizes: [1,024]}", "thousands separators"),
        ("gemm:\n  sizes: 10,624", "thousands separators"),
        ("gemm: {sizes: [2.5]}", "not a whole number"),
        ("gemm: {sizes: [0]}", "gemm.sizes"),
        ("gemm: {sizes: [[1, 2]]}", "n or [m, n, k]"),
        ("gemm: [256]", "key: value"),
        ("scale: smoke\nscale: paper", "line 2: 'scale' is given twice"),
        ("gemm:\n\tsizes: [1]", "not tabs"),
        ("scale:smoke", "space after each colon"),
        ("scale: smoke".encode("utf-16"), "UTF-8"),
        (
            "external: [{command: x, platform: cpu, pattern: x, unit: s, higher_is_better: no}]",
            "(group)",
        ),
        ("external: [{command: x, platform: cpux, format: svm}]", "Did you mean cpu?"),
    ],
)
def test_a_bad_config_names_its_fault(folder, text, message):
    with pytest.raises(Fatal) as error:
        load(folder, text)
    assert message in str(error.value)


def test_overrides_keep_their_types_and_replace_lists(folder):
    config = load(
        folder,
        CLEAN,
        "archived=false",
        "timing.interval=0.1",
        "limits={hang_seconds: 3}",
        "platforms=[cpu]",
    )
    assert config.archived is False
    assert (config.timing.interval, config.limits.hang_seconds, config.timing.cache) == (
        0.1,
        3,
        "auto",
    )
    assert config.platforms == ["cpu"]


@given(st.integers(0, 2**50))
def test_whole_numbers_survive_any_spelling(value):
    assert (
        whole(value) == whole(f"{value:_}") == whole(f" {value}.0 ") == whole(f"{value}e0") == value
    )


def test_files_that_snakemake_also_reads(folder):
    (folder / "empty.yaml").write_text("# nothing yet\n")
    (folder / "c.yaml").write_text(
        "\ufeffrun: 2027-01-02\r\nscale: Smoke\r\nsuites: GEMM\r\nplatforms: CPU\r\n"
    )
    accelbench(
        folder, "run", "--configfile", "empty.yaml", "c.yaml", "plan", "--config", "gemm.sizes=1e2"
    )
    plan = json.loads((folder / "results/state/cpu/plan.json").read_text())
    assert (plan["run"], plan["cases"][0]["case"]) == ("2027-01-02", "m=100 n=100 k=100")


def test_a_plan_past_the_limit_is_refused(folder):
    values = {"platforms": "cpu", "suites": "bert"}
    grid = {"shapes": [[n, 1] for n in range(1, 2000)], "batches": list(range(1, 2000))}
    with pytest.raises(Fatal, match="1,000,000 cases"):
        make_plan({**values, "bert": grid})


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("Tesla V100-SXM2-16GB", "v100"),
        ("NVIDIA RTX A1000", "nvidia"),
    ],
)
def test_auto_finds_the_visible_card(monkeypatch, model, name):
    listing = f"GPU 0: NVIDIA A100-PCIE-40GB (UUID: GPU-aa)\nGPU 1: {model} (UUID: GPU-bb)\n"
    monkeypatch.setattr(detect, "_output", lambda *command: listing * (command[0] == "nvidia-smi"))
    monkeypatch.setattr(detect.sys, "platform", "linux")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    found = configuration.from_values({}).chosen_platforms()
    assert [(platform.name, platform.launcher) for platform in found] == [
        (name, "native"),
        ("cpu", "native"),
    ]


def test_every_command_takes_several_settings_after_one_option(folder):
    settings = "--config", "scale=smoke", "suites=gemm", "precisions=fp32", "variants=stock"
    assert "cpu: 3 cases" in accelbench(folder, "doctor", *settings, "platforms=cpu")
    assert "3 cases for cpu" in accelbench(folder, "bundle", *settings, "cpu", "-o", "b.pyz")
