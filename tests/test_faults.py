"""Workers that die, and runs that are killed."""

import contextlib
import json
import os
import random
import signal
import subprocess
import time

import psutil
import pytest
from helpers import ACCELBENCH, DOUBLES, ONE_GEMM, measure, records, run, wait_for, write_config

KILLS = int(os.environ.get("ACCELBENCH_KILLS", "3"))
SIZES = list(range(300, 600, 5))
LONGER = {**ONE_GEMM, "gemm": {"sizes": SIZES}}


def test_each_fault_is_recorded_and_the_rest_run(folder):
    faults = {"20": "SIGSEGV", "30": "hang", "40": "SIGKILL", "50": "lose the device"}
    variables = {"PYTHONPATH": str(DOUBLES / "faults"), "FAULTS": json.dumps(faults)}
    config = {
        **ONE_GEMM,
        "gemm": {"sizes": [10, 20, 30, 40, 50, 60]},
        "limits": {"call_seconds": 1, "hang_seconds": 3},
    }
    measure(config, variables)
    found = {
        record["shape"]["n"]: (record["status"], record.get("reason", ""))
        for record in records(folder)
    }
    assert len(records(folder)) == 6 and found[10] == found[60] == ("ok", "")
    assert found[20] == ("crashed", "the worker died of SIGSEGV")
    assert found[30][0] == "too_slow" and "hang_seconds" in found[30][1]
    assert found[40][0] == found[50][0] == "crashed"

    measure({**config, "retry": "crashed"})
    assert [(record["shape"]["n"], record["status"]) for record in records(folder)[6:]] == [
        (20, "ok"),
        (40, "ok"),
        (50, "ok"),
    ]


def start(folder):
    command = [*ACCELBENCH, "run", "aggregate", *write_config(folder, LONGER)]
    return subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def working_in(folder):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.cwd() == str(folder):
                found.append(process)
    return found


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_killed_run_resumes(tmp_path, seed):
    process = start(tmp_path)
    if seed % 2 == 0:  # in the sweep, else before it
        wait_for(lambda: list(tmp_path.glob("journal/*")))
    time.sleep(random.Random(seed).uniform(0, 3 if seed % 2 else 1))
    with contextlib.suppress(ProcessLookupError):
        kill, number = [
            (os.killpg, signal.SIGKILL),
            (os.kill, signal.SIGKILL),
            (os.killpg, signal.SIGINT),
        ][seed % 3]
        kill(process.pid, number)
    process.wait(60)
    wait_for(lambda: not working_in(tmp_path), 15)
    kept = records(tmp_path)

    run(tmp_path, LONGER, "aggregate")
    found = records(tmp_path)
    assert sorted(record["shape"]["n"] for record in found) == SIZES
    assert {record["status"] for record in found} == {"ok"}
    assert all(record in found for record in kept)


def test_two_runs_do_not_meet(tmp_path):
    first = start(tmp_path / "a")
    wait_for(lambda: list(tmp_path.glob("a/journal/*")))
    first.send_signal(signal.SIGSTOP)  # so that it is still there, however quick the machine
    assert "another run is at work" in run(tmp_path / "a", LONGER, "aggregate", check=False)
    first.send_signal(signal.SIGCONT)
    with contextlib.chdir(tmp_path):
        measure(ONE_GEMM)
    assert first.wait(120) == 0
    assert len(records(tmp_path / "a")) == len(SIZES)
    last = max(record["measured_at"] for record in records(tmp_path / "a"))
    assert min(record["measured_at"] for record in records(tmp_path)) >= last
