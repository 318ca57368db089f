"""No result is dropped, mixed up or leaked in silence."""

import contextlib
import json
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest
from helpers import (
    ACCELBENCH,
    ONE_GEMM,
    accelbench,
    headers,
    measure,
    needs_tex,
    pdf_text,
    records,
    redraw,
    run,
    script,
    squeezed,
    sweep,
    table,
    wait_for,
    write_config,
)
from hypothesis import given
from hypothesis import strategies as st
from made_up import analyse, write_journal

from accelbench.analysis import measurements
from accelbench.analysis.headlines import headlines
from accelbench.analysis.importing import import_file
from accelbench.analysis.summary import summarize
from accelbench.config import schema
from accelbench.host.errors import Fatal
from accelbench.launch import follow
from accelbench.render.prose import summary as prose
from accelbench.worker.records import journal
from accelbench.worker.records.privacy import part, public
from accelbench.worker.run.variables import steering

CONFIG = schema.from_values({})
FEW = {"suites": "gemm", "precisions": "fp32", "gemm": {"sizes": [8, 16]}}
MATRIX = "%%MatrixMarket matrix coordinate pattern general\n{0} {0} 1\n1 1\n"
PROGRAM = {"platform": "cpu", "pattern": r"score (\d+)", "unit": "u", "higher_is_better": True}


@pytest.fixture(autouse=True)
def no_extra_rounds(monkeypatch):
    monkeypatch.setattr("accelbench.worker.run.sweep.LAST_GROUP_SECONDS", 0)


def titles(**values):
    return list(map(str, analyse(**values)[0].sources))


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ({"device": "Zen"}, {"device": "Xeon"}, ["Xeon", "Zen"]),
        ({"machine": "aaaaaa"}, {"machine": "bbbbbb"}, ["machine aaaaaa", "machine bbbbbb"]),
        ({"format": 1, "os": "Linux 5"}, {"format": 1, "os": "Linux 6"}, ["machine", "machine"]),
    ],
)
def test_two_machines_are_two_sources(folder, first, second, names):
    for facts in (first, second):
        import_file(write_journal(folder / "there", "cpu", facts=facts, **FEW), CONFIG)
    found = titles()
    assert len(set(found)) == 2 and all(
        f"CPU, {name}" in title for name, title in zip(names, found)
    )


def test_another_machine_measures_anew_but_a_clusters_nodes_share(folder):
    assert [len(sweep(ONE_GEMM, node=node)) for node in "aab"] == [2, 0, 2]
    assert len(titles()) == 2 and platform.node() not in json.dumps(headers(folder))
    three = {**ONE_GEMM, "gemm": {"sizes": [8, 32, 48]}}
    assert len(sweep(ONE_GEMM, node="c", cluster="p")) == 2
    assert len(sweep(three, node="d", cluster="p")) == 1
    assert sorted(header["units"] for header in analyse()[0].headers.values()) == [1, 1, 2]


def test_variables_are_part_of_the_series_and_the_last_used_is_shown(folder, measured):
    slowed = {**ONE_GEMM, "devices": {"cpu": {"variables": {"DNNL_MAX_CPU_ISA": "SSE41"}}}}
    run(folder, slowed, "measure")
    output = run(folder, ONE_GEMM, "aggregate")
    assert len(records(folder)) == 4 and "reusing 2" in output
    assert "2 records of gemm set aside" in output and "DNNL_MAX_CPU_ISA SSE41, not unset" in output
    (other,) = re.findall(r"show=(\w+)", output)
    assert set(table(folder).dropna(subset="set_aside")["series"]) == {other}
    assert len(titles(show=other)) == 2 and not analyse(show=other)[0].set_aside


def test_which_variables_count(monkeypatch):
    before = steering()
    for name in (
        "MKL_DEBUG_CPU_TYPE",
        "HSA_OVERRIDE_GFX_VERSION",
        "CUDA_VERSION",
        "CUDA_HOME",
        "MINE",
        "CUDA_VISIBLE_DEVICES",
        "OMP_NUM_THREADS",
        "NCCL_API_KEY",
        "EDITOR",
    ):
        monkeypatch.setenv(name, "5")
    monkeypatch.setenv("LD_PRELOAD", "/home/alice/malloc.so")
    found = dict(steering(["MINE", "NCCL_API_KEY"]).items() - before.items())
    assert found.keys() == {"MKL_DEBUG_CPU_TYPE", "HSA_OVERRIDE_GFX_VERSION", "LD_PRELOAD", "MINE"}
    assert (found["MKL_DEBUG_CPU_TYPE"], found["LD_PRELOAD"][0], found["MINE"][0]) == (
        "5",
        "#",
        "#",
    )


def test_a_refusal_from_the_config_is_not_reused(folder):
    values = {**ONE_GEMM, "precisions": "fp64"}
    refusing = {**values, "devices": {"cpu": {"precisions": "fp32"}}}
    found = [{record["status"] for record in sweep(step)} for step in (refusing, refusing, values)]
    assert found == [{"unsupported"}, set(), {"ok"}]


def test_means_cover_the_current_matrix(folder):
    values = {
        **ONE_GEMM,
        "suites": "spmm",
        "spmm": {"matrices": "g.mtx", "widths": 8, "implementations": "csr"},
    }
    flops = {}
    for rows in (3, 4, 3):  # back again, which needs no new measurement
        Path("g.mtx").write_text(MATRIX.format(rows))
        flops.setdefault(rows, sweep(values))
        results = analyse()[0]
        assert list(results.cases["case"]) == [flops[rows][0]["case"]]
    assert len(records(folder)) == 2 and "an earlier version of g.mtx" in results.set_aside[0]
    assert list(summarize(measurements.load(False)[0], results)["cases"]) == [1]


def test_means_cover_the_current_model(folder):
    for channels in (2, 3):
        layers = f"nn.Conv2d(1, 1, 1), nn.Conv2d(1, {channels}, 1)"
        Path("net.py").write_text(
            f"from torch import nn\ndef f(): return nn.Sequential({layers}), (1, 1, 4, 4)"
        )
        sweep({**ONE_GEMM, "suites": "conv", "conv": {"models": "net.py:f", "batches": 1}})
    results = analyse()[0]
    assert sorted(case.split()[2] for case in results.cases["case"]) == ["1", "3"]
    assert "1 record of conv set aside: an earlier version of net.py:f" in results.set_aside[0]


def test_an_edited_program_is_run_again_and_a_mistyped_one_goes(folder):
    def config(command):
        return {**ONE_GEMM, "suites": "external", "external": [{**PROGRAM, "command": command}]}

    assert "no case succeeded" in measure(config("./rnig.sh"))
    assert list(analyse()[0].cases["value"].isna()) == [True]
    for score in (1, 2):
        Path("ring.sh").write_text(f"echo score {score}")
        output = run(folder, config("sh ring.sh"), "aggregate")
        assert list(analyse()[0].cases["value"]) == [score]
    assert "rnig.sh failed, and has left the config" in output
    assert "2 u, as the program printed it" in output and len(records(folder)) == 3


def test_out_of_memory_covers_only_what_could_not_fit(folder):
    write_journal(folder, "v100", suites="gemm")

    def verdict(gigabytes):
        rate = lambda _, case: 1.3 if case["shape"]["n"] == 256 else "out_of_memory"  # noqa: E731
        path = write_journal(
            folder, "a100", rate, suites="gemm", facts={"memory_bytes": int(gigabytes * 1e9)}
        )
        found = analyse()[1]["T3 a100 dense fp32"].verdict
        path.unlink()
        return found

    assert (verdict(40), verdict(0.001)) == ("inconclusive", "reproduced")


def test_platforms_that_share_no_case(folder):
    for name, rate in (("cpu", 1.0), ("other", 9.0)):
        write_journal(
            folder, name, lambda *_, rate=rate: rate, devices={"other": {"like": "cpu"}}, **FEW
        )
    Path("t.csv").write_text(
        "platform,suite,precision,m,n,k,time_ms\na100,gemm,fp32,9,9,9,1\nv100,gemm,fp32,9,9,9,2\n"
    )
    import_file(Path("t.csv"), CONFIG)
    results = analyse()[0]
    rows = summarize(measurements.load(False)[0], results).set_index("platform")
    assert rows["baseline"].to_dict() == {
        "a100": "v100",
        "v100": "v100",
        "cpu": "cpu",
        "other": "cpu",
    }
    assert list(rows["relative"][["a100", "other"]]) == pytest.approx([2, 9])
    leads = re.findall(r"The (.+?) beats the (.+?) by", prose.ranking(results, "gemm"))
    assert leads == [("other", "CPU"), ("imported A100", "imported V100")]


@needs_tex
def test_what_is_shared_holds_no_folder_argument_or_secret(folder, tmp_path_factory):
    secret = tmp_path_factory.mktemp("alice secret", numbered=False)
    (secret / "g.mtx").write_text(MATRIX.format(3))
    (secret / "p.sh").write_text('echo score 1 "$@" $MY_TOKEN; exit $2')
    commands = [["sh", str(secret / "p.sh"), "--token=FAKE", status] for status in "01"]
    config = {
        **ONE_GEMM,
        "suites": "spmm external",
        "spmm": {"matrices": [str(secret / "g.mtx")], "widths": 8, "implementations": "csr"},
        "external": [
            {**PROGRAM, "name": f"p{command[-1]}", "command": command} for command in commands
        ],
        "devices": {"cpu": {"variables": {"MY_TOKEN": "FAKE2", "MKL_THING": str(secret)}}},
    }
    measure({**config, "run": "earlier"})
    measure(config)
    redraw(config)
    inputs = {name: f"results/state/{name}" for name in ("shown", "tables")}
    verdicts = "results/state/verdicts.json"
    script("page", config, **inputs, verdicts=verdicts, output="results/report.html")
    said = accelbench(folder, "bundle", "cpu", "-o", "b.pyz", *write_config(folder, config))
    assert "set the variable MY_TOKEN" in said and "--external p0=COMMAND" in said
    shared = [
        *folder.glob("journal/*"),
        *folder.glob("results/*.csv"),
        *folder.glob("results/[tl]*/*.*"),
    ]
    texts = [path.read_text() for path in [*shared, folder / "results/report.html"]]
    with zipfile.ZipFile(folder / "b.pyz") as bundle:
        texts += [pdf_text(folder / "results/paper.pdf"), bundle.read("plan.json").decode()]
    assert not [text[:80] for text in texts if re.search(r"alice\b|FAKE", text)]
    assert "g.mtx" in texts[0] and squeezed("show=earlier") in texts[-2]
    assert "FAKE" in (folder / "logs/cpu/measure.0.log").read_text()

    command = [sys.executable, "b.pyz", "-o", "j.jsonl", "--external", "p0=echo score 7"]
    subprocess.run(command, cwd=folder, check=True)
    found = {r["case"]: r.get("value", r["status"]) for _, r in journal.read(folder / "j.jsonl")}
    assert (found["p0"], found["p1"]) == (7, "unsupported")


def test_a_librarys_message_loses_its_folders(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_abcd")
    text = "cannot open '/home/al ice/x/lib.so' or ~/a/b.txt with hf_abcd, at 3 GB/s and/or N/A"
    assert public(text) == "cannot open 'lib.so' or b.txt with $HF_TOKEN, at 3 GB/s and/or N/A"
    monkeypatch.setenv("HOME", "/home/alice")
    assert public("no room in /home/alice: 0 B") == "no room in ~: 0 B"


def test_journals_in_folders_are_read_and_other_files_named(folder):
    path = write_journal(folder, "cpu", **FEW)
    (path.parent / "from_cluster").mkdir()
    path.rename(path.parent / "from_cluster/a.jsonl")
    (path.parent / "times.csv").touch()
    results = analyse()[0]
    assert len(results.cases) == 2 and "times.csv" in headlines(results)


JOURNALS = st.tuples(
    st.sampled_from(["journal", "journal/imported"]),
    st.fixed_dictionaries(
        {
            "series": st.sampled_from("ab"),
            "run": st.sampled_from(["default", "other"]),
            "machine": st.sampled_from("mn"),
            "started_at": st.sampled_from("123"),
            "inputs": st.sampled_from(
                [
                    {},
                    *(
                        {"g": {"name": "g", "parts": [part({"m": n, "n": n, "k": n})]}}
                        for n in (8, 16)
                    ),
                ]
            ),
        }
    ),
    st.lists(
        st.tuples(
            st.integers(0, 1), st.sampled_from(["gemm", "gemm", "gone"]), st.sampled_from("123")
        ),
        max_size=4,
    ),
)


@given(st.lists(JOURNALS, min_size=1, max_size=6))
def test_every_line_is_used_or_named(tmp_path_factory, files):
    with contextlib.chdir(tmp_path_factory.mktemp("lines")):
        lines = [json.loads(line) for line in write_journal(Path("seed"), "cpu", **FEW).open()]
        for number, (place, facts, cases) in enumerate(files):
            chosen = [
                {**lines[1 + at], "suite": suite, "key": f"{suite}{at}", "measured_at": when}
                for at, suite, when in cases
            ]
            journal.Writer(Path(place, f"{number}.jsonl"), {**lines[0], **facts}).append(chosen)
        results = analyse()[0]
        named = re.findall(r": (\d+) records? of .* set aside: \w+", headlines(results))
        assert len(results.cases) + sum(map(int, named)) == sum(len(cases) for *_, cases in files)
        assert len(set(map(str, results.sources))) == len(results.sources)


def test_a_launchers_children_end_with_it(folder):
    script = "setsid sleep 987 & (env -i setsid sleep 987; :) & (setsid sleep 987 &); sleep 987"
    entry = {**PROGRAM, "command": ["sh", "-c", script], "timeout_seconds": 1}
    (record,) = sweep({**ONE_GEMM, "suites": "external", "external": [entry]})
    assert record["status"] == "too_slow"

    def alive():
        return ["sleep", "987"] in (
            found.info["cmdline"] for found in psutil.process_iter(["cmdline"])
        )

    wait_for(lambda: not alive(), 5)


def test_messages_name_the_cause(folder):
    with pytest.raises(Fatal, match="env NCCL_DEBUG="):
        schema.from_values({"external": [{**PROGRAM, "command": "NCCL_DEBUG=INFO ./ring.sh"}]})
    Path("pruned.smtx").touch()
    with pytest.raises(Fatal, match=r"pruned.smtx: this file's ending names no known format"):
        sweep({**ONE_GEMM, "suites": "spmm", "spmm": {"matrices": "pruned.smtx"}})


def test_a_waiting_run_names_the_holder(tmp_path, monkeypatch, first_run):
    monkeypatch.setenv("ACCELBENCH_LOCK", str(tmp_path / "lock"))
    second = shutil.copytree(first_run, tmp_path / "second")
    arguments = [*write_config(second, ONE_GEMM), "--forcerun", "sweep"]
    monkeypatch.chdir(tmp_path)
    with follow._machine_to_ourselves(CONFIG.catalogue["cpu"]):
        waiting = subprocess.Popen(
            [*ACCELBENCH, "run", "measure", *arguments],
            cwd="second",
            stderr=subprocess.PIPE,
            text=True,
        )
        line = next(line for line in waiting.stderr if "Waiting" in line)
    assert repr(str(tmp_path)) in line
    assert "reusing 2 measurements" in waiting.stderr.read() and waiting.wait() == 0
