from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from planted_activations import WIDTH, planted_context
from scipy.spatial.distance import cdist

from steergauge.engine.vectors import ImportedVector
from steergauge.errors import UserError
from steergauge.methods import NotApplicable, get_method, vector_method
from steergauge.store.keys import fingerprint

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_method.py"


def method_of(tmp_path, body, name="mine"):
    header = "import numpy as np\nfrom steergauge.geometry import *\n"
    (tmp_path / "mine.py").write_text(f"{header}def {name}(context):\n    {body}\n")
    return get_method(f"{tmp_path / 'mine.py'}:{name}")


def test_the_example_finds_planted_centres_and_can_say_that_it_does_not_apply():
    method, context = get_method(f"{EXAMPLE}:prototypes"), planted_context()[0]
    assert (method.name, method.ranked) == ("prototypes", True)
    assert cdist(context.activations.centroids(), method.fit(context, 7).vectors).min(1).max() < 0.01
    with pytest.raises(NotApplicable, match="500 clusters"):
        method.fit(context, 500)


def test_a_method_s_key_follows_its_source(tmp_path):
    a, b, again = (fingerprint(method_of(tmp_path, f"return {value}")) for value in (1, 2, 1))
    assert a == again != b


def test_a_shape_of_the_user_s_own_is_kept_as_points_at_its_calibrated_sigma(tmp_path):
    sample = "lambda self, count, rng, sigma: sigma * np.eye(32)[rng.integers(2, size=count)]"
    context = planted_context(noise=2)[0]
    points = method_of(tmp_path, f"return type('Axes', (), {{'sample': {sample}}})()").fit(context).vectors
    norms = np.linalg.norm(context.activations.values, axis=1)
    assert norms.min() < points.max() < norms.max()
    assert (points > 0).mean(0) == pytest.approx([0.5, 0.5] + [0] * 30, abs=0.05)


def test_a_method_cannot_change_what_the_next_is_fitted_on(tmp_path):
    context = planted_context()[0]
    before = fingerprint(context)
    body = "context.activations.values[:] = 0; context.negatives[:] = 0; return Direction(np.ones(32))"
    method_of(tmp_path, body).fit(context)
    assert fingerprint(context) == before


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("mine", "return np.ones(32)", "returned a ndarray"),
        ("mine", "return Direction(np.ones(5))", r"must have shape \(2, 32\)"),
        ("mine", "return Direction(np.full(32, np.nan))", "NaN.* at line 4"),
        ("pca", "pass", "reported as the built-in pca"),
    ],
)
def test_a_faulty_method_is_named(name, body, message, tmp_path):
    with pytest.raises(UserError, match=message):
        method_of(tmp_path, body, name).fit(planted_context()[0])


def test_an_imported_difference_of_means_steers_as_the_built_in_one():
    context = planted_context()[0]
    difference = (context.activations.values.mean(0) - context.negatives.mean(0)).reshape(WIDTH)
    imported, built_in = (
        vector_method("mine", ImportedVector("v.npy", {1: difference})),
        get_method("diffmean-r1-add"),
    )
    assert imported.steering == built_in.steering
    assert imported.fit(context).vectors == pytest.approx(built_in.fit(context).vectors, abs=1e-4)
    with pytest.raises(NotApplicable, match="no vector for layer 2"):
        imported.fit(replace(context, layer=2))
