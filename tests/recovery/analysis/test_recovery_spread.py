from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from steergauge.judges.protocol import Entity, Rating
from steergauge.pipeline.verdicts import rating_table
from steergauge.recovery.analysis.noise import subset_scores
from steergauge.recovery.analysis.scores import diversity_of, score_outputs
from steergauge.recovery.analysis.spread import accumulate, within_prompt
from steergauge.recovery.schema import SCORES, ConceptFacts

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


@pytest.mark.parametrize(
    "concept", [ConceptFacts("cyclic", True, 7, 0), ConceptFacts("hierarchy", False, 50, 3)]
)
def test_subsets_are_scored_as_each_would_be_alone(concept):
    rng = np.random.default_rng(0)
    entities = (
        tuple(Entity(f"e{n}", f"c{n % 3}") for n in rng.choice(7, rng.integers(3))) for _ in range(30)
    )
    ratings = [Rating(*rng.integers(3, size=3), named) for named in entities] + [Rating(None, 2, 2, None)]
    outputs, kept = rating_table(ratings), rng.random((6, 31)) < 0.7
    alone = [[getattr(score_outputs(outputs[own], concept), name) for name in SCORES] for own in kept]
    assert subset_scores(outputs, kept, concept) == pytest.approx(np.array(alone))
