import math

import numpy as np
import pytest
from scipy import stats

from steergauge.stats.bootstrap import Difference, outcome, paired_difference


def simulate(rng, prompts, drawn):
    """Six splits draw from one pool. An edit helps some prompts and hurts others, by 0.2 on average."""
    rate_a, rate_b = rng.beta(0.5, 0.5, prompts), rng.beta(0.3, 0.7, prompts)
    ids = np.concatenate([rng.choice(prompts, drawn, replace=False) for _ in range(6)])
    return rng.random(ids.size) < rate_a[ids], rng.random(ids.size) < rate_b[ids], ids


@pytest.mark.parametrize(("prompts", "drawn"), [(200, 160), (30, 20)])
def test_intervals_cover_the_truth_when_prompts_recur_across_splits(prompts, drawn):
    rng = np.random.default_rng(0)
    studies = [simulate(rng, prompts, drawn) for _ in range(1000)]
    by_prompt = [paired_difference(a, b, ids, resamples=1000) for a, b, ids in studies]
    by_row = [paired_difference(a, b, resamples=300) for a, b, _ in studies[:200]]
    clustered, unclustered = (np.mean([d.low <= 0.2 <= d.high for d in ds]) for ds in (by_prompt, by_row))
    print(f"coverage: {clustered:.1%} by prompt, {unclustered:.1%} by row")
    assert 0.92 <= clustered <= 0.97
    assert unclustered < 0.9


def test_independent_normal_pairs_give_students_interval():
    a, b = np.random.default_rng(1).normal(size=(2, 40))
    found, expected = paired_difference(a, b), stats.ttest_rel(a, b).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.03)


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
