"""Means and verdicts, from made-up journals."""

import pandas as pd
import pytest
from made_up import STUDY, analyse, as_published, evidence_of, write_journal

from accelbench.analysis import measurements
from accelbench.analysis.summary import summarize
from accelbench.host import paths
from accelbench.render.tables.means import Means
from accelbench.study.claims import STATEMENTS

GEMM = {"suites": "gemm"}


def claims(verdicts):
    return {name: verdicts[name].verdict for name in STATEMENTS}


def test_a_mean_is_over_shared_cases(folder):
    grid = {**GEMM, "precisions": "fp32", "gemm": {"sizes": [10, 20_992]}}
    write_journal(folder, "a100", lambda _, case: 1 if case["shape"]["n"] == 10 else 4, **grid)
    write_journal(folder, "v100", lambda _, case: 1 if case["shape"]["n"] == 10 else None, **grid)
    cases, _ = measurements.load(archived=False)
    row = summarize(cases, analyse()[0]).set_index("platform").loc["a100"]
    assert (row["relative"], row["shared_cases"], row["relative_own_grid"]) == (
        1,
        1,
        pytest.approx(2),
    )

    measurements.write_csv(cases, folder / "m.csv")
    largest = pd.read_csv(folder / "m.csv").query("platform == 'a100'").iloc[-1]
    assert largest["flops"] == 18_500_840_062_976
    assert largest["tflops"] == pytest.approx(
        largest["flops"] / largest["time_s"] / 1e12, rel=1e-12
    )


def test_series_are_never_pooled(folder):
    for version, sizes in (("1", [8]), ("2", [16, 32])):
        write_journal(
            folder,
            "cpu",
            software={"torch": version},
            precisions="fp32",
            gemm={"sizes": sizes},
            **GEMM,
        )
    results, _ = analyse()
    assert results.cases["series"].nunique() == 1 and "show=" in results.set_aside[0]
    assert sorted(summarize(measurements.load(False)[0], results)["cases"]) == [1, 2]


def test_journals_that_match_the_study(folder):
    for platform in STUDY:
        write_journal(folder, platform, suites="gemm conv spmm")
    _, verdicts = analyse()
    assert claims(verdicts) == dict.fromkeys(STATEMENTS, "reproduced")
    others = {name for name, verdict in verdicts.items() if verdict.verdict != "reproduced"}
    units = {"T3 v100 dense fp32", "T4 v100 dense fp32", "T5 v100 coo fp32"}
    assert others == {*units, "T4 a100 dense tf32"}
    assert "TensorFlow 1.15.5" in verdicts["C1"].software and "A100" not in verdicts["C1"].software


def test_journals_that_contradict_the_study(folder):
    def reversed_and_smooth(platform, case):
        rate = as_published(platform, {**case, "shape": {"n": 9000, "width": 1, "nnz": 1}})
        wobble = 3 ** (case["shape"]["nnz"] % 2) if case["implementation"] == "pyg" else 1
        return rate and (1.0 if platform == "sn10" else wobble / rate)

    for platform in STUDY:
        write_journal(folder, platform, reversed_and_smooth, suites="gemm conv spmm")
    _, verdicts = analyse()
    assert claims(verdicts) == dict.fromkeys(STATEMENTS, "not reproduced")
    assert verdicts["T3 a100 dense fp16"].verdict == "not reproduced"


def test_without_a_v100_the_published_table_is_rebased(folder):
    for platform in ("a100", "gc200"):
        write_journal(folder, platform, **GEMM)
    results, verdicts = analyse(baseline="a100")
    cell = verdicts["T3 gc200 dense fp32"]
    assert (cell.verdict, cell.published, cell.shared_cases) == (
        "reproduced",
        pytest.approx(2.55 / 1.30),
        81,
    )
    assert "not measured on V100, MI100" in verdicts["C1"].evidence
    assert (verdicts["C4"].verdict, verdicts["C4"].evidence) == (
        "not tested",
        "needs GEMM on MI100",
    )
    shown = Means(evidence_of(results), list(verdicts.values()), "gemm").table()
    assert "relative to FP32 on the A100" in shown.caption
    assert shown.full_header()[:3] == ["Type", "GC200: Study", "GC200: Measured"]
    assert shown.rows[1][:3] == ["FP32", "1.96", "1.96 (81) ✓*"]


def test_another_baseline_forms_no_ratio_with_the_published(folder):
    write_journal(folder, "cpu", **GEMM)
    results, verdicts = analyse()
    assert {verdict.verdict for verdict in verdicts.values()} == {"not tested"}
    assert (
        "cannot be compared"
        in Means(evidence_of(results), list(verdicts.values()), "gemm").table().caption
    )


@pytest.mark.parametrize("values", [{"thin": 2}, {"variants": "tuned"}])
def test_only_stock_results_that_cover_the_grid_count(folder, values):
    for platform in ("a100", "v100"):
        write_journal(folder, platform, **GEMM, **values)
    assert analyse()[1]["C2"].verdict == "inconclusive"


def test_the_tolerance_decides(folder):
    write_journal(folder, "v100", **GEMM)
    write_journal(folder, "a100", lambda *args: 1.2 * as_published(*args), **GEMM)
    found = [
        analyse(claims={"tolerance": tolerance})[1]["T3 a100 dense fp16"].verdict
        for tolerance in (0.1, 0.2, 0.3)
    ]
    assert found == ["not reproduced", "inconclusive", "reproduced"]


def test_a100_convolution_is_judged_both_ways(folder):
    write_journal(folder, "v100", suites="conv")
    rates = {"fp32": 1.25, "tf32": 1.86}
    write_journal(
        folder,
        "a100",
        lambda _, case: rates[case["precision"]],
        suites="conv",
        precisions=list(rates),
    )
    _, verdicts = analyse()
    assert [verdicts[f"T4 a100 dense {name}"].verdict for name in rates] == [
        "not reproduced",
        "reproduced",
    ]


def test_archived_runs_decide_nothing(folder, monkeypatch):
    for platform in ("a100", "v100"):
        write_journal(folder / "shipped", platform, **GEMM)
    monkeypatch.setitem(paths.ORIGINS, "archived", folder / "shipped" / "journal")
    results, verdicts = analyse(archived=True)
    assert list(map(str, results.sources)) == ["V100 (archived)", "A100 (archived)"]
    assert verdicts["C2"].verdict == "not tested"
