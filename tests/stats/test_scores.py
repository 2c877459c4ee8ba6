import math

import numpy as np
import pytest
import scipy.stats

from steergauge.stats.scores import diversity, entropy, harmonic_mean, mean_over_splits


@pytest.mark.parametrize(
    ("days", "expected"), [("mtwhfsu", 2.0), ("mmmmtttt", 0.712), ("mmmmmmm", 0.0), ("", 0.0)]
)
def test_diversity_of_days_has_the_worked_values(days, expected):
    assert diversity(days, 7, [], 0) == pytest.approx(expected, abs=5e-4)


def test_categories_are_the_second_term_and_each_term_is_capped():
    assert diversity("abcd", 16, "xxyy", 4) == pytest.approx(0.5 + 0.5)
    assert diversity("abcdefgh", 2, "xxxxxxxx", 4) == 1.0


def test_entropy_agrees_with_scipy():
    assert entropy("aaaaabbc") == pytest.approx(scipy.stats.entropy([5, 2, 1]))


def test_harmonic_mean_agrees_with_scipy_zeros_included():
    terms = np.random.default_rng(0).integers(0, 3, (50, 4))
    assert harmonic_mean(terms) == pytest.approx(scipy.stats.hmean(terms, axis=1))


def test_a_missing_term_leaves_the_harmonic_mean_missing_even_beside_a_zero():
    assert np.isnan(harmonic_mean([[2, math.nan, 2], [0, math.nan, 2]])).all()


def test_interval_over_splits_is_students_and_skips_missing_splits():
    estimate = mean_over_splits([0.4, math.nan, 0.9, 0.6, 0.5])
    reference = scipy.stats.ttest_1samp([0.4, 0.9, 0.6, 0.5], 0).confidence_interval()
    assert (estimate.mean, estimate.low, estimate.high, estimate.n) == pytest.approx((0.6, *reference, 4))


def test_one_split_gives_no_interval_and_bounds_cut_a_wide_one():
    assert math.isnan(mean_over_splits([0.5]).low)
    wide = mean_over_splits([0.1, 1.9], bounds=(0, 2))
    assert (wide.low, wide.high) == (0, 2)
