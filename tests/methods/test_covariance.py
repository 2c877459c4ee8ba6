import numpy as np
import pytest

from steergauge.data.concepts import load_concept
from steergauge.geometry import calibrate_sigma, load_geometry, save_geometry
from steergauge.methods import METHODS, Activations, FitContext, NotApplicable

WIDTH = 12


def context(concept, values, labels):
    return FitContext(load_concept(concept), 0, Activations(values, labels), np.zeros((0, WIDTH)))


@pytest.mark.parametrize("name", ["pca", "diffmean-pairs"])
def test_samples_have_the_activations_mean_and_their_covariance_within_the_subspace(name):
    rng = np.random.default_rng(0)
    values = 5 + rng.normal(size=(700, WIDTH)) @ rng.normal(size=(WIDTH, WIDTH))
    fitting = context("days", values, [day.name for day in load_concept("days").instances] * 100)
    basis = METHODS[name].fit(fitting, 3).basis
    geometry = METHODS[f"{name}-covariance"].fit(fitting, 3)
    samples = geometry.sample(200_000, rng, sigma=123.0)
    expected = np.cov((values @ basis.T @ basis).T)
    assert np.cov(samples.T) == pytest.approx(expected, abs=0.02 * expected.max())
    assert samples.mean(0) == pytest.approx(values.mean(0), abs=0.05)
    assert calibrate_sigma(geometry, values) == 0


@pytest.fixture(scope="module")
def lines():
    """Three categories of unequal size. Category k lies on a line along axis k, about 100 × axis k + 3."""
    rng, axes = np.random.default_rng(0), np.eye(WIDTH)
    one_each = list({i.category: i.name for i in load_concept("animals").instances}.values())[:3]
    classes = np.repeat([0, 1, 2], [2000, 1000, 500])
    values = (
        100 * axes[classes + 3] + ((classes + 1) * rng.normal(size=len(classes)))[:, None] * axes[classes]
    )
    return METHODS["category-mixture"].fit(context("animals", values, np.array(one_each)[classes]), 2)


def test_the_mixture_recovers_each_categorys_own_line_and_draws_them_equally(lines):
    samples = lines.sample(30_000, np.random.default_rng(1), 0.0)
    for number in range(3):
        own = samples[samples[:, number + 3] > 50]
        assert len(own) == pytest.approx(10_000, rel=0.03)
        assert own.std(0) == pytest.approx((number + 1) * np.eye(WIDTH)[number], rel=0.08, abs=0.01)


def test_a_saved_mixture_gives_the_same_samples(lines, tmp_path):
    save_geometry(lines, tmp_path / "mixture.safetensors")
    loaded = load_geometry(tmp_path / "mixture.safetensors")
    assert np.array_equal(*(each.sample(9, np.random.default_rng(0), 0.0) for each in (lines, loaded)))


def test_a_concept_without_categories_has_no_mixture():
    with pytest.raises(NotApplicable, match="two categories"):
        METHODS["category-mixture"].fit(context("days", np.eye(WIDTH), ["monday", "friday"] * 6), 1)
