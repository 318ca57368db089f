"""The real workflow on tiny inputs."""

import contextlib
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
    aggregate,
    environment,
    headers,
    measure,
    needs_tex,
    pdf_text,
    records,
    run,
    squeezed,
    table,
    typeset,
    write_config,
)
from made_up import write_journal
from pypdf import PdfReader

from accelbench.host import paths
from accelbench.worker import stack
from accelbench.workflow import fingerprints


def stamps(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != "mine.yaml")
    return {path: path.stat().st_mtime_ns for path in files if ".snakemake" not in path.parts}


def due(folder, config, *targets, **options):
    """The rules that a run would start."""
    output = run(folder, config, *targets, "--dry-run", **options)
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def checkout(tmp_path_factory):
    """A copy of the project that a test may edit, and the environment that uses it."""
    copy = tmp_path_factory.mktemp("checkout") / "a copy"
    for name in ("src", "rules", "scripts", "paper", "profiles", "envs", "containers"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, copy)
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return copy, {"PYTHONPATH": str(copy / "src"), "PATH": path}


@needs_tex
def test_from_nothing_to_the_paper_and_again(tmp_path, checkout):
    """With no locks, and a home folder that not even root can write to."""
    (copy, env), folder = checkout, tmp_path / "user's dir"
    env["HOME"] = "/dev/null/home"
    env["PYTHONPATH"] += os.pathsep + str(DOUBLES / "no_locks")
    config = {
        **FIVE_SUITES,
        "suites": None,
        "variants": None,
        "stencil": {"sizes": 16},
        "transfer": {"sizes": 4096},
        "apps": {"sizes": 32},
        "figures": {"fig2_gemm": {"width": 3.3}},
    }
    output = run(folder, config, env=env)
    assert "launcher native" in output and "paper.pdf" in output and "reusing" not in output
    assert "has no locks" in output
    assert "home" not in output.replace(str(folder), "").replace(sys.prefix, "")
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
    source = (folder / "results/latex/paper.tex").read_text()
    assert re.search(r"begin\{figure\}.*3\.3in.*fig2_gemm", source)

    before = stamps(folder)
    output = run(folder, config, env=env)
    assert stamps(folder) == before
    assert (
        f"reusing {len(cases)} measurements taken {cases['measured_at'][0][:10]}" in output
        and "run=NAME" in output
    )

    for edited in ("src/accelbench/render/style.py", "paper/method.tex"):
        (copy / edited).write_text((copy / edited).read_text() + "\n")
    assert due(folder, config, env=env) == {"figures", "tables", "paper", "page", "all"}

    accelbench(folder, "run", "--report", "all.zip", *write_config(folder, config), env=env)
    with zipfile.ZipFile(folder / "all.zip") as report:
        assert any(name.endswith("fig2_gemm.png") for name in report.namelist())
        assert b"GEMM throughput by size" in report.read("all/report.html")


def test_one_figure_is_drawn_alone_and_no_edit_to_it_measures(measured, checkout):
    (copy, env), target = checkout, "results/figures/fig2_gemm.pdf"
    run(measured, ONE_GEMM, "figures", "tables")
    drawn = (measured / target).read_bytes()

    narrow = {**ONE_GEMM, "figures": {"fig2_gemm": {"width": 3.3}}}
    edit(copy / "src/accelbench/render/figures.yaml", "Matrix size n", "Side")
    for name in ("parts.py", "figures/curves.py"):
        edit(copy / "src/accelbench/render" / name, "\nimport ", "\n\nimport ")
    assert due(measured, narrow, "figures", "tables", env=env) == {"figures"}
    before = stamps(measured)
    output = accelbench(measured, "run", *write_config(measured, narrow), target, env=env)
    assert "GEMM throughput by size" in output and str(measured / target) in output
    changed = {path.name for path, stamp in stamps(measured).items() if stamp != before.get(path)}
    assert changed == {"fig2_gemm.pdf", "fig2_gemm.png", "figure.fig2_gemm.log"}
    (page,) = PdfReader(measured / target).pages
    assert page.mediabox.width == pytest.approx(3.3 * 72) and "Side" in page.extract_text()

    before = (measured / target).read_bytes()
    typo = {**ONE_GEMM, "figures": {"fig2_gemm": {"platforms": "cpo"}}}
    assert "unknown platform 'cpo'" in run(measured, typo, target, check=False)
    assert (measured / target).read_bytes() == before

    # With the first code and options, plain Snakemake draws what the rule `figures` drew.
    command = [sys.executable, "-m", "snakemake", target, "-c1", "-s", ROOT / "Snakefile"]
    subprocess.run([*command, *write_config(measured, ONE_GEMM)], check=True)
    assert (measured / target).read_bytes() == drawn and not (measured / "kept").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["figurs"], "unknown target 'figurs'. Did you mean figures?"),
        (["fig2_gemm"], "as in results/figures/fig2_gemm.pdf"),
        (["results/figures/fig2_gem.pdf"], "unknown figure 'fig2_gem'. Did you mean fig2_gemm?"),
        (["--config", "figures.roofline.yscale=linear"], "roofline has no option yscale"),
    ],
)
def test_a_wrong_target_or_option_starts_nothing(folder, words, message):
    assert message in run(folder, ONE_GEMM, *words, check=False)
    assert not (folder / "results").exists()


def test_each_rule_runs_the_script_of_its_name_and_follows_its_code():
    rules = "".join(file.read_text() for file in ROOT.glob("rules/*.smk")).split("\nrule ")
    found = re.compile(r'(?:rule )?(\w+):.*project\.code\("\1"\).*/scripts/\1\.py', re.S)
    names = [found.search(rule)[1] for rule in rules if "shell:" in rule]
    assert sorted(names) == sorted(file.stem for file in paths.SCRIPTS.glob("*.py"))


def test_a_script_imports_none_of_the_code_that_its_fingerprint_leaves_out():
    alike = {}
    for file in paths.SCRIPTS.glob("*.py"):
        unused = fingerprints.UNUSED.get(file.stem, fingerprints.UNUSED_IN_MEASURING)
        alike.setdefault(unused, []).extend(re.findall(r"^from .*", file.read_text(), re.M))
    for unused, imports in alike.items():
        code = "\n".join(["import sys", *imports, "print(*sys.modules)"])
        modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
        names = {"accelbench." + name.removesuffix(".py").replace("/", ".") for name in unused}
        assert not {"torch", *names} & set(modules)


def test_only_what_is_missing_is_measured(folder, measured):
    first = table(folder)
    shutil.rmtree(folder / "results")
    assert "reusing 2 measurements" in run(folder, ONE_GEMM, "aggregate")
    assert table(folder).equals(first)

    three = {**ONE_GEMM, "gemm": {"sizes": [32, 40, 48]}}
    run(folder, three, "measure")
    assert [record["shape"]["n"] for record in records(folder)] == [32, 48, 40]
    run(folder, three, "aggregate", "--config", "run=1.10")
    assert table(folder).groupby("run").size().to_dict() == {"1.10": 3, "default": 3}

    shutil.rmtree(folder / "journal")
    run(folder, three, "aggregate", "--config", "run=1.10")
    assert len(table(folder)) == 3


def test_a_changed_stack_or_thread_count_is_a_new_series(folder, measured):
    (folder / "site" / "torch_geometric-99.dist-info").mkdir(parents=True)
    env = {"PYTHONPATH": str(folder / "site")}
    run(folder, ONE_GEMM, "measure", env=env)
    run(folder, {**ONE_GEMM, "threads": stack.cores() + 1}, "aggregate", env=env)
    assert table(folder).groupby("series").size().tolist() == [2, 2, 2]


def test_plain_snakemake_elsewhere_notices_a_new_journal_file(tmp_path, checkout, first_run):
    copy, env = checkout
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
    subprocess.run(command, cwd=copy, env=environment(env), check=True)
    assert table(elsewhere).empty
    shutil.copytree(first_run / "journal", elsewhere / "journal")
    subprocess.run(command, cwd=copy, env=environment(env), check=True)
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
    assert "error: mine" in run(folder, config, "measure", check=False)


def test_a_platform_whose_every_case_fails_is_an_error(folder):
    assert "no case succeeded" in measure({**ONE_GEMM, "precisions": "tf32"})


def test_missing_data_is_named(folder):
    config = {
        **ONE_GEMM,
        "suites": "spmm",
        "spmm": {"matrices": ["HB/bcsstk08", "gone.mtx"], "mirror": "nowhere"},
    }
    output = run(folder, config, "datasets", check=False)
    assert "HB/bcsstk08" in output and "gone.mtx: No such file" in output


def test_a_failed_environment_is_an_error_and_is_tried_again(folder, measured):
    config = {**ONE_GEMM, "devices": {"cpu": {"image": "absent.sif"}}}
    for target in ("environments", "environments", "aggregate"):
        assert run(folder, config, target, check=False).count("there is no image") == 1


def test_the_plan_follows_the_packages_own_files(checkout):
    copy, env = checkout
    config = {**ONE_GEMM, "gemm": {}}

    def plan_after(name, old, new):
        edit(copy / "src/accelbench" / name, old, new)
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
    write_journal(folder, "cpu", suites="gemm", scale="smoke")
    redraw = {**ONE_GEMM, "platforms": []}
    output = run(folder, redraw, "paper")
    assert "copied to kept/" in output and all(name in output for name in in_the_way)
    assert (folder / "results/figures/fig2_gemm.png").exists()

    (folder / "results/claims.csv").write_text("my edit")
    shutil.rmtree(folder / "journal")
    run(folder, redraw, "figures", "tables")
    typeset(redraw)
    assert not (folder / "results/figures/fig2_gemm.png").exists()
    assert [(folder / name).read_text() for name in beside] == beside
    kept = [path.read_text() for path in folder.glob("kept/**/*.*")]
    assert sorted(kept) == sorted([*in_the_way, "my edit"])

    shutil.rmtree(folder / "results/figures")
    run(folder, redraw, "figures")
    assert (folder / "results/figures/fig1_architectures.pdf").exists()


def test_results_follow_contents_whatever_the_dates(folder, measured, checkout):
    copy, env = checkout
    run(folder, ONE_GEMM, "claims", env=env)
    for path in [*folder.rglob("*"), *copy.rglob("*")]:
        os.utime(path, (time.time() + 6 * 3600,) * 2)
    (folder / "t.csv").write_text("platform,suite,precision,m,n,k,time_ms\nX,gemm,fp32,8,8,8,1\n")
    accelbench(folder, "import", "t.csv")
    run(folder, ONE_GEMM, "claims", env=env)
    assert set(table(folder)["platform"]) == {"cpu", "X"}
    assert "Nothing to be done" in run(folder, ONE_GEMM, "claims", env=env)


def test_a_bundle_on_a_file_system_without_locks(folder):
    env = {"PYTHONPATH": str(DOUBLES / "no_locks")}
    accelbench(folder, "bundle", "cpu", "-o", "b.pyz", *write_config(folder, ONE_GEMM))
    subprocess.run([sys.executable, "b.pyz", "-o", "j.jsonl"], env=environment(env), check=True)


def test_a_dry_run_changes_nothing_and_tells_the_truth(folder, first_run):
    def pending():
        before = stamps(folder)
        rules = due(folder, ONE_GEMM, "aggregate")
        summary = run(folder, ONE_GEMM, "aggregate", "--summary")
        assert stamps(folder) == before
        assert ("update pending" in summary) == bool(rules)
        return rules

    assert {"matrices", "sweep", "aggregate"} <= pending()
    shutil.copytree(first_run, folder, dirs_exist_ok=True)
    assert pending() == set()
    (journal,) = folder.glob("journal/*")
    shutil.copy(journal, folder / "journal/more.jsonl")
    assert pending() == {"aggregate"}
    journal.unlink()
    assert pending() == {"sweep", "aggregate"}
    assert "sweep" in run(folder, ONE_GEMM, "--dag")


def test_a_bundle_resumes_and_its_journal_is_imported(tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    there.mkdir()
    accelbench(here, "bundle", "cpu", "-o", there / "b.pyz", *write_config(here, FIVE_SUITES))

    def bundled(*args):
        command = [sys.executable, "b.pyz", "-o", "j.jsonl", *args]
        return subprocess.run(command, cwd=there, check=True, capture_output=True, text=True).stdout

    assert "time limit" in bundled("--minutes", "0")
    assert "24 of 24 cases done: 24 ok" in bundled()
    size = (there / "j.jsonl").stat().st_size
    bundled()
    assert (there / "j.jsonl").stat().st_size == size
    accelbench(here, "import", there / "j.jsonl")
    with contextlib.chdir(here):
        aggregate({"platforms": [], "archived": False})
    assert table(here)[["origin", "status"]].value_counts().to_dict() == {("imported", "ok"): 24}


def test_doctor(folder):
    assert "cpu: 2 cases, native launcher" in accelbench(
        folder, "doctor", *write_config(folder, ONE_GEMM)
    )
    assert "name another in devices.sn10.python" in accelbench(
        folder, "doctor", "--config", "platforms=sn10", check=False
    )


def test_the_guides_examples(checkout):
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
    (column,) = re.findall(r'`("\w+": Column.*?)`', (ROOT / "docs/extending.md").read_text())
    edit(copy / "src/accelbench/analysis/columns.py", "COLUMNS = {", "COLUMNS = {" + column)
    settings = "--configfile", "mine.yaml", "--config", "archived=false"
    accelbench(copy, "run", "figures", "claims", *settings, env=env)
    assert table(copy).columns[0] == "sensor"
    assert set(
        map(
            tuple,
            table(copy).query("origin == 'local'")[["platform", "suite", "status"]].to_numpy(),
        )
    ) == {("one-core", "softmax", "ok")}
    assert (copy / "results/figures/softmax.pdf").exists()
