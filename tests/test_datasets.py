import csv
import functools
import gzip
import http.server
import io
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from by_hand import measurements_csv
from helpers import ONE_GEMM, make_plan, run, serving, sweep
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from accelbench.datasets.matrices import limits, mirror
from accelbench.datasets.matrices.construct import construct
from accelbench.datasets.matrices.files import read_matrix
from accelbench.datasets.matrices.selection import SELECTED, Selection
from accelbench.datasets.matrices.store import Store, pattern_hash
from accelbench.datasets.matrices.study import study_matrices
from accelbench.datasets.models.layers import traced
from accelbench.host.errors import Fatal
from accelbench.worker.backends.torch.cpu import Cpu

BANNER = "%%MatrixMarket matrix coordinate real general\n"
SMALL = BANNER + "% a comment\n2 3 3\n1 1 -.5\n1 3 0.25\n2 2 1e3\n"
DENSE = [[-0.5, 0, 0.25], [0, 1000, 0]]


def read(path):
    return read_matrix(path, path.name)


def read_text(folder, text):
    (folder / "m.mtx").write_bytes(text.encode())
    return read(folder / "m.mtx")


def archive(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(text)
            tar.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


def test_the_public_parser_cases(data):
    for case in csv.DictReader(io.StringIO((data / "mtx-cases/cases.csv").read_text())):
        path = data / "mtx-cases" / case["file"]
        if case["class"] == "valid":
            assert np.allclose(
                read(path).toarray(), sparse.csr_array(scipy.io.mmread(path)).toarray()
            )
        elif case["class"] == "invalid" or path.stem in ("vector_object", "skew_with_diagonal"):
            with pytest.raises(Fatal, match=rf"^{path.name}: \w+.* \w+"):
                read(path)
        else:
            expected = {"fortran_d_exponent": 8, "skew_with_inf": 20}.get(path.stem, 3)
            assert read(path).nnz == expected, path
    assert read(data / "mtx-cases/dialect/fortran_d_exponent.mtx").sum() == pytest.approx(33.335)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        SMALL.replace("\n", "\r"),
        "\n\n" + SMALL.replace(" ", "\t").rstrip(),
        SMALL.replace("1e3", "1.0D+03").replace("real", "integer") + "% the end\n\n",
        SMALL.replace("0.25", "+0.25"),
    ],
)
def test_a_matrix_as_people_save_it(tmp_path, text):
    assert read_text(tmp_path, text).toarray().tolist() == DENSE


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SMALL.replace("0.25", "0,25"), "line 5: '1 3 0,25'"),
        (BANNER + "3000000000 3 1\n1 1 1\n", "limits"),
        (BANNER + "9 9 900000000\n", "limits"),
        ("", "m.mtx"),
        (SMALL.replace("1 3 0.25", "1 2.0 5.0"), "line 5: '1 2.0 5.0' is not 'index index value'"),
        (SMALL.replace("1 3 0.25", "1 3"), "line 5"),
    ],
)
def test_a_bad_matrix_names_its_fault(tmp_path, text, message):
    with pytest.raises(Fatal, match=message):
        read_text(tmp_path, text)


def test_one_documented_count_of_entries(tmp_path):
    lower = "".join(f"{i} {j} 1\n" for i in range(1, 5) for j in range(1, i + 1))
    assert (
        read_text(tmp_path, BANNER.replace("general", "symmetric") + "4 4 10\n" + lower).nnz == 16
    )
    assert read_text(tmp_path, BANNER + "2 2 4\n1 1 1\n1 1 2\n1 2 0\n2 2 1\n").nnz == 2
    assert read_text(tmp_path, BANNER.replace("real", "complex") + "2 2 1\n1 2 0 3\n").nnz == 1


@given(st.integers(1, 30), st.integers(1, 30), st.floats(0, 1), st.integers(0, 99))
def test_every_format_gives_the_same_matrix(tmp_path_factory, rows, columns, density, seed):
    folder = tmp_path_factory.mktemp("formats")
    matrix = sparse.random_array((rows, columns), density=density, rng=seed, format="csr")
    scipy.io.mmwrite(folder / "x.mtx", matrix)
    text = (folder / "x.mtx").read_text()
    sparse.save_npz(folder / "x.npz", matrix.tocsc())
    (folder / "x.mtx.gz").write_bytes(gzip.compress(text.encode()))
    (folder / "x.tar.gz").write_bytes(
        archive({"x/x_b.mtx": SMALL, "../out.mtx": SMALL, "x/x.mtx": text})
    )
    for path in list(folder.iterdir()):
        assert np.array_equal(read(path).toarray(), matrix.toarray())
    assert not (folder.parent / "out.mtx").exists()


EDGES = "10 20\n20 700\n700 10\n10 700\n"


@pytest.mark.parametrize(
    "text",
    [
        EDGES,
        "# Nodes: 3\n# FromNodeId\tToNodeId\n" + EDGES.replace(" ", "\t") + "# the end\n",
        "\ufeffsource,target\r\n" + EDGES.replace(" ", ",").replace("\n", "\r\n"),
        "% weighted\n" + EDGES.replace("\n", " 0.5\n") + "10 20 3\n",
        "My graph\n;;\nweight;to;from\n1,5;20;10\n1;700;20\n1;10;700\n1;700.0;10\n;;\n",
        "1.0e+01 2.000000000000000000e+01\n2E+01 7.00E+02\n7e2 1e1\n10 700\n",
        "from,to\na,b\nb,c c\nc c,a\na,c c\n",
    ],
)
@pytest.mark.parametrize("name", ["g.txt", "g.csv.gz"])
def test_an_edge_list_as_people_save_it(tmp_path, text, name):
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if "gz" in name else text.encode())
    assert read(tmp_path / name).toarray().tolist() == [[0, 1, 1], [0, 0, 1], [1, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (EDGES + "5\n", "line 5: '5'"),
        ("#\n" + EDGES + "Total 4\n", "line 6: 'Total 4'"),
        ("source target\nNaN 2\n" + EDGES, "line 2: 'NaN 2'"),
        (EDGES + "1.23457E+11 10\n", "line 5"),
        (EDGES + "#REF! 10\n", "line 5"),
        ("# no\n", "no edges"),
    ],
)
def test_a_bad_edge_list_names_its_line(tmp_path, text, message):
    (tmp_path / "g.txt").write_text(text)
    with pytest.raises(Fatal, match=message):
        read(tmp_path / "g.txt")


def test_another_kind_of_npz_has_its_keys_named(tmp_path):
    np.savez(tmp_path / "g.npz", adj_data=[1], adj_indices=[0])
    with pytest.raises(Fatal, match="keys adj_data, adj_indices"):
        read(tmp_path / "g.npz")


def test_an_archive_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    (tmp_path / "x.tar.gz").write_bytes(archive({"x/x.mtx": " " * 10**7}))
    with pytest.raises(Fatal, match="unpacks to more"):
        read(tmp_path / "x.tar.gz")


def test_constructed_matrices_have_the_collections_hashes():
    built = {name: construct(name) for name in study_matrices()}
    built = {name: matrix.sorted_indices() for name, matrix in built.items() if matrix is not None}
    assert len(built) == 10
    for name, matrix in built.items():
        assert pattern_hash(matrix.indptr, matrix.indices) == study_matrices()[name]["pattern"]


def site(answers, log):
    """Redirects as the real site does, then gives each answer in turn."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = 301, b""
            if self.path.endswith("ssstats.csv"):
                status, body = (
                    200,
                    b"2\n1-Jan-2020\nG,tiny,2,3,3,1,0,0,0,0,0,toy,3\nG,gone,2,2,2,1,0,0,0,0,0,toy,2\n",
                )
            elif self.path.startswith("/files"):
                log.append(self.path)
                status, body = answers[min(len(log), len(answers)) - 1]
            self.send_response(status)
            self.send_header("Location", f"/files{self.path}")
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    return serving(Handler)


GOOD = archive({"tiny/tiny.mtx": SMALL})
OTHER = archive({"tiny/tiny.mtx": BANNER + "2 3 1\n1 1 1\n"})


@pytest.fixture
def store(folder, monkeypatch):
    monkeypatch.setattr(mirror, "BACKOFF_SECONDS", 0)
    return functools.partial(Store, Path("resources"))


def test_a_download_is_retried_verified_and_cached(store):
    log = []
    with site([(403, b""), (200, GOOD[:60]), (200, OTHER), (200, GOOD)], log) as address:
        first = store(address).collect(["G/tiny"], None)
    assert first["G/tiny"][0]["nnz"] == 3 and len(log) == 4
    assert store(address).collect(["G/tiny"], None) == first  # with the server gone
    assert len(list(Path("resources/matrices").iterdir())) == 1


@pytest.mark.parametrize(
    ("answer", "requests"), [((404, b""), 1), ((503, b""), 4), ((200, OTHER), 4)]
)
def test_a_failed_download_names_the_matrix_and_caches_nothing(store, answer, requests):
    log = []
    with site([answer], log) as address, pytest.raises(Fatal, match="G/tiny"):
        store(address).collect(["G/tiny"], None)
    assert len(log) == requests
    assert [path.name for path in Path("resources").rglob("*.*")] == ["ssstats.csv"]


def test_a_misspelt_matrix_gets_the_nearest_name(store):
    with site([], []) as address, pytest.raises(Fatal, match="Did you mean G/tiny"):
        store(address).collect(["G/tinny"], None)


def test_a_damaged_cache_is_made_again(store):
    store("nowhere").collect(["Mycielski/mycielskian5"], None)
    (file,) = Path("resources/matrices").iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[:100])
    store("nowhere").collect(["Mycielski/mycielskian5"], None)
    assert len(file.read_bytes()) == len(whole)


def test_selection_by_size_and_kind(store, data):
    selection = Selection(min_nnz=4000, max_nnz=4100, min_rows=1138, max_rows=1138, kind="Power")
    (matrix,) = store(str(data / "suitesparse")).collect([SELECTED], selection)[SELECTED]
    assert matrix["name"] == "HB/1138_bus"


def test_a_changed_file_is_a_new_case(folder):
    keys = []
    for text in (SMALL, SMALL.replace("\n", "\r\n"), SMALL.replace("2 2 1e3", "2 1 1e3")):
        (folder / "m.mtx").write_text(text)
        keys.append(
            make_plan({**ONE_GEMM, "suites": "spmm", "spmm": {"matrices": "m.mtx"}})["cases"][0][
                "key"
            ]
        )
    assert keys[0] == keys[1] != keys[2]


@pytest.fixture
def idle(monkeypatch):
    """No case waits for other programs."""
    monkeypatch.setattr(Cpu, "shares_cores", False)


def test_the_workflow_notices_a_changed_file(folder, idle):
    spmm = {"matrices": "R&D 50% #1_{x} $(x).mtx", "widths": 2, "implementations": "csr"}
    config = {**ONE_GEMM, "suites": "spmm", "spmm": spmm}
    for text in (SMALL, SMALL.replace("2 2 1e3", "2 1 1e3")):
        (folder / spmm["matrices"]).write_text(text)
        run(folder, config, "plan")
        sweep(None, plan=json.loads((folder / "results/state/cpu/plan.json").read_text()))
    assert measurements_csv()["case"].str.startswith(spmm["matrices"]).tolist() == [True, True]


def test_spmm_runs_on_all_hundred_matrices(folder, data, idle):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *args):
            pass

    with serving(functools.partial(Quiet, directory=data / "suitesparse")) as address:
        spmm = {"mirror": address, "widths": 8, "implementations": "csr"}
        sweep({**ONE_GEMM, "scale": "paper", "suites": "spmm", "spmm": spmm})
    found = measurements_csv()
    assert set(found["case"]) == {f"{name} width=8" for name in study_matrices()}
    assert set(found["status"]) == {"ok"}


MODEL = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Conv2d(4, 8, (1, 7), stride=(2, 1), dilation=(1, 2), groups=2)
        self.norm = nn.BatchNorm2d(8)
        self.up = nn.ConvTranspose2d(8, 8, 1)
        self.filters = torch.ones(6, 8, 3, 3)

    def forward(self, x):
        return nn.functional.conv2d(self.up(self.norm(self.first(x))), self.filters, padding="same")

def build():
    return Net(), (1, 4, 200_000, 300_000)  # far more than any memory

def plain():
    return Net()
"""


def test_a_model_is_traced_without_arithmetic(folder):
    (folder / "net.py").write_text(MODEL)
    (first, second), files = traced("net.py:build")
    assert (first["kernel"], first["stride"], first["dilation"], first["groups"]) == (
        [1, 7],
        [2, 1],
        [1, 2],
        2,
    )
    assert (second["size"], second["padding"], second["out"]) == ([100_000, 299_988], [1, 1], 6)
    assert traced("net:build")[0] == [first, second] and files == [Path("net.py")]
    for name, message in [
        ("net.py:biuld", "Did you mean build"),
        ("net.py:plain", "input shape"),
        ("no.py:f", "no file"),
    ]:
        with pytest.raises(Fatal, match=message):
            traced(name)
