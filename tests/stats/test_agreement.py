import math

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix

from steergauge.stats.agreement import agreement, rating_agreement


def noisy_copy(seed, size=200):
    rng = np.random.default_rng(seed)
    first = rng.random(size) < 0.3
    return first, first ^ (rng.random(size) < 0.15)


@pytest.mark.parametrize("seed", range(3))
def test_kappa_is_scikit_learns(seed):
    first, second = noisy_copy(seed)
    found = agreement(first, second)
    assert found.kappa == pytest.approx(cohen_kappa_score(first, second))
    assert found.low < found.kappa < found.high


def test_a_missing_verdict_is_counted_and_is_not_a_no():
    found = agreement([True, True, False, None, False], [True, False, False, False, None])
    assert (found.both, found.first_only, found.second_only, found.neither, found.missing) == (1, 1, 0, 1, 2)
    assert found.rate == 2 / 3


@pytest.mark.parametrize("verdicts", [[True] * 4, [None] * 4, []])
def test_kappa_is_undefined_without_both_answers(verdicts):
    assert math.isnan(agreement(verdicts, verdicts).kappa)


def test_copies_within_a_cluster_do_not_narrow_the_interval():
    first, second = noisy_copy(0)
    once = agreement(first, second)
    copied = agreement(np.tile(first, 4), np.tile(second, 4), np.tile(np.arange(200), 4))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize("seed", range(3))
def test_weighted_kappa_and_its_table_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    first = rng.integers(3, size=150)
    second = np.where(rng.random(150) < 0.4, rng.integers(2, size=150), first)
    found = rating_agreement([*first, None, 1], [*second, 2, None])
    assert found.kappa == pytest.approx(cohen_kappa_score(first, second, weights="quadratic"))
    assert (found.counts == confusion_matrix(first, second)).all() and found.missing == 2
    assert found.low < found.kappa < found.high


@pytest.mark.parametrize("ratings", [[2] * 4, [None] * 4, []])
def test_weighted_kappa_is_undefined_without_two_different_ratings(ratings):
    assert math.isnan(rating_agreement(ratings, ratings).kappa)


def test_perfect_agreement_on_few_rows_is_not_certain():
    few, many = ([True, False] * half for half in (2, 100))
    assert agreement(few, few).low < 0
    # Clopper and Pearson's bound on 0 of 200 is 1.83%, and chance would disagree on half.
    assert agreement(many, many).low == pytest.approx(1 - 0.0183 / 0.5, abs=1e-3)
    assert rating_agreement([0, 1, 2] * 2, [0, 1, 2] * 2).low < 0.5
