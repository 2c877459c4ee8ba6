from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from planted_activations import WIDTH, context_of, degrees_between, orthonormal, planted_context
from sklearn.decomposition import PCA

from steergauge.data.concepts import load_concept
from steergauge.errors import UserError
from steergauge.methods import METHODS, Activations, NotApplicable, get_method
from steergauge.methods.probes import PENALTY, effective_rank, low_rank_classifier

SUBSPACES = ["pca", "factor-analysis", "linear-probe", "schatten-probe", "diffmean-pairs"]
FROM_ACTIVATIONS_ALONE = [name for name, method in METHODS.items() if method.edits and not method.needs]


def fit(name, context, rank=3):
    return get_method(name).fit(context, rank)


@pytest.mark.parametrize("name", SUBSPACES)
def test_a_planted_affine_subspace_is_recovered(name):
    context, offset, basis = planted_context()
    found = fit(name, context)
    assert found.rank == 3
    assert degrees_between(found.basis, basis) < 5
    assert found.offset == pytest.approx(offset, abs=0.02)


@pytest.mark.parametrize("examples", [20, 200], ids=["wide", "tall"])
def test_pca_agrees_with_scikit_learn(examples):
    values = 50 + np.random.default_rng(0).standard_normal((examples, WIDTH))
    expected = PCA(5, svd_solver="full").fit(values).components_
    assert np.abs(fit("pca", context_of(values), 5).basis @ expected.T) == pytest.approx(np.eye(5), abs=1e-3)


def test_diffmean_pairs_agrees_with_an_svd_of_every_pair_when_classes_differ_in_size():
    rng = np.random.default_rng(0)
    labels = np.repeat(list("abcdef"), [2, 3, 5, 8, 13, 60])
    values = rng.standard_normal((len(labels), WIDTH))
    centroids = [values[labels == label].mean(0) for label in "abcdef"]
    expected = np.linalg.svd([a - b for a, b in combinations(centroids, 2)])[2][:2]
    found = fit("diffmean-pairs", context_of(values, labels), 2)
    assert degrees_between(found.basis, expected) < 0.01
    assert found.offset == pytest.approx(values.mean(0), abs=1e-6)


@pytest.mark.parametrize("name", ["factor-analysis", "linear-probe", "diffmean-pairs"])
def test_a_merely_noisy_dimension_misleads_pca_and_not_the_others(name):
    context, _, basis = planted_context(each=150)
    values = context.activations.values.copy()
    values[:, 0] += 4 * np.random.default_rng(2).standard_normal(len(values))
    context = replace(context, activations=Activations(values, context.activations.labels))
    assert np.linalg.norm(fit("pca", context).basis[:, 0]) > 0.95
    assert np.linalg.norm(fit(name, context).basis[:, 0]) < 0.5
    assert degrees_between(fit(name, context).basis[:, 1:], basis[:, 1:]) < 8


def test_the_factored_probe_meets_the_optimality_conditions_of_the_nuclear_norm():
    activations = planted_context(noise=1.0)[0].activations
    x, targets = activations.centred().astype(np.float32), np.eye(7)[activations.classes()]
    weights, bias = low_rank_classifier(x, activations.classes(), seed=0)
    predicted = torch.tensor(x @ weights.T + bias).softmax(1).numpy()
    penalty = PENALTY * np.linalg.norm((targets - 1 / 7).T @ x / len(x), 2)
    # At the optimum, the loss's negative gradient is the penalty times a subgradient of ‖W‖⁎.
    subgradient = (targets - predicted).T @ x / len(x) / penalty
    assert np.linalg.norm(subgradient, 2) == pytest.approx(1, abs=0.02)
    assert (subgradient * weights).sum() == pytest.approx(np.linalg.norm(weights, "nuc"), rel=0.02)


def test_effective_rank_is_the_exponential_of_the_spectrum_s_entropy():
    assert [effective_rank(np.diag(s)) for s in ([5, 5, 5, 0], [1, 0, 0], [4, 1, 1, 1, 1])] == [3, 1, 4]


def test_diffmean_points_from_the_negatives_to_the_positives():
    rng, planted = np.random.default_rng(0), orthonormal(1)[0]
    positives, negatives = 9 + rng.standard_normal((2, 500, WIDTH))
    found = fit("diffmean-r1", context_of(positives + 5 * planted, negatives=negatives))
    assert found.vector @ planted > 0.99


def on_a_curve(concept, kept, curve):
    names = [instance.name for instance in load_concept(concept).instances]
    kept = np.random.default_rng(0).permutation(np.repeat(kept, 3))
    return context_of(5 + curve(kept) @ orthonormal(2), [names[place] for place in kept], concept)


@pytest.mark.parametrize(("kept", "error"), [(range(7), 0.01), ([1, 2, 3, 4, 5, 6], 0.06)])
def test_the_days_spline_closes_a_planted_circle_even_across_a_held_out_day(kept, error):
    def circle(places):
        return np.stack([np.cos(places * 2 * np.pi / 7), np.sin(places * 2 * np.pi / 7)], 1)

    found = fit("spline", on_a_curve("days", list(kept), circle))
    x, y = ((found.sample(500, np.random.default_rng(0), 0) - 5) @ orthonormal(2).T).T
    assert np.hypot(x, y) == pytest.approx(1, abs=error)
    assert np.histogram(np.arctan2(y, x), bins=14)[0].min() > 5


def test_the_years_spline_stays_open():
    found = fit("spline", on_a_curve("years", range(20), lambda t: np.stack([t, np.sin(t / 3)], 1)))
    x, y = ((found.sample(500, np.random.default_rng(0), 0) - 5) @ orthonormal(2).T).T
    assert y == pytest.approx(np.sin(x / 3), abs=0.01)
    assert (x.min(), x.max()) == pytest.approx((0, 19), abs=0.2)


def test_the_ablations_keep_only_their_part():
    context, offset, basis = planted_context()
    assert not fit("pca-linear", context).offset.any()
    assert degrees_between(fit("pca-linear", context).basis, basis) < 5
    assert fit("offset-only", context).vectors[0] == pytest.approx(offset, abs=0.02)
    assert fit("isotropic", context).offset == pytest.approx(offset, abs=0.02)
    length = np.median(np.linalg.norm(context.activations.values, axis=1))
    added = fit("diffmean-r1-add", context).vectors[0]
    assert added == pytest.approx(length * fit("diffmean-r1", context).vector)


@pytest.mark.parametrize("name", FROM_ACTIVATIONS_ALONE)
def test_bfloat16_activations_give_the_float32_geometry(name):
    full = planted_context()[0]
    halves = tuple(replace(day, category=str(n // 4)) for n, day in enumerate(full.concept.instances))
    full = replace(full, concept=replace(full.concept, instances=halves))
    values, negatives = (torch.tensor(each).bfloat16() for each in (full.activations.values, full.negatives))
    half = replace(full, activations=Activations(values, full.activations.labels), negatives=negatives)
    a, b = (fit(name, context).sample(20, np.random.default_rng(0), 1.0) for context in (full, half))
    assert b.dtype == np.float32
    assert b == pytest.approx(a, abs=0.05)


@pytest.mark.parametrize("name", SUBSPACES)
def test_the_scale_of_the_activations_does_not_change_the_subspace(name):
    context = planted_context(noise=0.5)[0]
    scaled = Activations(1000 * context.activations.values, context.activations.labels)
    assert (
        degrees_between(fit(name, context).basis, fit(name, replace(context, activations=scaled)).basis) < 0.5
    )


@pytest.mark.parametrize(
    ("name", "rank", "planted", "reason"),
    [
        ("pca", 4, {"noise": 0}, "rank 4 is more than the 3 dimensions"),
        ("pca", 7, {"each": 1}, "rank 7 is more than the 6 dimensions"),
        ("diffmean-pairs", 7, {}, "rank 7 is more than the 6 dimensions"),
        ("linear-probe", 7, {}, "rank 7 needs more than the 7 values"),
        ("factor-analysis", 8, {"each": 1}, "8 factors need more than 7 activations"),
        ("factor-analysis", 5, {"noise": 0}, "rank 5 is more than the 3 dimensions"),
        ("spline", None, {"concept": "animals"}, "needs an order, and animals has none"),
        ("spline", None, {"classes": 2, "rank": 1}, "needs 3 values"),
        ("schatten-probe", None, {"classes": 1, "rank": 1}, "two values or more"),
        ("sae", 1, {}, "needs an SAE"),
        ("mfa", None, {}, "needs a mixture"),
        ("reft-r1", None, {}, "needs the model"),
    ],
)
def test_what_the_data_cannot_support_is_not_applicable_with_a_reason(name, rank, planted, reason):
    with pytest.raises(NotApplicable, match=reason):
        fit(name, planted_context(**planted)[0], rank)


def test_an_unknown_method_names_the_nearest():
    with pytest.raises(UserError, match="Did you mean 'linear-probe'"):
        get_method("linear_probe")
