"""A case's median and interval, and the means and ratios over cases, worked out on paper."""

import math
import statistics

import pandas as pd
import pytest
from by_hand import measured, results, ship_as_published, summary_csv
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from accelbench.analysis import ratios
from accelbench.analysis.ratios import Ratio
from accelbench.analysis.repeats import pooled
from accelbench.analysis.summary import framework_pairs, shared_curves, tuning_pairs
from accelbench.worker.timing.trial import Stopwatch, Trial

NAN = math.nan
TIMES = st.floats(1e-6, 1e3)


def visited(*visits, **state):
    trial = Trial(Stopwatch(lambda repeats: 1.0, 0.0), 1.0)
    vars(trial).update(state, visits=list(visits))
    return trial


def with_logs(*logs, scale=1.0, **state):
    return visited(*([scale * math.exp(log)] for log in logs), **state)


def test_the_time_is_the_median_of_the_visits_medians():
    trial = visited([9, 1, 2], [3, 4, 5, 100], [7], [20, 8, 8], [6])
    assert trial.medians() == [2, 4.5, 7, 8, 6]
    assert trial.median() == trial.summary(0.1).median == 6
    assert visited([1], [2], [4], [40]).median() == 3


@pytest.mark.parametrize(
    ("logs", "deviation"),
    [
        ((-0.1, 0, 0.1), 0.1),
        ((0, 0.01, 1), 0.57448),  # three are too few to call one an outlier
        # Here the MAD is 0.1, so the outlier counts as 3 × 1.4826 × 0.1 from the median.
        ((-0.1, 0, 0.1, 5), 0.26052),
        ((-0.1, 0, 0, 0.1, 5), 0.21111),
        ((-5, -0.1, 0, 0, 0.1), 0.21111),
    ],
)
def test_the_deviation_is_of_logarithms_with_outliers_held_in(logs, deviation):
    assert with_logs(*logs, scale=0.003).deviation() == approx(deviation, rel=1e-4)


@pytest.mark.parametrize("count", [*range(2, 18), 30])
def test_a_cases_own_noise_is_students_interval(count):
    logs = [0.01 * visit for visit in range(count)]
    t = round(stats.t.ppf(0.975, min(count - 1, 15)), 2)
    expected = t * statistics.stdev(logs) / math.sqrt(count)
    assert with_logs(*logs).half_width() == approx(expected)


@pytest.mark.parametrize(
    ("logs", "drift", "stayed", "half"),
    [
        ((-0.1, 0, 0.1), 0, False, 0.248261),  # 4.30 × 0.1 / √3
        ((-0.1, 0, 0.1), 0, True, 0.248261),
        ((0, 0, 0), 0.1, False, 0.196),
        ((0, 0, 0, 0, 0, 0), 0.1, False, 0.196),  # more visits do not shrink the drift
        ((0, 0, 0), 0.1, True, 0.245),  # a quarter more
        ((-0.1, 0, 0.1), 0.1, False, 0.316306),  # √(0.248261² + 0.196²)
    ],
)
def test_the_interval_adds_own_noise_and_drift_in_quadrature(logs, drift, stayed, half):
    found = with_logs(*logs, scale=2, stayed=stayed).summary(drift)
    assert tuple(found) == approx((2, 2 * math.exp(-half), 2 * math.exp(half)), rel=1e-5)


@given(st.lists(st.lists(TIMES, min_size=1, max_size=5), min_size=3, max_size=9), TIMES)
def test_the_interval_ignores_the_unit_and_the_order(visits, unit):
    plain = visited(*visits).summary(0.02)
    scaled = visited(*([unit * time for time in visit[::-1]] for visit in visits[::-1]))
    assert tuple(scaled.summary(0.02)) == approx([unit * end for end in plain], rel=1e-6, abs=0)
    assert plain.low < plain.median < plain.high


WIDE = (-0.1, 0, 0.1)  # its half-width is 0.248


@pytest.mark.parametrize(
    ("logs", "state", "target", "done"),
    [
        ((0, 0), {"spent": 9}, 1, False),
        (WIDE, {}, 0.25, True),
        (WIDE, {}, 0.24, False),
        (WIDE, {"spent": 0.99}, 0, False),
        (WIDE, {"spent": 1}, 0, True),
        (WIDE, {"stayed": True}, 0, True),
        ((WIDE * 10)[:29], {}, 0, False),
        (WIDE * 10, {}, 0, True),
        # Past a deviation of 0.2, up to five visits outvote a disturbed one, unless calls are long.
        ((-0.19, 0, 0.19), {"spent": 9}, 0, True),
        ((-0.21, 0, 0.21), {"spent": 9}, 0, False),
        ((-0.5, -0.5, 0.5, 0.5), {"spent": 9, "scale": 0.8}, 0, False),
        ((-0.5, -0.5, 0, 0.5, 0.5), {"spent": 9}, 0, True),
        ((-0.21, 0, 0.21), {"scale": 1.1}, 0, True),
    ],
)
def test_when_sampling_ends(logs, state, target, done):
    assert with_logs(*logs, **{"scale": 0.001, **state}).finished(target, budget=1) == done


@pytest.mark.parametrize(
    ("first", "last", "drifting"),
    [(11.9, 8.1, False), (12.1, 10, True), (7.9, 10, True), (10, 12.1, True), (10, 7.9, True)],
)
def test_drift_is_an_end_a_fifth_off_the_median(first, last, drifting):
    assert visited([first], [10], [50], [10], [10], [last]).drifting() == drifting


@pytest.mark.parametrize(
    ("first", "counts"), [(1.92, True), (2.08, True), (1.88, False), (2.12, False)]
)
def test_the_checked_call_is_a_visit_if_the_next_two_agree_within_five_percent(first, counts):
    trial = Trial(Stopwatch(lambda repeats: 2.0, 0.0, like_first=True), first, first_counts=True)
    trial.visit()
    trial.visit()
    assert trial.visits == ([[first], [2], [2]] if counts else [[2], [2]])


def test_the_last_three_eighths_of_a_stay_are_its_visits():
    times = iter(range(1, 99))
    trial = Trial(Stopwatch(lambda repeats: next(times), 0.0, stay_seconds=136), 1.0)
    trial.stay()  # 1 + 2 + ... + 16 is 136
    assert (trial.visits, trial.spent) == ([[11, 12], [13, 14], [15, 16]], 136)


@pytest.mark.parametrize(
    ("ratio", "side"),
    [
        (Ratio(3, 2.01, 4, 1), 1),
        (Ratio(3, 2, 4, 1), 0),
        (Ratio(1.5, 1, 2, 1), 0),
        (Ratio(1.5, 1, 1.99, 1), -1),
        (Ratio(2.01, NAN, NAN, 1), 1),
        (Ratio(2, NAN, NAN, 1), 0),
        (Ratio(1.99, NAN, NAN, 1), -1),
    ],
)
def test_a_ratio_is_on_a_side_only_if_its_whole_interval_is(ratio, side):
    assert ratio.side_of(2) == side


@pytest.mark.parametrize(
    ("low", "high", "place"),
    [
        (1, 1.9, "below"),
        (1, 2, "across"),
        (2, 4, "inside"),
        (3, 4.1, "across"),
        (1, 5, "across"),
        (4, 5, "across"),
        (4.1, 5, "above"),
    ],
)
def test_a_range_includes_its_ends(low, high, place):
    assert Ratio(math.sqrt(low * high), low, high, 1).against(2, 4) == place


def test_numbers_have_three_digits():
    values = [0, 0.00012345, 0.9996, 1.234, 12.36, 99.94, 99.96, 12345.6, -150, NAN, math.inf]
    texts = ["0", "0.000123", "1.00", "1.23", "12.4", "99.9", "100", "12,346", "-150", "", ""]
    assert list(map(ratios.number, values)) == texts
    assert str(Ratio(2, 1, 4, 3)) == "2.00 (1.00 to 4.00, 3 cases)"
    assert str(Ratio(2, NAN, NAN, 1)) == "2.00 (1 case)"


def test_the_mean_is_geometric():
    assert ratios.geomean([1, 2, 32]) == approx(4) and math.isnan(ratios.geomean([]))


def test_roughness_is_the_distance_from_the_line_through_the_neighbours():
    # In powers of two, the points are (0, 0), (1, 3), (3, 3) and (4, 7).
    curve = pd.DataFrame({"x": [8, 1, 4, 16, 2], "tflops": [8, 1, NAN, 128, 8]})
    found = ratios.roughness(curve.assign(time_s=1 / curve["tflops"])) / math.log(2)
    assert found.to_dict() == approx({2: 2, 8: 8 / 3})


def row_of(platform, precision="fp32", **config):
    table = summary_csv(**config)
    (row,) = table[(table["platform"] == platform) & (table["precision"] == precision)].itertuples()
    return row


def test_a_ratio_is_over_shared_cases_with_both_sides_noise(folder):
    measured("v100", "gemm", {"fp32": {512: 2, 256: 1, 640: 4, 768: "crashed"}}, math.exp(0.4))
    measured(
        "a100", "gemm", {"fp32": {256: 2, 384: 8, 512: 16, 768: 1, 640: "crashed"}}, math.e**0.3
    )
    row = row_of("a100")
    # √(2 × 8), within e to the √(0.3² + 0.4²).
    assert (row.relative, row.shared_cases) == (approx(4), 2)
    assert (row.relative_low, row.relative_high) == approx((4 / math.e**0.5, 4 * math.e**0.5))
    assert (row.cases, row.tflops, row.gbs, row.relative_own_grid) == approx((4, 4, 4, 2))
    assert (row.baseline, row.baseline_origin, row.baseline_series) == ("v100", "local", "v100")
    assert (row.baseline_title, row.baseline_curve) == ("V100", "dense fp32 stock")
    assert (row.device, row.framework) == ("made-up a100", "torch")
    unit = row_of("v100")
    assert (unit.relative, unit.relative_low, unit.relative_high, unit.shared_cases) == (1, 1, 1, 3)
    assert row_of("v100", baseline="a100").relative == approx(1 / 4)


def test_the_cases_errors_do_not_average_away(folder):
    measured("v100", "gemm", {"fp32": [1, 1, 1], "fp16": [2, 2, 2]})
    for size, half in ((256, 0.1), (384, 0.2), (512, 0.6)):
        measured("a100", "gemm", {"fp32": {size: 1}}, math.exp(half))
    assert row_of("a100").relative_high == approx(math.exp(0.3))
    assert row_of("v100", "fp16").relative == approx(2)


def test_one_case_without_an_interval_leaves_the_mean_without_one(folder):
    measured("v100", "gemm", {"fp32": [1, 1]})
    measured("a100", "gemm", {"fp32": {256: 3}}, 1.1)
    measured("a100", "gemm", {"fp32": {384: 3}}, None)
    row = row_of("a100")
    assert row.relative == approx(3) and pd.isna([row.relative_low, row.relative_high]).all()


def test_a_curve_that_shares_no_case_with_the_baseline_is_its_own_unit(folder):
    measured("v100", "gemm", {"fp32": {256: 1}})
    measured("a100", "gemm", {"fp32": {384: 3}, "fp16": {384: 6}})
    row = row_of("a100", "fp16")
    assert (row.baseline, row.relative) == ("a100", approx(2))


def test_other_peoples_timings_are_held_against_each_other_only(folder, monkeypatch):
    measured("v100", "gemm", {"fp32": [1]})
    measured("a100", "gemm", {"fp32": [3]})
    ship_as_published(monkeypatch)
    measured("v100", "gemm", {"fp32": [2]})
    measured("h100", "gemm", {"fp32": [10]})
    theirs, ours = row_of("a100", archived=True), row_of("h100", archived=True)
    assert (theirs.baseline_origin, theirs.relative) == ("published", approx(3))
    assert (ours.baseline_origin, ours.relative) == ("local", approx(5))


def test_the_own_grid_goes_by_flops_where_there_are_any(folder):
    measured("v100", "gemm", {"fp32": [1]})
    measured("a100", "gemm", {"fp32": [3]}, more={"bytes": 1})
    assert row_of("a100").relative_own_grid == approx(3)
    assert summary_csv().columns.is_unique


def test_without_flops_the_own_grid_goes_by_bytes(folder):
    measured("v100", "elementwise", {"fp32": [1, 4]}, more={"flops": 0})
    measured("a100", "elementwise", {"fp32": [3]}, more={"flops": 0, "bytes": 2 * 10**9})
    row = row_of("a100")
    assert (row.gbs, row.relative, row.relative_own_grid) == approx((6, 3, 3))
    assert math.isnan(row.tflops)


def curve(name, times):
    columns = dict.fromkeys([*ratios.CURVE, *ratios.SERIES], name)
    ends = {"time_low_s": [t / 1.1 for t in times], "time_high_s": [t * 1.2 for t in times]}
    return pd.DataFrame({"time_s": times, **ends, **columns})


@given(st.lists(st.tuples(TIMES, TIMES), min_size=1, max_size=6))
def test_swapping_the_sides_inverts_a_ratio(pairs):
    a, b = (curve(name, times) for name, times in zip("ab", zip(*pairs)))
    there, back = ratios.ratio(a, b[::-1]), ratios.ratio(b, a)
    assert there.value == approx(statistics.geometric_mean(y / x for x, y in pairs))
    assert (there.value * back.value, there.low * back.high) == approx((1, 1))
    assert ratios.ratio(a, b[:0]) is None


def speedups(pairs):
    return {precision: list(ratios.speedups(*pair)) for precision, pair in pairs.items()}


def test_tuned_is_held_against_stock_and_for_spmm_against_csr(folder):
    measured("a100", "gemm", {"fp32": [2], "fp32 tuned": [4], "fp16 tuned": [8], "fp64": [1]})
    measured("a100", "spmm", {"coo fp32": [1], "csr fp32": [2], "best fp32 tuned": [8]})
    shown = results()
    assert speedups(tuning_pairs(shown, shown.sources[0], "gemm")) == {"fp32": [2]}
    assert speedups(tuning_pairs(shown, shown.sources[0], "spmm")) == {"fp32": [4]}


def test_jax_is_held_against_torch_on_the_same_device_and_threads(folder):
    jax = {"software": {"jax": "1"}, "device": "chip"}
    measured("cpu-jax", "gemm", {"fp32": [4], "fp32 tuned": [64], "fp16": [1]}, **jax)
    measured("cpu-jax", "spmm", {"csr fp32": [8], "coo fp64": [64]}, **jax)
    measured("mi100", "gemm", {"fp32": [1]}, device="chip", software={})
    measured("v100", "gemm", {"fp32": [1]})
    measured("a100", "gemm", {"fp32": [1]}, device="chip", threads=2)
    measured("h100", "gemm", {"fp32": [2]}, device="chip")
    measured("h100", "spmm", {"csr fp32": [1], "coo fp64": [1]}, device="chip")
    measured("h200", "gemm", {"fp32": [1]}, device="chip")
    shown = results()
    (pair,) = framework_pairs(shown)
    assert [source.platform for source in pair] == ["cpu-jax", "h100"]
    assert speedups(shared_curves(shown, *pair, "gemm")) == {"fp32": [2]}
    assert speedups(shared_curves(shown, *pair, "spmm")) == {"fp32": [8]}


def timing(seconds, when="2020", **more):
    return {"status": "ok", "time_s": seconds, "samples": [[seconds]], "measured_at": when, **more}


CRASHED = {"status": "crashed", "reason": "b"}


def test_repeats_give_their_median_and_range_and_outweigh_failures():
    records = [timing(9), CRASHED, timing(1, "2021"), timing(2), timing(4)]
    found = timing(3, "2021", time_low_s=1, time_high_s=9, samples=[[1, 2, 4, 9]])
    assert pooled(records) == (found, 1)
    assert records[2] == timing(1, "2021")


def test_equal_repeats_claim_no_interval():
    earlier = timing(2, time_low_s=1, time_high_s=3)
    assert pooled([earlier, earlier]) == (timing(2, samples=[[2, 2]]), 0)


def test_one_timing_keeps_its_interval_and_failures_have_an_order():
    only = timing(2, time_low_s=1, time_high_s=3)
    assert pooled([CRASHED, only, CRASHED]) == (only, 2)
    first = CRASHED | {"reason": "a"}
    assert pooled([{"status": "too_slow"}, CRASHED, first]) == (first, 2)


@given(st.lists(TIMES, min_size=2, max_size=9), st.integers(1, 8))
def test_pooling_in_two_goes_changes_nothing(times, cut):
    records = list(map(timing, times))
    assert pooled([*records[cut:], pooled(records[:cut])[0]])[0] == pooled(records)[0]
