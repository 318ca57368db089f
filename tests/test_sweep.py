"""Outcomes other than a time, and the journal."""

import errno
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import FIVE_SUITES, ONE_GEMM, measure, needs, records, sweep

from accelbench.plan.suites import transfer
from accelbench.plan.suites.external import FORMATS
from accelbench.worker.backends.torch.cpu import Cpu
from accelbench.worker.records import journal
from accelbench.worker.records.outcomes import Fatal
from accelbench.worker.run.external import figure
from accelbench.worker.run.variables import environment


def statuses(found):
    return {record["shape"]["n"]: record["status"] for record in found}


def failing_at(size, fault):
    class Faulty(Cpu):
        def routes(self, loaded, variant):
            if loaded.op.shape["n"] == size:
                fault()
            return super().routes(loaded, variant)

    return Faulty


def test_an_oversized_case_is_predicted_and_a_raised_limit_retries(folder):
    values = {**ONE_GEMM, "gemm": {"sizes": [64, 8_388_608, 512]}, "limits": {"memory_gb": 0.001}}
    found = sweep(values)
    assert statuses(found) == {64: "ok", 512: "out_of_memory", 8_388_608: "out_of_memory"}
    assert all(record["predicted"] for record in found if record["status"] != "ok")
    assert statuses(sweep({**values, "limits": {}})) == {512: "ok", 8_388_608: "out_of_memory"}


def test_a_failed_allocation_condemns_only_larger_cases(folder):
    values = {**ONE_GEMM, "gemm": {"sizes": [32, 48, 64, [8, 9, 8]]}}
    found = sweep(values, failing_at(48, lambda: torch.empty(2**60, dtype=torch.uint8)))
    assert statuses(found) == {9: "ok", 32: "ok", 48: "out_of_memory", 64: "out_of_memory"}


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("Expected canUse32BitIndexMath(input) to be true", "unsupported"),
        ("something new", "crashed"),
    ],
)
def test_other_errors_are_told_apart_and_can_be_retried(folder, message, status):
    def fault():
        raise RuntimeError(message)

    assert statuses(sweep(ONE_GEMM, failing_at(32, fault))) == {32: status, 48: "ok"}
    assert sweep(ONE_GEMM) == []
    assert statuses(sweep({**ONE_GEMM, "retry": status})) == {32: "ok"}


def test_sparse_paths_are_what_they_say(folder, monkeypatch):
    values = {
        **FIVE_SUITES,
        "suites": "spmm",
        "spmm": {"matrices": "JGD_BIBD/bibd_17_8", "widths": 2},
    }
    found = sweep({**values, "variants": "stock, tuned"})
    assert {record["implementation"]: record["status"] for record in found} == dict.fromkeys(
        ["csr", "coo", "pyg", "best"], "ok"
    )
    monkeypatch.delattr(torch, "sparse_csr_tensor")
    monkeypatch.delattr(torch, "sparse_coo_tensor")
    (pyg,) = sweep({**values, "run": "again", "spmm": {**values["spmm"], "implementations": "pyg"}})
    assert pyg["status"] == "ok"


def test_host_link_cases_with_the_cpu_as_the_device(folder, monkeypatch):
    monkeypatch.setattr(transfer, "OFFLOAD_SIZES", [16])
    kinds = ["h2d_pageable", "d2h_pageable", "offload", "push"]
    values = {
        "platforms": "nvidia",
        "suites": "transfer",
        "transfer": {"kinds": kinds, "sizes": 4000},
    }
    found = {
        record["implementation"]: (record["status"], record["bytes"])
        for record in sweep({**ONE_GEMM, **values})
    }
    assert found["h2d_pageable"] == found["d2h_pageable"] == ("ok", 4000)
    assert [found[kind][0] for kind in ("offload", "host", "push")] == ["ok", "ok", "unsupported"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the settings are glibc's")
def test_a_result_takes_the_place_of_the_one_before():
    """Else each call would pay for page faults."""
    code = "import torch; x = torch.ones(2**24); print(*(x.relu().data_ptr() for _ in range(12)))"
    places = subprocess.check_output([sys.executable, "-c", code], env=environment(2)).split()
    assert len(set(places[1:])) == 1


def test_a_precision_that_the_device_lacks(folder):
    assert {record["reason"] for record in sweep({**ONE_GEMM, "precisions": "tf32"})} == {
        "CPU has no tf32"
    }


def test_a_matrix_without_entries(folder):
    (folder / "e.mtx").write_text("%%MatrixMarket matrix coordinate real general\n3 4 0\n")
    found = sweep({**ONE_GEMM, "suites": "spmm", "spmm": {"matrices": "e.mtx"}})
    assert {(record["status"], record["flops"]) for record in found} == {("unsupported", 0)}


def test_a_torn_line_costs_only_its_case(folder):
    sweep(ONE_GEMM)
    (path,) = journal.files(folder / "journal")
    path.write_bytes(path.read_bytes()[:-20])
    assert statuses(sweep(ONE_GEMM)) == {48: "ok"}
    journal.Writer(path, json.loads(path.read_text().splitlines()[0])).append(
        [next(journal.read(path))[1]]
    )
    assert len(list(journal.read(path))) == 2


def test_a_full_disk_stops_the_sweep_and_marks_no_case(folder, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Fatal, match="No space left"):
        sweep(ONE_GEMM)
    assert {record["status"] for _, record in journal.read(Path("journal/000.jsonl"))} == {"ok"}


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 3}\n', "j.jsonl is in journal format 3"), ("oops\n", "j.jsonl, line 1")],
)
def test_an_unreadable_journal_is_refused_by_name(folder, text, message):
    (folder / "j.jsonl").write_text(text)
    with pytest.raises(Fatal, match=message):
        list(journal.read(Path("j.jsonl")))


def external(command, pattern=r"score (\S+)", **more):
    entry = {
        "command": command,
        "platform": "cpu",
        "pattern": pattern,
        "unit": "u",
        "higher_is_better": True,
    }
    (record,) = sweep({**ONE_GEMM, "suites": "external", "external": [{**entry, **more}]})
    return record


def test_external_programs_get_no_shell_and_must_succeed(folder):
    record = external("echo score 12.5 $(touch made) '; touch made'")
    assert (record["value"], record["checked"]) == (12.5, False)
    assert not (folder / "made").exists()
    assert "status 3" in external([sys.executable, "-c", "print('score 1'); exit(3)"])["reason"]
    assert "no line" in external("echo nothing")["reason"]
    assert "not a number" in external("echo score nan")["reason"]
    assert "cannot be run" in external("./absent")["reason"]
    assert external("sleep 5", timeout_seconds=0.1)["status"] == "too_slow"


def test_a_real_third_party_benchmark(folder):
    needs("mbw")
    record = external("mbw -q -n 2 -t0 16", r"^AVG.*Copy: ([\d.]+) MiB/s")
    assert record["status"] == "ok" and record["value"] > 10


TOTAL = "{} - total time for whole calculation: 1.25e+01 s"
VELOCITY = {
    **{
        name: TOTAL.format(name)
        for name in ("bitcracker", "dl-cifar", "dl-mnist", "hashtable", "tsne")
    },
    "seisacomod2d": TOTAL.format("sam"),
    "sobel_filter": TOTAL.format("sobelfilter"),
    "hashtable-rate": "12.500000 million keys/second",
    "svm": "Loading elapsed time : 0.0626 s\nTotal      elapsed time : 12.5000 s",
    "easywave": "MAIN: I/O Time            : 3 s\nMAIN: Compute Time        : 12.5 s",
    "quicksilver": "Figure Of Merit                  12.50 [Num Mega Segments / Cycle "
    "Tracking Time]",
    "cudasift": "Avg workload time = 12.5 ms",
    "voxelizer": "Avg workload time = 12.5 ms",
}


@pytest.mark.parametrize("name", FORMATS)
def test_velocity_bench_formats(name):
    assert figure(f"starting 3 runs\n{VELOCITY[name]}\ndone\n", FORMATS[name][0]) == 12.5


def test_onnx_runtime_is_raced_with_its_telemetry_off(folder):
    home = folder / "home"
    home.mkdir()
    config = {**ONE_GEMM, "variants": "tuned", "gemm": {"sizes": 128}}
    measure(config, {"HOME": str(home), "ORT_DISABLE_TELEMETRY": ""})
    (record,) = records(folder)
    assert isinstance(record["tried"]["ONNX Runtime's MatMul"], float)
    assert not list(home.rglob("*onnxruntime*"))  # where it would keep its id and its events


@pytest.mark.skipif(sys.platform != "linux", reason="the scheduling policies are Linux's")
def test_gloos_threads_give_way_and_ours_do_not(folder):
    values = {**ONE_GEMM, "suites": "transfer", "transfer": {"kinds": "allreduce", "sizes": 256}}
    assert [record["status"] for record in sweep(values)] == ["ok"]
    threads = map(int, os.listdir("/proc/self/task"))
    assert os.SCHED_BATCH in map(os.sched_getscheduler, threads)
    assert os.sched_getscheduler(0) == os.SCHED_OTHER
