"""The tiny cases before a first sweep, and `doctor --try`."""

import json
import re

from helpers import DOUBLES, FIVE_SUITES, ONE_GEMM, accelbench, measure, records, write_config

from accelbench.plan.suites import SUITES


def tiny_products(fault):
    return {"PYTHONPATH": str(DOUBLES / "faults"), "FAULTS": json.dumps({"64": fault})}


def test_a_first_run_stops_if_nothing_works(folder):
    config = {**ONE_GEMM, "gemm": {"sizes": [30_000]}}
    said = measure(config, tiny_products("wrong"))
    assert "not even a tiny case works here: sampled outputs" in said and not records(folder)


def test_one_kind_that_dies_stops_no_other(folder):
    config = {**FIVE_SUITES, "suites": "gemm conv", "gemm": {"sizes": 32}}
    said = measure(config, tiny_products("SIGSEGV"))
    assert said.count("Matmul dense fp32 case ended as crashed: the worker died of SIGSEGV") == 1
    assert {record["status"] for record in records(folder)} == {"ok"}


def test_doctor_tries_every_kind_and_names_no_folder(folder):
    config = {**ONE_GEMM, "suites": list(SUITES.keys() - {"external"}), "scale": "paper"}
    config["variants"] = "stock tuned"
    config["devices"] = {"cpu": {"variables": {"MKL_THING": str(folder), "MY_TOKEN": "FAKE"}}}
    said = accelbench(folder, "doctor", "--try", *write_config(folder, config))
    worked = set(re.findall(r"(\w+) \w+ fp32 +ok", said))
    assert worked >= {"Matmul", "Conv", "Spmm", "Elementwise", "Copy", "Heat", "Solve", "Training"}
    assert "torch 2." in said and "Nothing to fix" in said and not records(folder)
    assert not re.search(rf"FAKE|{folder.name}|\s/\w", said)


def test_a_cpu_build_of_torch_is_named(folder):
    said = accelbench(folder, "doctor", "--try", "--config", "platforms=h100", check=False)
    assert said.count("ACCELBENCH_TORCH=cu126") == 1
