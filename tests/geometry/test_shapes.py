import numpy as np
import pytest
from planted_activations import WIDTH, orthonormal
from safetensors import safe_open
from safetensors.numpy import save_file
from scipy import stats

from steergauge.errors import UserError
from steergauge.geometry import (
    AffineSubspace,
    Direction,
    Features,
    Isotropic,
    Points,
    Spline,
    calibrate_sigma,
    load_geometry,
    save_geometry,
)

OFFSET, BASIS = np.linspace(1, 2, WIDTH), orthonormal(3)
SQUARE = np.array([[1, 0], [0, 1], [-1, 0], [0, -1], [1, 0]])
EVERY_SHAPE = [
    AffineSubspace(OFFSET, BASIS),
    AffineSubspace(OFFSET, np.asfortranarray(BASIS)[::-1]),
    Isotropic(OFFSET),
    Direction(OFFSET),
    Features(2 * BASIS, [5, 1, 9], joint=True),
    Features(2 * BASIS, [5, 1, 9], joint=False),
    Points(BASIS),
    Spline(OFFSET, BASIS[:2], SQUARE, np.arange(5)),
]


def draw(geometry, sigma=2.0, count=4000):
    return geometry.sample(count, np.random.default_rng(0), sigma)


def test_affine_samples_are_normal_in_the_subspace_and_nowhere_else():
    centred = draw(AffineSubspace(OFFSET, BASIS)) - OFFSET
    assert np.cov(centred.T) == pytest.approx(4 * BASIS.T @ BASIS, abs=0.06)
    assert centred @ BASIS.T @ BASIS == pytest.approx(centred, abs=1e-5)
    assert stats.kstest(centred @ BASIS[0], stats.norm(scale=2).cdf).pvalue > 0.01


def test_isotropic_samples_vary_alike_in_every_direction():
    samples = draw(Isotropic(OFFSET))
    assert samples.mean(0) == pytest.approx(OFFSET, abs=0.15)
    assert np.cov(samples.T) == pytest.approx(4 * np.eye(WIDTH), abs=0.4)


def test_a_direction_is_sampled_on_its_positive_side_at_unit_length():
    lengths = draw(Direction(7 * BASIS[0])) @ BASIS[0]
    assert stats.kstest(lengths, stats.halfnorm(scale=2).cdf).pvalue > 0.01


@pytest.mark.parametrize(("joint", "used"), [(True, 3), (False, 1)])
def test_features_are_sampled_together_or_one_at_a_time(joint, used):
    weights = draw(Features(BASIS, [0, 1, 2], joint)) @ BASIS.T
    assert weights.min() > -1e-5
    assert (weights > 1e-5).mean(0) == pytest.approx([used / 3] * 3, abs=0.03)


def test_a_closed_spline_is_sampled_on_its_last_segment_as_on_the_others_whatever_their_lengths():
    x, y = ((draw(Spline(OFFSET, BASIS[:2], SQUARE, [0, 1, 2, 3, 4.5])) - OFFSET) @ BASIS[:2].T).T
    quadrants = np.histogram(np.arctan2(y, x), bins=4, range=(-np.pi, np.pi))[0]
    assert quadrants / len(x) == pytest.approx([0.25] * 4, abs=0.03)


def test_a_basis_that_is_not_orthonormal_or_not_finite_is_refused():
    with pytest.raises(ValueError, match="orthonormal"):
        AffineSubspace(OFFSET, 2 * BASIS)
    with pytest.raises(ValueError, match="NaN"):
        AffineSubspace(OFFSET * np.nan, BASIS)


@pytest.mark.parametrize("geometry", EVERY_SHAPE, ids=lambda geometry: type(geometry).__name__)
def test_a_saved_geometry_gives_the_same_samples(geometry, tmp_path):
    save_geometry(geometry, path := tmp_path / "shape.safetensors", {"layer": 25})
    loaded = load_geometry(path)
    assert type(loaded) is type(geometry)
    assert np.array_equal(draw(loaded, count=20), draw(geometry, count=20))
    with safe_open(path, "numpy") as file:
        assert file.metadata()["layer"] == "25"


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        (None, "holds no geometry"),
        ({"geometry": "affine", "geometry_format": "9"}, "format 9"),
        ({"geometry": "affine", "geometry_format": "1"}, "lacks the arrays basis"),
    ],
)
def test_another_file_is_refused_by_name(metadata, message, tmp_path):
    save_file({"offset": OFFSET}, tmp_path / "other.safetensors", metadata)
    with pytest.raises(UserError, match=f"other.safetensors.*{message}"):
        load_geometry(tmp_path / "other.safetensors")


def with_norms(low, high):
    return np.linspace(low, high, 50)[:, None] * BASIS[0]


def test_sigma_for_a_direction_is_the_half_normal_optimum():
    # d/dσ of P(a < σ|z| < b) is 0 at σ² = (b² − a²) / (2 ln(b/a)).
    best = np.sqrt((200**2 - 100**2) / (2 * np.log(2)))
    assert calibrate_sigma(Direction(OFFSET), with_norms(100, 200)) == pytest.approx(best, rel=0.25)


def test_of_the_sigmas_that_keep_every_sample_inside_the_largest_wins():
    geometry = AffineSubspace(120 * BASIS[0], BASIS[1:2])
    # A sample leaves at σ|z| = 160, and the largest of 512 |z| is near 3.2.
    assert calibrate_sigma(geometry, with_norms(100, 200)) == pytest.approx(160 / 3.2, rel=0.3)


def test_sigma_follows_the_scale_of_the_activations():
    small = calibrate_sigma(AffineSubspace(OFFSET, BASIS), with_norms(5, 12))
    large = calibrate_sigma(AffineSubspace(1000 * OFFSET, BASIS), with_norms(5000, 12000))
    assert large == pytest.approx(1000 * small)


def test_an_offset_beyond_every_activation_does_not_get_the_largest_sigma():
    assert calibrate_sigma(Isotropic(1000 * OFFSET), with_norms(5, 12)) < 12


def test_a_geometry_with_its_own_extent_has_no_sigma():
    assert [calibrate_sigma(shape, with_norms(1, 9)) for shape in EVERY_SHAPE[-2:]] == [0, 0]
