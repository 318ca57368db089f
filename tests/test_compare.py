"""`compare`, and its gate."""

import math
from pathlib import Path

import pandas as pd
import pytest
from by_hand import measured
from made_up import write_journal
from typer.testing import CliRunner

from accelbench.analysis.importing import import_file
from accelbench.cli.app import app
from accelbench.config import schema
from accelbench.host.errors import Fatal
from accelbench.render.comparison import comparison

CONFIG = schema.from_values({"archived": False})


def two_runs(folder, after, sizes=10, **facts):
    grid = {
        "suites": "gemm elementwise",
        "precisions": "fp32",
        "gemm": {"sizes": list(range(1, sizes + 1))},
    }
    grid["elementwise"] = {"sizes": 99, "functions": "relu"}
    write_journal(folder, "cpu", lambda *_: 1.0, "before", facts={"threads": 32}, **grid)
    write_journal(
        folder,
        "cpu",
        lambda _, case: after(case["shape"]["n"]),
        "after",
        facts={"threads": 32, **facts},
        **grid,
    )


def test_two_runs_case_by_case(folder):
    two_runs(folder, {1: 2.0, 2: 0.5, 3: 1.005, 99: 1}.get, sizes=3)
    text, _ = comparison(CONFIG, "after", "cpu@before", folder / "all.csv")
    assert "1 faster, 1 slower, 2 within noise" in text and "Nothing known differs" in text
    assert list(pd.read_csv(folder / "all.csv")["verdict"][:3]) == [
        "faster",
        "slower",
        "within noise",
    ]
    with pytest.raises(Fatal, match="Did you mean before"):
        comparison(CONFIG, "after", "befor", None)


def test_it_leads_with_new_failures_and_with_what_differs(folder):
    two_runs(folder, lambda n: "wrong_result" if n <= 8 else 1.5, threads=1)
    done = CliRunner().invoke(app, "compare after before --fail-below 0.9", catch_exceptions=False)
    text = done.output
    assert done.exit_code == 1
    assert text.startswith("8 cases that before finished now FAIL in after")
    assert text.index("threads 1, not 32") < text.index("1.500 times as fast")
    assert "but 8 more fail" in text and text.endswith("FAILED: 8 cases newly failing.\n")


@pytest.mark.parametrize(
    ("after", "passes"),
    [
        (lambda n: 0.6 if n == 1 else 1, True),  # one case is noise to its suite
        (lambda n: 0.895, True),  # within the interval
        (lambda n: 0.85 if n == 99 else 2, False),  # no other suite makes up for one
        (lambda n: "postponed" if n == 1 else 1, True),
        (lambda n: "too_slow" if n == 1 else 1, False),
    ],
)
def test_the_gate_judges_suites_with_their_noise(folder, after, passes):
    two_runs(folder, after)
    assert comparison(CONFIG, "after", "before", None, 0.9)[1] == passes


def test_single_timings_claim_no_interval(folder):
    rows = "A,gemm,fp32,8,8,8,1.0000\nB,gemm,fp32,8,8,8,1.0001\n"
    (folder / "t.csv").write_text("platform,suite,precision,m,n,k,time_ms\n" + rows)
    import_file(folder / "t.csv", CONFIG)
    text, _ = comparison(CONFIG, "A", "B", None)
    assert "0 faster, 0 slower, 0 within noise, 1 with no interval" in text
    assert "1.00 (1 case)" in text


def test_one_name_for_two_cards_is_refused(folder):
    for machine, rate in (("aaaaaa", 1), ("bbbbbb", 2)):
        write_journal(
            folder, "h100", lambda *_, rate=rate: rate, suites="gemm", facts={"machine": machine}
        )
    with pytest.raises(Fatal, match="Name one: h100@aaaaaa"):
        comparison(CONFIG, "h100", "aaaaaa", None)
    assert not comparison(CONFIG, "h100@aaaaaa", "bbbbbb", None, 0.9)[1]


def compared(least=None, a="after", b="before"):
    """The text, whether the gate passes, and the file that -o writes."""
    text, passed = comparison(CONFIG, a, b, Path("all.csv"), least)
    return text, passed, pd.read_csv("all.csv")


@pytest.mark.parametrize(("least", "passes"), [(0.82, True), (0.83, False)])
def test_a_suites_interval_has_both_runs_noise(folder, least, passes):
    measured("cpu", "gemm", {"fp32": [1, 8]}, math.exp(0.3), run="before")
    measured("cpu", "gemm", {"fp32": [1, 2]}, math.exp(0.4), run="after")
    text, passed, cases = compared(least)
    assert "0.500 (0.303 to 0.824, 2 cases)" in text and passed == passes  # 0.5 × e to the 0.5
    assert cases[["time_a_s", "time_b_s", "speedup"]].to_numpy().tolist() == [
        [1, 1, 1],
        [0.5, 0.125, 0.25],
    ]


@pytest.mark.parametrize(("least", "passes"), [(0.49, True), (0.51, False)])
def test_without_an_interval_the_gate_goes_by_the_ratio(folder, least, passes):
    measured("cpu", "gemm", {"fp32": [2, 2]}, 1.5, run="before")
    measured("cpu", "gemm", {"fp32": {256: 1}}, run="after")
    measured("cpu", "gemm", {"fp32": {384: 1}}, None, run="after")
    assert compared(least)[1] == passes


def test_a_case_differs_only_if_the_intervals_are_apart(folder):
    measured("cpu", "gemm", {"fp32": [1] * 4}, 1.1, run="before")
    measured("cpu", "gemm", {"fp32": [1.33, 1.31, 1 / 1.31, 1 / 1.33]}, 1.2, run="after")
    assert list(compared()[2]["verdict"]) == ["faster", "within noise", "within noise", "slower"]


def test_every_case_that_is_not_compared_is_counted(folder):
    before = [1, 1 / 5.1, 1 / 4.9, 1, 1 / 9, "crashed", "crashed", "crashed", "crashed"]
    after = [1, "too_slow", "too_slow", "postponed", "crashed", 1, 1, "crashed", "postponed"]
    measured("cpu", "gemm", {"fp32": before, "fp16": [1]}, run="before")
    measured("cpu", "gemm", {"fp32": after, "fp64": [1, 1]}, more={"limits": [10.0]}, run="after")
    text, passed, cases = compared(0.5)
    assert [line for line in text.splitlines() if line.startswith("Not compared")] == [
        "Not compared: 2 cases that only A has.",
        "Not compared: 1 case that only B has.",
        "Not compared: 2 cases that A postponed, or stopped at a time limit that B came close to.",
        "Not compared: 4 cases that B did not finish.",
    ]
    assert not passed and list(cases["verdict"]) == ["within noise", "too_slow", "crashed"]


def test_runs_need_a_case_in_common_unless_one_newly_fails(folder):
    measured("cpu", "gemm", {"fp32": [1]}, run="before")
    measured("cpu", "gemm", {"fp16": [1]}, run="after")
    with pytest.raises(Fatal, match="no case in common"):
        compared()
    measured("cpu", "gemm", {"fp32": ["crashed"]}, run="after")
    assert not compared(0.9)[1]


def test_runs_are_judged_platform_by_platform_and_ones_own_come_first(folder):
    for platform, rate in (("v100", 0.5), ("a100", 8)):
        measured(platform, "gemm", {"fp32": [1]}, run="before")
        measured(platform, "gemm", {"fp32": [rate]}, run="after")
    measured("a100", "gemm", {"fp32": [99]}, run="after", origin="imported", label="me@home")
    assert compared(0.9)[0].endswith("FAILED: v100 gemm below 0.9 beyond noise.")
    assert list(compared(a="A100@After", b="v100@after")[2]["speedup"]) == [16]
    assert list(compared(a="me@home", b="a100@before")[2]["speedup"]) == [pytest.approx(99)]
    assert compared(a="a100@after")[2][["platform", "speedup"]].to_numpy().tolist() == [["a100", 8]]
    with pytest.raises(Fatal, match="nothing was measured as v100@imported"):
        compared(a="v100@imported")


def test_a_platform_stands_for_the_configured_run(folder):
    measured("cpu", "gemm", {"fp32": [2]})
    measured("cpu", "gemm", {"fp32": [1]}, run="before", started_at="2021")
    assert list(compared(a="cpu")[2]["speedup"]) == [2]
