from dataclasses import replace

import numpy as np
import pytest
import torch
from planted_activations import WIDTH, context_of
from scipy import sparse
from sklearn.metrics import matthews_corrcoef
from tiny_saes import identity_lens, saved

from steergauge.engine.spec import ModelSpec
from steergauge.methods import NotApplicable, get_method
from steergauge.methods.sae_features import best_mcc
from steergauge.sae import SaeSettings


def test_the_best_mcc_agrees_with_scikit_learn():
    values = np.random.default_rng(0).standard_normal((70, 5)).clip(0) * [1, 10, 100, 1, 0]
    values[:30, 0] *= 3
    truth = np.arange(70) < 30
    expected = [
        max(matthews_corrcoef(truth, column > share / 10 * column.max()) for share in range(1, 10))
        for column in values.T
    ]
    assert best_mcc(sparse.coo_array(values[:30]), sparse.coo_array(values[30:])) == pytest.approx(expected)


@pytest.fixture
def context(tiny_folder, tmp_path):
    positives, negatives = torch.zeros(2, 40, WIDTH, dtype=torch.bfloat16)
    positives[:, 7], positives[:20, 3] = 1, 5
    positives[:, 9], negatives[:, 9] = 50, 50  # the strongest, and no detector
    negatives[:, 11] = 1  # a perfect detector of the wrong thing
    spec = SaeSettings(folder=saved(identity_lens(), tmp_path)).resolve(ModelSpec.resolve(tiny_folder))
    return context_of(positives, negatives=negatives, sae=spec)


@pytest.mark.parametrize(("name", "joint"), [("sae", True), ("sae-single", False)])
def test_planted_detectors_are_chosen_in_order_of_mcc(name, joint, context):
    found = get_method(name).fit(context, 2)
    assert (found.indices.tolist(), found.joint) == ([7, 3], joint)
    assert np.array_equal(found.rows, np.eye(WIDTH)[[7, 3]])


def test_more_features_than_detect_the_concept_or_another_layer_is_not_applicable(context):
    with pytest.raises(NotApplicable, match="rank 3 is more than the 2 features"):
        get_method("sae").fit(context, 3)
    with pytest.raises(NotApplicable, match="reads layer 1, not layer 2"):
        get_method("sae").fit(replace(context, layer=2), 1)
