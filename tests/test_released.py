"""Journals that released versions wrote: 0.2.0's has every suite, and an imported CSV file."""

import gzip
import hashlib
import json
import shutil

import pytest
import yaml
from helpers import ONE_GEMM, ROOT, accelbench, headers, records, run, table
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


def test_it_resumes_without_measuring_again(tmp_path):
    folder = tmp_path / "old"
    shutil.copytree(RELEASED / "0.2.0", folder)
    (path,) = folder.glob("journal/*.jsonl")
    header, *written = lines(path)
    # Its header becomes the one that 0.2.0 would have written here, with today's timing method.
    run(tmp_path / "new", {**ONE_GEMM, "threads": 1}, "measure")
    (here,) = headers(tmp_path / "new")
    header.update(device=here["device"], software=here["software"], timing=here["timing"])
    for record in written:  # or the program would look newer than its figure
        record["measured_at"] = here["started_at"][:19] + "Z"
    identity = {name: header[name] for name in ("device", "threads", "software", "timing")}
    header["series"] = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[
        :12
    ]
    path.write_text("".join(json.dumps(entry) + "\n" for entry in [header, *written]))

    config = yaml.safe_load((folder / "mine.yaml").read_text())
    assert f"reusing {len(written)} measurements" in run(folder, config, "tables")
    assert len(records(folder)) == len(written)
    assert set(table(folder)["suite"]) == set(config["suites"]) <= set(SUITES)
    assert table(folder)["origin"].value_counts().to_dict() == {
        "local": len(written),
        "imported": 2,
    }
    accelbench(folder, "import", "t.csv")
    run(folder, config, "aggregate")
    assert len(table(folder)) == len(written) + 2
