"""The logic of the paper's sentences."""

from pathlib import Path

import pytest
from made_up import analyse, as_published, evidence_of, write_journal

from accelbench.analysis.importing import import_file
from accelbench.config import schema
from accelbench.render.prose import beyond, curves, study, summary
from accelbench.render.tables import study as tables
from accelbench.worker import ops

FEW = {"suites": "gemm", "precisions": "fp32", "gemm": {"sizes": [256, 512]}}
FP32 = {"precisions": "fp32", "spmm": {"widths": [8, 64]}}


def at(rate):
    return lambda *_: rate


def machine(floor=1e-6, tflops=10.0, gbs=1000.0, cache=0):
    """Times from a roofline with a fixed cost, and a cache that is four times as quick."""

    def rate(platform, case):
        op = ops.create(case)
        moving = op.bytes / gbs / 1e9 / (4 if op.bytes <= cache else 1)
        return op.work / (floor + max(op.flops / tflops / 1e12, moving)) / 1e12

    return rate


def timings(*rows):
    Path("t.csv").write_text("\n".join(["platform,suite,precision,m,n,k,time_ms", *rows]))
    import_file(Path("t.csv"), schema.from_values({}))


def test_a_lead_names_the_runner_up_and_the_shared_cases(folder):
    for platform, rate in (("t4", 1.0), ("a10", 2.0), ("l4", 6.0)):
        write_journal(folder, platform, at(rate), **FEW)
    results, _ = analyse()
    said = "The L4 beats the A10, the runner-up, by 3.00 times in FP32 (2 shared cases)."
    assert summary.ranking(results, "gemm") == said
    assert summary.fastest(results).startswith("In FP32, the L4 is the fastest at GEMM.")


@pytest.mark.parametrize("rate", [1.0, 1.005])
def test_a_tie_has_no_winner(folder, rate):
    write_journal(folder, "t4", at(1.0), **FEW)
    write_journal(folder, "l4", at(rate), **FEW)
    results, _ = analyse()
    assert "are level within the noise" in summary.ranking(results, "gemm")
    assert "no platform clearly leads at GEMM" in summary.fastest(results)


def test_leads_in_a_circle_have_no_winner(folder):
    wins = [("t4", "l4"), ("l4", "a10"), ("a10", "t4")]
    timings(
        *(
            f"{name},gemm,fp32,{n},8,8,{ms}"
            for n, pair in enumerate(wins, 1)
            for ms, name in enumerate(pair, 1)
        )
    )
    assert "beats all the others" in summary.ranking(analyse()[0], "gemm")


def test_no_shared_case_no_ranking(folder):
    write_journal(folder, "t4", at(1.0), **FEW)
    timings("l4,gemm,fp32,9,9,9,1")
    results, _ = analyse()
    assert "cannot be ranked" in summary.ranking(results, "gemm")
    assert "none can be ranked" in summary.fastest(results)
    scope = summary.scope(evidence_of(results))
    assert "We imported 1 timing of the L4, none of them checked. None of it lies on" in scope


def test_one_platform_is_not_ranked_and_missing_suites_take_a_line(folder):
    write_journal(folder, "t4", at(1.0), **FEW)
    results, _ = analyse()
    assert summary.ranking(results, "gemm") == beyond.tuning(results) == ""
    assert summary.fastest(results) == "At its best GEMM case, the T4 reaches 1.00 TFLOP/s (FP32)."
    assert "no timing of BERT, convolution, SpMM or element-wise" in summary.unmeasured(results)
    evidence = evidence_of(results)
    assert study.carried_over(evidence) == study.independent(evidence) == ""
    assert "No platform here" in study.shorter_grid(evidence)
    assert "No platform here" in study.tf32(evidence) + study.sparse_order(evidence)


def test_a_platform_without_a_time_is_not_called_measured(folder):
    write_journal(folder, "t4", at("crashed"), **FEW)
    assert summary.scope(evidence_of(analyse()[0])) == "No case gave a time on the T4."


def test_what_a_claim_lacks_is_named(folder):
    for platform in ("v100", "a100"):
        write_journal(folder, platform, **FEW)
    _, verdicts = analyse()
    assert verdicts["C6"].evidence == "needs SpMM on V100 or A100"
    assert verdicts["C2"].evidence.startswith("no pair could be compared; A100 FP16 covers 0%")


def test_unknown_software_is_not_called_different(folder):
    timings("a100,gemm,fp16,256,256,256,1", "v100,gemm,fp16,256,256,256,2")
    note = tables.claims(list(analyse()[1].values())).note
    assert "not known to be the study's" in note and "software unknown" in note
    assert "where the study had" not in note


def test_results_from_an_untried_back_end_are_singled_out(folder):
    write_journal(folder, "mi100", **FEW)
    write_journal(folder, "t4", **FEW)
    assert "The results for the MI100 come from those" in summary.untried(analyse()[0])


@pytest.mark.parametrize(
    ("settings", "suite", "said", "unsaid"),
    [
        ({"floor": 2e-5}, "gemm", "fixed cost of 20.0 µs is most", "is not the cause"),
        ({"floor": 1e-8, "gbs": 30}, "gemm", "so memory limits it", "does not limit"),
        ({"floor": 1e-8}, "gemm", "even the smallest product is near the best", "rises"),
        ({"cache": 2**23}, "elementwise", "as happens when arrays outgrow a cache", "levels off"),
        ({}, "elementwise", "Bandwidth levels off", "cache"),
        ({"floor": 1e-2}, "elementwise", "still rising", "levels off"),
        ({}, "conv", "Memory thus explains the gap", "does not explain"),
        ({"gbs": 1e5}, "conv", "keep up with the others", "explain"),
        ({}, "spmm", "Memory thus sets the roof", "Arithmetic"),
    ],
)
def test_a_cause_is_given_only_where_the_data_show_it(folder, settings, suite, said, unsaid):
    write_journal(folder, "t4", machine(**settings), suites=["gemm", "elementwise", suite], **FP32)
    (text,) = curves.explained(analyse()[0], suite)
    assert said in text.replace("\xa0", " ") and unsaid not in text


def test_no_cause_without_the_suites_that_show_it(folder):
    write_journal(folder, "t4", machine(floor=2e-5), suites="gemm conv", **FP32)
    text = " ".join(
        part for suite in ("gemm", "conv") for part in curves.explained(analyse()[0], suite)
    )
    assert "rises" in text and not any(word in text for word in ("fixed cost", "ridge", "nan"))


@pytest.mark.parametrize(
    ("rates", "said"),
    [
        ((4, 2), "CSR still leads (4.00 times COO), and PyG still beats COO"),
        ((4, 1), "but PyG is level with COO"),
        ((2, 3), "CSR no longer leads (2.00 times COO), but PyG still beats COO"),
    ],
)
def test_the_order_of_the_sparse_paths(folder, rates, said):
    by_path = {"csr": rates[0], "pyg": rates[1], "coo": 1}
    write_journal(
        folder, "t4", lambda _, case: by_path[case["implementation"]], suites="spmm", **FP32
    )
    assert said in study.carried_over(evidence_of(analyse()[0]))


def test_a_small_gain_from_tf32_supports_nothing(folder):
    rates = {"fp32": 1.0, "tf32": 1.1}
    write_journal(
        folder,
        "a10",
        lambda _, case: rates[case["precision"]],
        suites="conv",
        precisions=list(rates),
    )
    evidence = evidence_of(analyse()[0])
    assert "too little" in study.tf32(evidence) and "TF32" not in study.lessons(evidence)


def test_the_tally_counts_and_quotes(folder):
    write_journal(folder, "v100", suites="gemm")
    write_journal(folder, "a100", lambda *args: as_published(*args) / 4, suites="gemm")
    results, verdicts = analyse()
    assert summary.tally(evidence_of(results), list(verdicts.values())) == (
        "Of the study's eight claims, 1 is not reproduced and 7 could not be tested. Our data "
        "contradict “In FP16 and FP64 GEMM the A100 leads”. We could test 5 of its published "
        "ratios: 2 are reproduced and 3 are not reproduced."
    )
