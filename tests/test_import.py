import contextlib
import gzip
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_up import analyse, write_journal

from accelbench.analysis import measurements
from accelbench.analysis.columns import PUBLIC
from accelbench.analysis.importing import import_file
from accelbench.analysis.selection import select
from accelbench.analysis.summary import summarize
from accelbench.analysis.timings_csv import Timings
from accelbench.config import schema as configuration
from accelbench.host import paths
from accelbench.host.errors import Fatal
from accelbench.plan.suites import SUITES

CONFIG = configuration.from_values({"archived": False})
CLEAN = """platform,suite,precision,m,n,k,time_ms
a100,gemm,fp32,1024,8,16,0.5
a100,gemm,fp32,2,3,5,1250.25
"""


def read(folder, text):
    (folder / "t.csv").write_bytes(text.encode())
    return Timings(folder / "t.csv", CONFIG.catalogue, {}, {}).entries()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "Timings, March\n,,,\n" + CLEAN.replace("\n", ",,\n") + ",,,,\n\n",
        CLEAN.upper().replace("TIME_MS", "Time (ms)").replace(",", " , "),
        CLEAN.replace("1024", '"1,024"').replace("1250.25", '"1,250.25"').replace(",16,", ",16.0,"),
        CLEAN.replace("time_ms", "time_s").replace("0.5", "5E-4").replace("1250.25", "1.25025"),
    ],
)
def test_timings_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("time_ms", "latency"), "has no unit"),
        (CLEAN.replace("time_ms", "cost"), "time_s, time_ms"),
        (CLEAN.replace(",k,", ",depth,"), "line 2: no value in column 'k'"),
        (CLEAN.replace("0.5", "0"), "line 2: the time '0' is not a positive"),
        (CLEAN.replace("0.5", "0,5"), "line 2: more values"),
        (CLEAN.replace("fp32,2", "fp23,2"), "line 3: unknown precision"),
        ("platform;suite;precision;m;n;k;time_ms\na100;gemm;fp32;1;1;1;1,234\n", "ambiguous"),
        (
            CLEAN.replace("platform", "btach,platform").replace("a100", "2,a100"),
            "Did you mean batch",
        ),
        ("hello\n", "no header row"),
    ],
)
def test_bad_timings_name_their_fault(tmp_path, text, message):
    with pytest.raises(Fatal, match=message):
        read(tmp_path, text)


@given(st.lists(st.floats(1e-6, 1e3), min_size=1, max_size=7))
def test_repeats_give_their_median(tmp_path_factory, times):
    lines = [f"x,gemm,fp32,1,2,3,{time!r}" for time in times]
    ((_, record),) = read(
        tmp_path_factory.mktemp("t"), "\n".join(["platform,suite,precision,m,n,k,time_s", *lines])
    )
    assert record["time_s"] == pytest.approx(pd.Series(times).median())
    assert record["checked"] is False


def test_importing_twice_changes_nothing(folder):
    (folder / "t.csv").write_text(CLEAN)
    import_file(folder / "t.csv", CONFIG)
    before = {path: path.read_bytes() for path in folder.rglob("*.gz")}
    (folder / "t.csv").write_text(CLEAN.replace(",", ";"))
    assert "nothing changed" in import_file(folder / "t.csv", CONFIG)
    assert {path: path.read_bytes() for path in folder.rglob("*.gz")} == before


def imported(folder, text, name="t.csv", **options):
    (folder / name).write_text(text)
    return import_file(folder / name, CONFIG, **options)


HEAD = "platform,suite,precision,m,n,k,time_ms"


def test_one_devices_files_add_up(folder):
    imported(folder, f"{HEAD}\nX,gemm,fp32,64,64,64,1\n")
    imported(folder, f"{HEAD}\nx,gemm,fp32,128,128,128,2\n")
    results = analyse()[0]
    assert (len(results.sources), sorted(results.cases["time_s"])) == (1, [1e-3, 2e-3])
    assert "pooled as repeats" in imported(folder, f"{HEAD}\nX,gemm,fp32,64,64,64,3\n")
    assert sorted(analyse()[0].cases["time_s"]) == [2e-3, 2e-3]


ROWS = st.tuples(
    st.sampled_from(["v100", "Tesla V100-PCIE-32GB", "X"]),
    st.sampled_from(["fp16", "fp32"]),
    st.integers(1, 4),
    st.sampled_from([1, 8]),
    st.sampled_from(["ok"] * 4 + ["crashed"]),
)


@settings(max_examples=15)
@given(st.lists(ROWS, min_size=1, max_size=30), st.randoms(use_true_random=False))
def test_any_split_into_files_gives_the_same_tables(tmp_path_factory, rows, random):
    lines = [
        f"{device},gemm,{precision},{n},8,8,{1 + at / 7},{threads},{status},2020-01-{at + 1:02}"
        for at, (device, precision, n, threads, status) in enumerate(rows)
    ]

    def tables(files):
        with contextlib.chdir(tmp_path_factory.mktemp("split")):
            for part in filter(None, files):
                imported(Path(), "\n".join([f"{HEAD},threads,status,measured_at", *part]))
            cases, headers = measurements.load(archived=False)
            results = select(cases, headers, CONFIG)
            kept = cases[PUBLIC]
            return (
                kept.to_csv(),
                summarize(cases, results).to_csv(),
                list(map(str, results.sources)),
            )

    files = [[] for _ in range(random.randint(2, 5))]
    for line in random.sample(lines, len(lines)):
        random.choice(files).append(line)
    assert tables(files) == tables([lines])


@pytest.mark.parametrize(
    ("columns", "cells"),
    [
        ("in_channels,out_channels,in_h,in_w,kernel,padding", "512,512,7,7,3,1"),
        ("C,K,H,W,R,S,pad_h,pad_w,strides,group", "512,512,7,7,3,3,1,1,1,1"),
        ("Input Channels,filters,input_size,kernel_size,padding", '512,512,7x7,"(3, 3)","1,1"'),
    ],
)
def test_a_convolutions_usual_spellings(folder, columns, cells):
    text = f"platform,suite,precision,time_ms,Who,{columns}\nX,conv,f32,1,me,{cells}\n"
    assert "Ignored columns: Who." in imported(folder, text)
    assert round(analyse()[0].cases["tflops"].item(), 3) == 0.231


def test_rows_that_differ_are_kept_apart_or_named(folder):
    rows = ["1,1,N,ok,a", "2,8,N,ok,a", "3,1,T,ok,a", "5,1,N,ok,b"]
    text = f"{HEAD},threads,transA,status,library\n" + "".join(
        f"X,gemm,fp32,8,8,8,{row}\n" for row in rows
    )
    said = imported(folder, text + "X,gemm,fp32,9,9,9,0.001,1,N,wrong_result,a\n")
    assert "Merged rows differ in library" in said and "1 row with a status" in said
    results = analyse()[0]
    assert [source.title for source in results.sources] == ["X, 1 thread", "X, 8 threads"]
    assert results.of(results.sources[0]).set_index("case")["time_s"].dropna().to_dict() == {
        "m=8 n=8 k=8": 3e-3,
        "m=8 n=8 k=8 transposed=A": 3e-3,
    }
    assert sorted(results.cases["status"]) == ["ok", "ok", "ok", "wrong_result"]


def test_units_in_cells_and_headers_and_a_zipped_file(folder):
    plain = read(folder, CLEAN)
    assert (
        read(
            folder,
            CLEAN.replace("time_ms", "Latency").replace("0.5", "500 us").replace(".25", ".25ms"),
        )
        == plain
    )
    for mu in "µμ":
        assert (
            read(
                folder,
                CLEAN.replace("time_ms", f"Time ({mu}s)")
                .replace("0.5", "500")
                .replace("1250.25", "1250250"),
            )
            == plain
        )
    (folder / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert Timings(folder / "t.csv.gz", CONFIG.catalogue, {}, {}).entries() == plain


def test_a_row_that_starts_with_a_hash_is_read_or_named(folder):
    said = imported(
        folder, f"id,{HEAD}\n#2,X,gemm,fp32,8,8,8,1\n# 3,X,gemm,fp32,9,9,9,1\n# the end\n"
    )
    assert "Imported 1 case" in said and "as comments: line 3." in said


def test_our_own_measurements_come_back(folder, monkeypatch):
    for origin in paths.SHIPPED:
        file = write_journal(folder / origin, "v100", suites="gemm", thin=50)
        monkeypatch.setitem(paths.ORIGINS, origin, file.parent)
    for run_name in ("default", "again"):
        write_journal(folder, "h100", run=run_name, thin=97, suites=list(SUITES), noise=0.1)
    cases, headers = measurements.load()
    select(cases, headers, CONFIG)
    measurements.write_csv(cases[PUBLIC][::3], folder / "m.csv")
    shutil.rmtree(folder / "journal")
    assert "rows of runs that ship with accelbench" in import_file(folder / "m.csv", CONFIG)
    columns = ["run", "suite", "case", "implementation", "precision", "variant", "status", "flops"]
    before, after = (
        table.sort_values(columns[:6]).reset_index()[[*columns, "time_s", "time_low_s"]]
        for table in (cases[::3].query("origin == 'local'"), measurements.load(False)[0])
    )
    pd.testing.assert_frame_equal(before, after)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"samples":', '"samples":null,"x":', "line 2: samples"),
        ('"launcher"', '"other"', "line 1: the header lacks launcher"),
        ('"m":', '"q":', "line 2: its shape"),
        ('"time_low_s":', '"time_low_s":-', "line 2: a time"),
    ],
)
def test_a_damaged_journal_is_refused_by_line(folder, old, new, message):
    path = write_journal(folder / "there", "cpu", suites="gemm", thin=50)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(Fatal, match=message):
        import_file(path, CONFIG)
    assert not (folder / "journal").exists()
