from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from steergauge.recovery.analysis.scores import diversity_of
from steergauge.recovery.analysis.spread import accumulate, within_prompt
from steergauge.recovery.schema import ConceptFacts

DAYS = ConceptFacts("cyclic", True, 7, 0)


def outputs(named, prompts=0):
    categories = [names and [None] * len(names) for names in named]
    return pd.DataFrame({"instances": named, "categories": categories, "prompt_id": prompts})


def test_one_fixed_instance_a_prompt_is_diverse_only_when_pooled():
    fixed = outputs([[day] for day in "abcdefg" for _ in range(7)], np.repeat(range(7), 7))
    assert diversity_of(DAYS, fixed["instances"], fixed["categories"]) == pytest.approx(2)
    assert within_prompt(fixed, DAYS) == 0
    assert within_prompt(fixed.assign(prompt_id=np.tile(range(7), 7)), DAYS) == pytest.approx(2)


def test_one_output_a_prompt_has_no_spread_and_not_a_spread_of_zero():
    assert np.isnan(within_prompt(outputs([["a"], ["b"]], [0, 1]), DAYS))


def test_the_curve_is_the_mean_over_every_subset_of_the_outputs():
    named = [["a"], ["a", "b"], [], ["c"], ["a"], ["d", "b"], []]
    curve = {point["outputs"]: point["instances"] for point in accumulate(outputs(named))}
    counted = {n: np.mean([len(set().union(*some)) for some in combinations(named, n)]) for n in (1, 2, 5, 7)}
    assert curve == pytest.approx(counted)


def test_an_output_without_a_verdict_is_not_one_that_names_nothing():
    assert [point["instances"] for point in accumulate(outputs([["a"], None, ["b"]]))] == pytest.approx(
        [1, 2]
    )
