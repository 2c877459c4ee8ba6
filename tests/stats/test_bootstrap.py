import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from steergauge.stats.bootstrap import Difference, outcome, paired_difference


def simulate(rng, prompts, drawn):
    """Six splits draw from one pool. An edit helps some prompts and hurts others, by 0.2 on average."""
    rate_a, rate_b = rng.beta(0.5, 0.5, prompts), rng.beta(0.3, 0.7, prompts)
    ids = np.concatenate([rng.choice(prompts, drawn, replace=False) for _ in range(6)])
    return rng.random(ids.size) < rate_a[ids], rng.random(ids.size) < rate_b[ids], ids


@pytest.fixture(scope="module")
def coverage():
    return runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "coverage.py")["coverage"]


@pytest.mark.parametrize(
    ("kind", "clusters"),
    [
        ("Binary, six splits a prompt", 5),
        ("Scores, 60% and 80% of them zero", 10),
        ("One cluster of 30 rows, the rest of 2", 5),
        ("Log-normal, σ = 1", 40),
    ],
)
def test_intervals_hold_the_truth_as_often_as_they_say(coverage, kind, clusters):
    assert 0.92 <= coverage(kind, clusters, tables=500, resamples=200)[0] <= 0.98


def test_rows_of_one_prompt_are_not_fresh_evidence():
    a, b, ids = simulate(np.random.default_rng(0), 200, 160)
    by_prompt, by_row = paired_difference(a, b, ids, resamples=500), paired_difference(a, b, resamples=500)
    assert by_prompt.high - by_prompt.low > 1.5 * (by_row.high - by_row.low)


@pytest.mark.parametrize("count", [5, 200])
def test_no_interval_is_narrower_than_students_and_with_many_normal_pairs_it_is_his(count):
    a, b = np.random.default_rng(1).normal(size=(2, count))
    found, expected = paired_difference(a, b), stats.ttest_rel(a, b).confidence_interval()
    assert found.low <= expected.low + 1e-12 and found.high >= expected.high - 1e-12
    assert count == 5 or (found.low, found.high) == pytest.approx(tuple(expected), abs=0.01)


def test_clusters_that_all_agree_leave_room_for_one_that_does_not():
    unseen = 1 - 0.05 ** (1 / 5)
    won, same = paired_difference([1] * 5, [0] * 5), paired_difference([0] * 5, [0] * 5)
    assert (won.low, won.high, same.low, same.high) == pytest.approx((1 - unseen, 1, -unseen, unseen))
    # These differences are equal but for rounding error.
    shifted = paired_difference(np.arange(5) / 10 + 0.3, np.arange(5) / 10)
    assert shifted.high - shifted.low == pytest.approx(2 * 0.7 * unseen)


def test_an_interval_is_cut_to_what_is_possible():
    assert paired_difference([1, 0, 0, 0, 0], 0, within=(0, 1)).low == 0


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_interval_follows_the_unit(unit):
    values = np.random.default_rng(3).lognormal(size=12)
    plain, scaled = paired_difference(values, 0), paired_difference(values * unit, 0)
    assert (scaled.low / unit, scaled.high / unit) == pytest.approx((plain.low, plain.high))


def test_neither_row_order_nor_cluster_names_change_the_interval():
    a, b, ids = simulate(np.random.default_rng(2), 30, 20)
    renamed = [f"p{-index}" for index in ids[::-1]]
    assert paired_difference(a, b, ids) == paired_difference(a[::-1], b[::-1], renamed)


def test_a_missing_value_leaves_its_pair_out_and_is_counted():
    found = paired_difference([1, 1, math.nan, 0], [0, 0, 1, math.nan])
    assert (found.difference, found.n, found.missing) == (1, 2, 2)
    assert math.isnan(paired_difference([math.nan], [1]).difference)


def test_one_cluster_gives_no_interval():
    found = paired_difference([1, 0], [0, 0], ["p", "p"])
    assert found.difference == 0.5 and math.isnan(found.low) and math.isnan(found.high)


@pytest.mark.parametrize(
    ("low", "high", "clusters", "expected"),
    [
        (0.01, 0.3, 50, "wins"),
        (-0.3, -0.01, 50, "loses"),
        (-0.04, 0.04, 50, "ties"),
        (-0.04, 0.06, 50, "inconclusive"),
        (0.5, 0.9, 5, "inconclusive"),
    ],
)
def test_an_interval_that_spans_zero_is_a_tie_only_inside_the_margin(low, high, clusters, expected):
    assert (
        outcome(Difference((low + high) / 2, low, high, clusters, clusters, 0, clusters), margin=0.05)
        == expected
    )


def test_less_wins_where_less_is_better():
    assert outcome(Difference(-0.2, -0.3, -0.1, 50, 50, 0, 50), 0.05, higher_is_better=False) == "wins"


@pytest.mark.parametrize(
    ("gained", "prompts", "expected"),
    [
        (0, 20, "inconclusive"),
        (0, 60, "ties"),
        (1, 60, "inconclusive"),
        (1, 100, "ties"),
        (5, 60, "inconclusive"),
        (6, 60, "wins"),
    ],
)
def test_a_handful_of_differences_wins_only_where_the_sign_test_agrees(gained, prompts, expected):
    assert outcome(paired_difference(np.arange(prompts) < gained, np.zeros(prompts)), 0.05) == expected
    assert (expected == "wins") == (gained > 0 and stats.binomtest(gained, gained).pvalue < 0.05)
