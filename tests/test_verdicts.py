"""The rules of docs/evaluating.md, on both sides of each threshold."""

import math

import pandas as pd
import pytest
from by_hand import (
    FEW_CASES,
    claims_csv,
    evidence,
    grid,
    measured,
    memory,
    ship_as_published,
    verdicts,
)
from pytest import approx

from accelbench.analysis.ratios import Ratio
from accelbench.study import published
from accelbench.study.independent import Independent

pytestmark = pytest.mark.usefixtures("folder")
YES, NO, UNCLEAR, UNTESTED = "reproduced", "not reproduced", "inconclusive", "not tested"


def test_with_nothing_to_compare_each_claim_says_what_it_needs():
    measured("cpu", "gemm", {"fp32": [1]})
    measured("sn10", "conv", {"bf16": [1]})
    found = verdicts()
    assert {(v.verdict, v.software, v.unit) for v in found.values()} == {(UNTESTED, "", 1)}
    assert [(name, v.evidence) for name, v in found.items()][:9] == [
        ("C1", "needs GEMM on GC200 and one of A100, V100, MI100"),
        ("C2", "needs GEMM on A100 and one of V100, MI100, GC200, SN10"),
        ("C3", "needs GEMM on SN10"),
        ("C4", "needs GEMM on MI100"),
        ("C5", "needs Conv2D on GC200 and one of A100, V100, MI100, SN10"),
        ("C6", "needs SpMM on V100 or A100"),
        ("C7", "needs SpMM on V100 or A100"),
        ("C8", "needs SpMM on GC200 and one of MI100, V100, A100"),
        ("T3 a100 dense fp16", "needs GEMM on A100"),
    ]
    assert len(found) == 8 + 12 + 13 + 21  # the claims, and the cells of three tables
    assert [found[f"C{number}"].in_own_tables for number in (1, 2, 3, 5, 6, 7)] == [
        "holds; smallest lead 1.24",  # 2.55 / 2.06
        "holds; smallest lead 1.52",  # 10.64 / 7.00
        "not in its tables",
        "holds; smallest lead 2.47",  # 4.60 / 1.86
        "holds; smallest lead 2.11",  # 8.16 / 3.86
        "3 precisions against 2; steadiness is not tabled",
    ]


@pytest.mark.parametrize(
    ("claim", "suite", "leader", "curve", "factor"),
    [
        ("C1", "gemm", "gc200", "fp32", 1),
        ("C2", "gemm", "a100", "fp16", 1),
        ("C2", "gemm", "a100", "fp64", 1),
        ("C5", "conv", "gc200", "fp16", 2),
        ("C5", "conv", "gc200", "fp32", 2),
    ],
)
@pytest.mark.parametrize(
    ("lead", "verdict"), [(1.11, YES), (1.09, UNCLEAR), (0.92, UNCLEAR), (0.9, NO)]
)
def test_a_lead_needs_its_whole_interval(claim, suite, leader, curve, factor, lead, verdict):
    others = {precision: [99] for precision in ("fp16", "fp32", "fp64")}
    measured(leader, suite, others | {curve: [factor * lead]})
    measured("v100", suite, {precision: [1] for precision in others}, width=1.1)
    assert verdicts()[claim].verdict == verdict


@pytest.mark.parametrize(("rate", "verdict"), [(1.01, YES), (0.99, NO)])
def test_without_an_interval_the_ratio_decides(rate, verdict):
    measured("gc200", "gemm", {"fp32": [rate]}, width=None)
    measured("v100", "gemm", {"fp32": [1]})
    assert verdicts()["C1"].verdict == verdict


@pytest.mark.parametrize(
    ("rivals", "verdict", "holding", "closest"),
    [
        ((1, 2, 0.5), YES, 3, "A100 FP32: 2.00 (1.82 to 2.20, 1 case)"),
        ((1, 2, 4), UNCLEAR, 2, "MI100 FP32: 1.00 (0.909 to 1.10, 1 case)"),
        ((8, 2, 1), NO, 2, "V100 FP32: 0.500 (0.455 to 0.550, 1 case)"),
        ((4, 8, 16), NO, 0, "MI100 FP32: 0.250 (0.227 to 0.275, 1 case)"),
    ],
)
def test_the_worst_pair_decides(rivals, verdict, holding, closest):
    measured("gc200", "gemm", {"fp32": [4]}, width=1.1)
    for platform, rate in zip(("v100", "a100", "mi100"), rivals):
        measured(platform, "gemm", {"fp32": [rate]})
    found = verdicts()["C1"]
    assert found.verdict == verdict
    assert found.evidence == f"it holds in {holding} of 3 pairs compared; GC200 FP32 over {closest}"


def test_a_rival_that_cannot_be_compared_leaves_a_lead_open():
    measured("gc200", "gemm", {"fp32": [4]})
    measured("v100", "gemm", {"fp32": {384: 1}})
    assert verdicts()["C1"].evidence == (
        "no pair could be compared; they share no case; not measured on A100, MI100"
    )
    measured("a100", "gemm", {"fp32": [1]})
    found = verdicts()["C1"]
    assert (found.verdict, found.evidence) == (
        UNCLEAR,
        "it holds in 1 of 1 pair compared; they share no case; not measured on MI100",
    )


def test_the_sn10_competes_in_bf16_and_the_a100s_convolution_in_tf32_if_measured():
    measured("gc200", "conv", {"fp16": [6], "fp32": [6]})
    measured("sn10", "conv", {"bf16": [1]})
    measured("a100", "conv", {"fp16": [1], "fp32": [1]})
    found = verdicts()["C5"]
    assert found.verdict == YES and "3 of 3 pairs" in found.evidence
    measured("a100", "conv", {"tf32": [4]})
    found = verdicts()["C5"]
    assert found.verdict == NO and "over A100 TF32: 1.50" in found.evidence


SPARSE = [f"{path} fp{bits}" for path in ("csr", "pyg", "coo") for bits in (16, 32, 64)]


@pytest.mark.parametrize("platform", ["v100", "a100"])
@pytest.mark.parametrize("quick", ["coo fp16", "pyg fp16", "coo fp32", "pyg fp64"])
def test_csr_must_beat_the_other_paths_but_not_the_other_gpus_csr(platform, quick):
    rates = {name: [2 if "csr" in name else 1] for name in SPARSE}
    measured(platform, "spmm", rates | {quick: [2.1]})
    other = "a100" if platform == "v100" else "v100"
    measured(other, "spmm", {name: [9 if "csr" in name else 1] for name in SPARSE})
    assert verdicts()["C6"].verdict == (YES if quick == "coo fp16" else NO)  # that is in no table


def straying(*offs):
    """Rates at 256, 512, ... 16,384, where each inner one is so far off its neighbours' line."""
    logs = [0, 0]
    for off in offs:
        logs.append(2 * logs[-1] - logs[-2] + 2 * off)
    return {256 << place: math.exp(log) for place, log in enumerate(logs)}


@pytest.mark.parametrize(
    ("inside", "outside", "verdict"),
    [(0.105, 0, YES), (0.095, 0, NO), (0.3, 0.145, YES), (0.3, 0.155, NO)],
)
def test_erratic_is_over_a_tenth_and_twice_as_far_as_elsewhere(inside, outside, verdict):
    measured("sn10", "gemm", {"bf16": straying(outside, -outside, outside, -inside, inside)})
    measured("mi100", "gemm", {"fp32": straying(inside, -inside, inside, -inside, outside)})
    found = verdicts()
    assert (found["C3"].verdict, found["C4"].verdict) == (verdict, verdict)


def test_straying_is_a_root_mean_square_held_against_the_configs_limit():
    measured("sn10", "gemm", {"bf16": straying(0.01, 0.01, -0.05, 0.07, -0.17)})
    found = verdicts()["C3"]  # 1 + 1 + 25 is 3 × 3², and 49 + 289 is 2 × 13²
    assert (found.verdict, found.evidence) == (
        YES,
        "sizes stray 13% from their neighbours in that range and 3% outside it",
    )
    assert verdicts(claims=FEW_CASES | {"erratic": 0.14})["C3"].verdict == NO
    assert "covers 7% of the study's grid" in verdicts(claims={})["C3"].evidence


@pytest.mark.parametrize(
    ("claim", "inner", "verdict"),
    [
        ("C3", (2304, 2432), UNCLEAR),
        ("C3", (2432, 2560), NO),
        ("C3", (2560, 20480), UNCLEAR),
        ("C4", (384, 7936), UNCLEAR),
        ("C4", (7936, 8064), NO),
        ("C4", (384, 8064), NO),
        ("C4", (8064, 8192), UNCLEAR),
    ],
)
def test_erratic_needs_sizes_in_the_range_and_outside_it(claim, inner, verdict):
    platform, precision = ("sn10", "bf16") if claim == "C3" else ("mi100", "fp32")
    measured(platform, "gemm", {precision: dict.fromkeys([256, *inner, 20992], 1)})
    assert verdicts()[claim].verdict == verdict


# A geometric standard deviation of 2 for PyG and 3 for COO, on the three cases that they share.
PATHS = {"pyg fp32": [100, 200, 400, 1e6], "coo fp32": [1, 3, 9], "coo fp16": ["unsupported"]}
PATHS |= {"pyg fp16": [1], "pyg fp64": [1], "coo fp64": [1]}


def test_steadiness_is_the_geometric_deviation_over_shared_cases():
    measured("a100", "spmm", PATHS)
    measured("mi100", "spmm", {"coo fp32": [1]})
    found = verdicts()["C7"]
    assert (found.verdict, found.evidence) == (
        YES,
        "on the A100, throughput spreads by a factor of 2.00 with PyG and 3.00 with COO, "
        "in 3 and 2 precisions",
    )


@pytest.mark.parametrize(
    ("changes", "verdict", "words"),
    [
        ({"coo fp32": [1, 2.1, 4.41]}, YES, "2.10 with COO"),
        ({"coo fp32": [1, 1.9, 3.61]}, NO, "1.90 with COO"),
        ({"coo fp16": [1]}, NO, "in 3 and 3"),
        ({"pyg fp64": ["crashed"]}, NO, "in 2 and 2"),
        ({"coo fp16": []}, UNCLEAR, "V100 has not tried both paths"),
        ({"pyg fp64": []}, UNCLEAR, "V100 has not tried both paths"),
        ({"coo fp32": ["crashed"]}, UNCLEAR, "V100 COO FP32 covers 0%"),
        ({"pyg fp32": ["crashed"]}, UNCLEAR, "V100 PyG FP32 covers 0%"),
    ],
)
def test_pyg_must_be_steadier_and_take_more_precisions_on_each_gpu(changes, verdict, words):
    measured("a100", "spmm", PATHS)
    measured("v100", "spmm", PATHS | changes)
    found = verdicts()["C7"]
    assert found.verdict == verdict and words in found.evidence


@pytest.mark.parametrize(
    ("ninetieth", "best", "verdict", "first"),
    [
        (8, 16, YES, "its 90th percentile is 4.00 times its 10th"),
        (7.9, 16, NO, "its 90th percentile is 3.95 times its 10th"),
        (8, 16.2, NO, "its peak is 0.988 times that of COO on the A100"),
        (8, "crashed", UNCLEAR, "A100 COO FP32 covers 0%"),
    ],
)
def test_a_peak_as_high_as_each_gpus_and_a_spread_of_four(ninetieth, best, verdict, first):
    measured("gc200", "spmm", {"coo fp32": [0.1, 2, 3, 3, 3, 3, 3, 3, 3, ninetieth, 16]})
    assert verdicts()["C8"].verdict == UNTESTED
    measured("v100", "spmm", {"coo fp32": [1, 8]})
    measured("a100", "spmm", {"coo fp32": ["crashed", best], "csr fp32": [99]})
    measured("a100", "spmm", {"coo fp32": [best if best == "crashed" else 1]})
    found = verdicts()["C8"]
    assert found.verdict == verdict and found.evidence.startswith(first)


@pytest.mark.parametrize(
    ("off", "verdict"),
    [
        *[(1.18, YES), (1.19, UNCLEAR), (1.21, UNCLEAR), (1.22, NO)],
        *[(1 / 1.18, YES), (1 / 1.19, UNCLEAR), (1 / 1.21, UNCLEAR), (1 / 1.22, NO)],
    ],
)
def test_a_cell_is_reproduced_within_a_fifth_either_way(off, verdict):
    measured("v100", "gemm", {"fp32": [2]})
    measured("mi100", "gemm", {"fp16": [2 * 7 * off]}, width=1.01)
    found = verdicts()["T3 mi100 dense fp16"]
    assert (found.verdict, found.published, found.unit, found.table) == (verdict, 7, 1, 3)
    assert (found.measured, found.low, found.high, found.shared_cases) == approx(
        (7 * off, 7 * off / 1.01, 7 * off * 1.01, 1)
    )


def test_cells_that_cannot_be_judged_say_why():
    measured("sn10", "gemm", {"bf16": [2.96]})
    measured("a100", "spmm", {"csr fp32": [12.24], "csr fp64": ["crashed"]})
    measured("v100", "spmm", {"coo fp32": [1], "coo fp64": [0.81]})
    found = verdicts()
    for name, verdict, words in [
        ("T3 sn10 dense bf16", UNTESTED, "needs V100, or another"),
        ("T5 v100 coo fp32", UNTESTED, "it is the unit"),
        ("T5 a100 csr fp16", UNTESTED, "needs A100 CSR FP16 on the study's grid"),
        ("T5 a100 csr fp64", UNCLEAR, "A100 CSR FP64 covers 0%"),
        ("T5 v100 coo fp64", YES, "1 case) times V100 COO FP32; published 0.810"),
    ]:
        assert found[name].verdict == verdict and words in found[name].evidence
    assert found["T5 a100 csr fp32"].statement == "SpMM, A100 CSR FP32: 12.24 times V100 COO FP32"


@pytest.mark.parametrize(
    ("v100", "baseline", "unit"),
    [([1], "a100", 1), (["crashed"], "a100", 1.3), ([], "a100", 1.3), ([], None, 2.55)],
)
def test_the_unit_is_the_v100_else_the_baseline_else_any(v100, baseline, unit):
    measured("v100", "gemm", {"fp32": v100, "fp16": [4.81]})
    measured("a100", "gemm", {"fp32": [1.3], "fp16": [10.64]})
    measured("gc200", "gemm", {"fp32": [2.55]})
    found = verdicts(baseline=baseline)["T3 a100 dense fp16"]
    assert (found.verdict, found.unit) == (YES, unit)
    assert (found.published, found.measured) == approx((10.64 / unit, 10.64 / unit))


def test_a_unit_that_covers_too_little_leaves_cells_open():
    measured("v100", "gemm", {"fp32": ["crashed"], "fp16": [1]})
    measured("a100", "gemm", {"fp16": [1]})
    measured("gc200", "gemm", {"fp16": [1]})
    found = verdicts(baseline="a100")["T3 a100 dense fp16"]
    assert found.verdict == UNCLEAR and found.evidence.startswith("V100 FP32 covers 0%")


@pytest.mark.parametrize(("timed", "verdict"), [(65, YES), (64, UNCLEAR)])
def test_a_curve_must_cover_four_fifths_of_its_own_devices_grid(timed, verdict):
    beyond = dict.fromkeys(list(grid("gemm"))[81:], 2)  # the GC200's grid has 81 sizes
    measured("gc200", "gemm", {"fp32": [2] * timed + ["too_slow"] * 9})
    measured("gc200", "gemm", {"fp32": beyond, "fp32 tuned": [2] * 81})
    measured("v100", "gemm", {"fp32": [1] * 83})
    found = verdicts(claims={})["C1"]
    assert found.verdict == verdict
    assert ("covers 79% of the study's grid, and 80% is needed" in found.evidence) == (timed == 64)
    assert verdicts(claims={"coverage": timed / 81})["C1"].verdict == YES


@pytest.mark.parametrize(
    ("first", "share", "covered"), [(1, 0.76, True), (1, 0.74, False), ("crashed", 0.76, False)]
)
def test_a_case_too_big_for_the_device_counts_as_covered(first, share, covered):
    curves = {"fp32": {256: first, 20480: "out_of_memory"}, "fp16": [1]}
    measured("v100", "gemm", curves, memory_bytes=int(memory("gemm", 20480) / share))
    found = evidence(claims={"coverage": (2 if first == 1 else 1) / 103})
    assert (found.shortfall("v100", "gemm", "dense", "fp32") == "") == covered


@pytest.mark.parametrize(("imported", "verdict"), [([9], YES), ([9, 9], YES), ([9, 9, 9], NO)])
def test_an_import_decides_only_if_it_has_more_of_the_grid(imported, verdict):
    measured("gc200", "gemm", {"fp32": [2, 2, 2]})
    measured("v100", "gemm", {"fp32": [1, 1]})
    measured("v100", "gemm", {"fp32": imported}, origin="imported")
    assert verdicts()["C1"].verdict == verdict


def test_a_verdict_names_other_software_and_unchecked_timings():
    measured("v100", "gemm", {"fp32": [1]}, software={"torch": "1.12.1+cu116", "cuda": "11.6"})
    measured("a100", "gemm", {"fp32": [1]}, software={"torch": "1.12.1", "cuda": "12.6"})
    measured("gc200", "gemm", {"fp32": [2]}, software={}, origin="imported")
    found = verdicts()
    other = "A100: PyTorch 1.12.1, CUDA 12.6, where the study had PyTorch 1.12.1, CUDA 11.6"
    unchecked = "GC200 (imported): timings not checked, software unknown"
    assert found["C1"].software == f"{unchecked}; {other}"
    assert found["T3 a100 dense fp32"].software == other
    measured("v100", "gemm", {"fp32": ["crashed"]})
    assert verdicts()["T3 a100 dense fp32"].software == f"{other}; {unchecked}"


def test_a_sources_coverage_counts_stock_times_on_the_grid():
    measured("mine", "gemm", {"fp32": [1, 1, "crashed"], "fp16": [1], "fp32 tuned": [1] * 9})
    measured("sn10", "gemm", {"bf16": [1]})
    found = evidence()
    shares = {source.platform: found.coverage(source) for source in found.results.sources}
    sizes = {suite: len(found.grid("v100", suite)) for suite in ("bert", "elementwise")}
    dense = 103 + 649 + sum(sizes.values())
    assert shares == approx({"mine": 2 / (dense + 1100), "sn10": 1 / dense})


def test_the_questions_that_any_hardware_can_answer():
    # The IPU's grid ends after 81 sizes, so the whole grid's mean is 2²² times as high.
    measured("h100", "gemm", {"fp32": [1] * 81 + [2.0**103] * 22, "tf32": [7]}, width=1.1)
    measured("h100", "conv", {"fp32": [2], "tf32": [6]})
    measured("h100", "spmm", {"coo fp32": [2], "pyg fp32": [8], "csr fp32": [40]})
    table = claims_csv().query("verdict == 'evidence only'").set_index("claim")
    expected = {"tf32_conv": 3, "tf32_gemm": 7, "csr": 20, "pyg": 4, "csr_pyg": 5}
    assert table["measured"].to_dict() == approx(expected | {"grid_gemm": 2**-22}, abs=0, rel=1e-9)
    assert table["shared_cases"].to_dict() == dict.fromkeys(expected, 1) | {"grid_gemm": 103}
    row, spread = table.loc["tf32_gemm"], 1.1 ** math.sqrt(2)
    assert (row["low"], row["high"]) == approx((7 / spread, 7 * spread))
    assert (row["source"], row["evidence"]) == ("H100", "7.00 (6.12 to 8.01, 1 case) on the H100")
    assert pd.isna(table.loc["grid_gemm", "low"])


@pytest.mark.parametrize(("sizes", "answered"), [(82, False), (83, True)])
def test_the_effect_of_the_grid_needs_most_of_it(sizes, answered):
    measured("h100", "gemm", {"fp32": [1] * sizes})
    assert ("grid_gemm" in set(claims_csv(claims={})["claim"])) == answered
    assert "grid_gemm" in set(claims_csv(claims={"coverage": sizes / 103})["claim"])


@pytest.mark.parametrize(
    ("off", "agrees"), [(1.19, True), (1.21, False), (1 / 1.19, True), (1 / 1.21, False)]
)
def test_other_peoples_ratio_agrees_within_the_tolerance(off, agrees):
    ratio = Ratio(off * 10.64 / 1.3, math.nan, math.nan, 1)
    assert Independent("set", "gemm", "a100", "fp16", "a100", ratio).agrees(0.2) == agrees
    assert not Independent("set", "gemm", "t4", "fp16", "a100", ratio).agrees(0.2)


def test_other_peoples_timings_stand_beside_cells_and_decide_nothing(monkeypatch):
    for label, platform, curves in [
        ("NeuSight test", "a100", {"fp32": [6, 6]}),
        ("NeuSight test", "t4", {"fp32": [1]}),
        ("NeuSight test", "v100", {"fp32": [2, 2]}),
        ("DeepBench", "a100", {"fp32": [10], "fp16": [50]}),
    ]:
        measured(platform, "gemm", curves, label=label)
        measured(platform, "conv", {"fp32": [1]}, label=label)
    for label in ("NeuSight training", "MIOpen"):
        for suite in ("gemm", "conv"):
            measured("v100", suite, {"fp32": [1]}, label=label)
    ship_as_published(monkeypatch)
    measured("cpu", "gemm", {"fp32": [1]})
    table = claims_csv(archived=True).dropna(subset="independent").set_index("claim")
    columns = ["verdict", "independent", "independent_cases", "independent_source"]
    assert {name: tuple(row) for name, row in table[columns].iterrows()} == {
        "T3 a100 dense fp32": (UNTESTED, approx(3), 2, "NeuSight test"),
        "T3 a100 dense fp16": (UNTESTED, approx(5), 1, "DeepBench"),
        "gemm t4 fp32": ("evidence only", approx(0.5), 1, "NeuSight test"),
    }
    assert table["independent_study"].dropna().tolist() == approx([10.64 / 1.3, 1.3])
    assert table["independent_ratio"].tolist()[:2] == [
        "A100, FP16 over FP32",
        "A100 FP32 over V100",
    ]


def test_which_published_cell_a_precision_answers_to():
    assert published.find("gemm", "sn10", "dense", "bf16").value == 2.96
    assert published.find("conv", "a100", "dense", "tf32").value == 1.86
    assert published.find("spmm", "a100", "coo", "fp32").value == 0.95
    for suite, platform, precision in [
        ("gemm", "sn10", "fp16"),
        ("gemm", "a100", "tf32"),
        ("conv", "v100", "tf32"),
    ]:
        assert published.find(suite, platform, "dense", precision) is None
