"""The real workflow on tiny inputs."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile

import pytest
from helpers import (
    DOUBLES,
    FIVE_SUITES,
    ONE_GEMM,
    ROOT,
    accelbench,
    headers,
    needs_tex,
    pdf_text,
    records,
    run,
    squeezed,
    table,
    write_config,
)

from accelbench.worker import stack


def stamps(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "mine.yaml")
    return {path: path.stat().st_mtime_ns for path in files if ".snakemake" not in path.parts}


@pytest.fixture
def checkout(tmp_path):
    """A copy of the project that a test may edit, and the environment that uses it."""
    copy = tmp_path / "a copy"
    for name in ("src", "rules", "paper", "profiles", "envs"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, copy)
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return copy, {"PYTHONPATH": str(copy / "src"), "PATH": path}


@needs_tex
def test_from_nothing_to_the_paper_and_again(tmp_path, checkout):
    copy, env = checkout
    folder = tmp_path / "user's dir"
    config = {
        **FIVE_SUITES,
        "suites": None,
        "variants": None,
        "stencil": {"sizes": 16},
        "transfer": {"sizes": 4096},
        "apps": {"sizes": 32},
    }
    output = run(folder, config, env=env)
    assert "launcher native" in output and "paper.pdf" in output and "reusing" not in output
    cases, text = table(folder), pdf_text(folder / "results/paper.pdf")
    assert (
        cases["suite"].nunique() == 8 and set(cases["status"]) == {"ok"} and cases["checked"].all()
    )
    assert "allreduce" in set(cases["implementation"])
    for caption in (
        "Figure 2: GEMM",
        "Figure 5: SpMM",
        "Figure 6: Element-wise",
        "Table 5: SpMM",
        "heat stencil",
        "Applications: milliseconds",
    ):
        assert squeezed(caption) in text
    assert headers(folder)[0]["threads"] == stack.cores()

    before = stamps(folder)
    output = run(folder, config, env=env)
    assert stamps(folder) == before
    assert (
        f"reusing {len(cases)} measurements taken {cases['measured_at'][0][:10]}" in output
        and "run=NAME" in output
    )

    for edited in ("src/accelbench/render/style.py", "paper/method.tex"):
        (copy / edited).write_text((copy / edited).read_text() + "\n")
    assert "launcher" not in run(folder, config, env=env)
    changed = {path.name for path, stamp in stamps(folder).items() if stamp != before[path]}
    assert {"fig2_gemm.png", "paper.pdf"} <= changed and "measurements.csv" not in changed

    accelbench(folder, "run", "--report", "all.zip", *write_config(folder, config), env=env)
    with zipfile.ZipFile(folder / "all.zip") as report:
        assert any(name.endswith("fig2_gemm.png") for name in report.namelist())
        assert b"GEMM throughput by size" in report.read("all/report.html")


def test_only_what_is_missing_is_measured(folder):
    run(folder, ONE_GEMM, "aggregate")
    first = table(folder)
    shutil.rmtree(folder / "results")
    assert "reusing 2 measurements" in run(folder, ONE_GEMM, "aggregate")
    assert table(folder).equals(first)
    assert "reusing 2 measurements" in run(folder, ONE_GEMM, "measure", "--forceall")

    three = {**ONE_GEMM, "gemm": {"sizes": [32, 40, 48]}}
    run(folder, three, "measure")
    assert [record["shape"]["n"] for record in records(folder)] == [32, 48, 40]
    run(folder, three, "aggregate", "--config", "run=1.10")
    assert table(folder).groupby("run").size().to_dict() == {"1.10": 3, "default": 3}

    shutil.rmtree(folder / "journal")
    run(folder, three, "aggregate", "--config", "run=1.10")
    assert len(table(folder)) == 3


def test_a_changed_stack_or_thread_count_is_a_new_series(folder):
    run(folder, ONE_GEMM, "measure")
    (folder / "site" / "torch_geometric-99.dist-info").mkdir(parents=True)
    env = {"PYTHONPATH": str(folder / "site")}
    run(folder, ONE_GEMM, "measure", env=env)
    run(folder, {**ONE_GEMM, "threads": stack.cores() + 1}, "aggregate", env=env)
    assert table(folder).groupby("series").size().tolist() == [2, 2, 2]


def test_plain_snakemake_elsewhere_notices_a_new_journal_file(tmp_path, checkout):
    copy, env = checkout
    run(tmp_path / "first", ONE_GEMM, "measure")
    elsewhere = tmp_path / "second"
    command = [
        "snakemake",
        "aggregate",
        "--cores",
        "all",
        "-d",
        elsewhere,
        "--config",
        "platforms=[]",
        "archived=false",
    ]
    subprocess.run(command, cwd=copy, env={**os.environ, **env}, check=True)
    assert table(elsewhere).empty
    shutil.copytree(tmp_path / "first" / "journal", elsewhere / "journal")
    subprocess.run(command, cwd=copy, env={**os.environ, **env}, check=True)
    assert len(table(elsewhere)) == 2
    assert not (copy / "results").exists()


def test_a_failed_platform_costs_the_others_nothing(folder):
    config = {
        **ONE_GEMM,
        "platforms": ["mine", "cpu"],
        "devices": {"mine": {"like": "cpu", "match": "Z80"}},
    }
    output = run(folder, config, "aggregate", check=False)
    assert "error: mine: the platform mine was named, but the device here is" in output
    assert set(table(folder)["platform"]) == {"cpu"}
    assert "error: mine" in run(folder, config, "aggregate", check=False)


def test_a_platform_whose_every_case_fails_is_an_error(folder):
    assert "no case succeeded" in run(
        folder, {**ONE_GEMM, "precisions": "tf32"}, "measure", check=False
    )


def test_missing_data_is_named(folder):
    config = {
        **ONE_GEMM,
        "suites": "spmm",
        "spmm": {"matrices": ["HB/bcsstk08", "gone.mtx"], "mirror": "nowhere"},
    }
    output = run(folder, config, "datasets", check=False)
    assert "HB/bcsstk08" in output and "gone.mtx: No such file" in output


def test_a_failed_environment_is_an_error_and_is_tried_again(folder):
    config = {**ONE_GEMM, "devices": {"cpu": {"image": "absent.sif"}}}
    for target in ("environments", "environments", "aggregate"):
        assert run(folder, config, target, check=False).count("there is no image") == 1


def test_the_plan_follows_the_packages_own_files(checkout):
    copy, env = checkout
    config = {**ONE_GEMM, "gemm": {}}

    def plan_after(name, old, new):
        file = copy / "src/accelbench" / name
        file.write_text(file.read_text().replace(old, new))
        run(copy, config, "plan", env=env)
        return json.loads((copy / "results/state/cpu/plan.json").read_text())

    run(copy, config, "plan", env=env)
    assert (
        len(plan_after("plan/suites/gemm.py", "(128, 256, 384)", "(8, 128, 256, 384)")["cases"])
        == 4
    )
    peak = "title: CPU\n  peaks: {fp32: 1}\n"
    assert plan_after("config/devices.yaml", "title: CPU\n", peak)["peaks"] == {"fp32": 1}


def test_the_plan_follows_users_files_and_the_cache(folder):
    config = {**ONE_GEMM, "suites": "spmm", "spmm": {"matrices": "m.mtx"}}
    for rows in (3, 4):
        (folder / "m.mtx").write_text(
            f"%%MatrixMarket matrix coordinate pattern general\n{rows} 3 1\n1 1\n"
        )
        os.utime(folder / "m.mtx", (0, 0))
        run(folder, config, "plan")
        plan = json.loads((folder / "results/state/cpu/plan.json").read_text())
        assert plan["cases"][0]["shape"]["rows"] == rows
    shutil.rmtree(folder / "resources")
    run(folder, config, "datasets")
    assert len(list(folder.glob("resources/matrices/*"))) == 1
    assert "Nothing to be done" in run(folder, config, "datasets")


@needs_tex
def test_users_own_files_are_never_lost(folder):
    beside = ["results/figures/thesis.png", "results/tables/t1.tex", "results/latex/notes.tex"]
    in_the_way = ["results/summary.csv", "results/tables/claims.tex", "logs/aggregate.log"]
    for name in beside + in_the_way:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    output = run(folder, {**ONE_GEMM, "platforms": []})
    assert "copied to kept/" in output and all(name in output for name in in_the_way)

    (folder / "results/claims.csv").write_text("my edit")
    run(folder, ONE_GEMM)
    assert (folder / "results/figures/fig2_gemm.png").exists()
    shutil.rmtree(folder / "journal")
    run(folder, {**ONE_GEMM, "platforms": []})
    assert not (folder / "results/figures/fig2_gemm.png").exists()
    assert [(folder / name).read_text() for name in beside] == beside
    kept = [path.read_text() for path in folder.glob("kept/**/*.*")]
    assert sorted(kept) == sorted([*in_the_way, "my edit"])

    shutil.rmtree(folder / "results/figures")
    run(folder, {**ONE_GEMM, "platforms": []}, "figures")
    assert (folder / "results/figures/fig1_architectures.pdf").exists()


def test_results_follow_contents_whatever_the_dates(tmp_path, checkout):
    (copy, env), folder = checkout, tmp_path / "work"
    run(folder, ONE_GEMM, "claims", env=env)
    for path in [*folder.rglob("*"), *copy.rglob("*")]:
        os.utime(path, (time.time() + 6 * 3600,) * 2)
    (folder / "t.csv").write_text("platform,suite,precision,m,n,k,time_ms\nX,gemm,fp32,8,8,8,1\n")
    accelbench(folder, "import", "t.csv")
    run(folder, ONE_GEMM, "claims", env=env)
    assert set(table(folder)["platform"]) == {"cpu", "X"}
    assert "Nothing to be done" in run(folder, ONE_GEMM, "claims", env=env)


@needs_tex
def test_a_home_folder_that_cannot_be_written(folder):
    """Not even by root, whom no mode would stop."""
    output = run(folder, ONE_GEMM, env={"HOME": "/dev/null/home"})
    assert "paper.pdf" in output and "home" not in output.replace(str(folder), "").replace(
        sys.prefix, ""
    )


def test_a_file_system_without_locks(folder):
    env = {"PYTHONPATH": str(DOUBLES / "no_locks")}
    assert "has no locks" in run(folder, ONE_GEMM, "aggregate", env=env)
    assert len(table(folder)) == 2
    accelbench(folder, "bundle", "cpu", "-o", "b.pyz", *write_config(folder, ONE_GEMM))
    subprocess.run(
        [sys.executable, "b.pyz", "-o", "j.jsonl"], env={**os.environ, **env}, check=True
    )


def test_a_dry_run_changes_nothing_and_tells_the_truth(folder):
    def due():
        before = stamps(folder)
        output = run(folder, ONE_GEMM, "aggregate", "--dry-run")
        summary = run(folder, ONE_GEMM, "aggregate", "--summary")
        assert stamps(folder) == before
        rules = set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))
        assert ("update pending" in summary) == bool(rules)
        return rules

    assert {"matrices", "sweep", "aggregate"} <= due()
    run(folder, ONE_GEMM, "aggregate")
    assert due() == set()
    (journal,) = folder.glob("journal/*")
    shutil.copy(journal, folder / "journal/more.jsonl")
    assert due() == {"aggregate"}
    journal.unlink()
    assert due() == {"sweep", "aggregate"}
    assert "sweep" in run(folder, ONE_GEMM, "--dag")


def test_a_bundle_resumes_and_its_journal_is_imported(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    there.mkdir()
    accelbench(here, "bundle", "cpu", "-o", there / "b.pyz", *write_config(here, FIVE_SUITES))

    def measure(*args):
        command = [sys.executable, "b.pyz", "-o", "j.jsonl", *args]
        return subprocess.run(command, cwd=there, check=True, capture_output=True, text=True).stdout

    assert "time limit" in measure("--minutes", "0")
    assert "24 of 24 cases done: 24 ok" in measure()
    size = (there / "j.jsonl").stat().st_size
    measure()
    assert (there / "j.jsonl").stat().st_size == size
    accelbench(here, "import", there / "j.jsonl")
    run(here, {"platforms": [], "archived": False}, "aggregate")
    assert table(here)[["origin", "status"]].value_counts().to_dict() == {("imported", "ok"): 24}


def test_doctor(folder):
    assert "cpu: 2 cases, native launcher" in accelbench(
        folder, "doctor", *write_config(folder, ONE_GEMM)
    )
    assert "name another in devices.sn10.python" in accelbench(
        folder, "doctor", "--config", "platforms=sn10", check=False
    )


def test_the_guides_examples(tmp_path, checkout):
    """Each block of docs/extending.md that starts with a file's name is written to that file."""
    copy, env = checkout
    blocks = (ROOT / "docs/extending.md").read_text().split("```")[1::2]
    files = {
        lines[1][2:]: "\n".join(lines[1:])
        for lines in (block.split("\n") for block in blocks)
        if lines[1].startswith("# ")
    }
    assert len(files) == 4
    for name, text in files.items():
        (copy / name).write_text(text)
    accelbench(copy, "run", "figures", "--configfile", "mine.yaml", env=env)
    assert set(
        map(
            tuple,
            table(copy).query("origin == 'local'")[["platform", "suite", "status"]].to_numpy(),
        )
    ) == {("one-core", "softmax", "ok")}
    assert (copy / "results/figures/softmax.pdf").exists()
