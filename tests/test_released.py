"""Journals that released versions wrote: 0.2.0's has every suite, and an imported CSV file."""

import gzip
import json
import shutil

import pytest
import yaml
from helpers import ROOT, accelbench, records
from made_up import analyse

from accelbench.analysis import measurements
from accelbench.plan.suites import SUITES

RELEASED = ROOT / "tests" / "released"


def lines(path):
    with gzip.open(path) if path.suffix == ".gz" else path.open() as file:
        return list(map(json.loads, file))


@pytest.mark.parametrize("release", sorted(RELEASED.iterdir()), ids=lambda path: path.name)
def test_it_opens_whole(folder, release):
    shutil.copytree(release / "journal", folder / "journal")
    written = [
        entry for path in folder.rglob("*.jsonl*") for entry in lines(path) if "key" in entry
    ]
    cases, _ = measurements.load(archived=False)
    assert sorted(cases.status) == sorted(record["status"] for record in written)
    assert sorted(cases.time_s.dropna()) == sorted(r["time_s"] for r in written if "time_s" in r)


def test_format_1_is_read_as_format_2(folder):
    header, first, *_ = lines(next(RELEASED.glob("0.2.0/journal/*.jsonl")))
    failed = {**first, "status": "too_slow", "reason": "busy"}
    del failed["time_s"]
    matrix = {
        "name": "/home/alice/g.mtx",
        "local": True,
        "rows": 1,
        "cols": 1,
        "nnz": 1,
        "width": 8,
    }
    sparse = {**first, "suite": "spmm", "op": "spmm.Spmm", "implementation": "csr"}
    program = {"name": "p", "command": ["/home/alice/p", "--token=FAKE"]}
    old = [
        {**failed, "key": "a", "postponed": True},
        {**failed, "key": "b", "case": "b", "status": "unsupported", "reason": "CPU has no fp32"},
        {**first, "key": "c", "suite": "external", "shape": program, "route": "p --token=FAKE"},
        *(
            {**sparse, "key": pattern, "case": f"/home/alice/g.mtx {pattern}", "measured_at": when}
            | {"shape": {**matrix, "pattern": pattern}}
            for pattern, when in (("new", "2027-02"), ("old", "2027-01"))
        ),
    ]
    (folder / "journal").mkdir()
    (folder / "journal/old.jsonl").write_text("".join(json.dumps(x) + "\n" for x in [header, *old]))
    found = records(folder)
    assert (found[0]["status"], found[1]["refused"], found[2]["route"]) == ("postponed", True, "p")
    assert "alice" not in json.dumps(found) and "FAKE" not in json.dumps(found)
    assert list(analyse()[0].cases.query("suite == 'spmm'")["case"]) == ["g.mtx new"]


def test_a_released_folder_keeps_its_cases_and_its_import(folder):
    shutil.copytree(RELEASED / "0.2.0", folder, dirs_exist_ok=True)
    (path,) = folder.glob("journal/*.jsonl")
    _, *written = lines(path)
    accelbench(folder, "import", "t.csv")  # again
    cases, _ = measurements.load(archived=False)
    config = yaml.safe_load((folder / "mine.yaml").read_text())
    assert set(cases["suite"]) == set(config["suites"]) <= set(SUITES)
    assert (sum(cases["origin"] == "local"), len(cases)) == (len(written), len(written) + 2)
