import os
from dataclasses import replace

import numpy as np
import pytest
import torch
from planted_activations import WIDTH, context_of, degrees_between, orthonormal
from scipy.special import log_softmax
from scipy.stats import multivariate_normal

from steergauge.engine.spec import ModelSpec
from steergauge.errors import UserError
from steergauge.methods import MixtureSettings, NotApplicable, get_method, mixture, mixture_spec
from steergauge.methods.mixture import train_mixture


@pytest.fixture
def model(tiny_folder):
    return ModelSpec.resolve(tiny_folder, dtype="float32", device="cpu")


def released(path, width=WIDTH, noise_shape=(WIDTH,)):
    """A file with the names and shapes that the MFA authors' `save_mfa` writes: 3 components of rank 2."""
    torch.manual_seed(0)
    state = {
        "mu": 100 + 3 * torch.randn(3, width),
        "dir_raw": torch.randn(3, width, 2),
        "scale_rho": 3 + torch.randn(3, 2),
        "psi_rho": torch.randn(noise_shape),
        "pi_logits": torch.randn(3),
        "_rot_T": torch.eye(2).repeat(3, 1, 1),
        "_rot_inv_Tt": torch.eye(2).repeat(3, 1, 1),
    }
    torch.save(
        {"meta": {"cls": "MFA", "K": 3, "D": width, "rank": 2, "eps_floor": 0.01}, "state_dict": state}, path
    )
    return {name: tensor.double().numpy() for name, tensor in state.items()}


@pytest.mark.parametrize("noise_shape", [(WIDTH,), (3, WIDTH)], ids=["shared", "one each"])
def test_a_released_checkpoint_has_the_density_that_scipy_gives_it(noise_shape, model, tmp_path):
    state = released(tmp_path / "mfa.ckpt", noise_shape=noise_shape)
    directions = state["dir_raw"] / np.linalg.norm(state["dir_raw"], axis=1, keepdims=True)
    loadings = directions * np.logaddexp(0, state["scale_rho"])[:, None]
    noise = np.broadcast_to(np.logaddexp(0, state["psi_rho"]) + 0.01, (3, WIDTH))
    hidden = 100 + 3 * torch.randn(10, WIDTH)
    densities = [
        multivariate_normal(mean, w @ w.T + np.diag(psi)).logpdf(hidden)
        for mean, w, psi in zip(state["mu"], loadings, noise, strict=True)
    ]
    loaded = MixtureSettings(checkpoint=tmp_path / "mfa.ckpt", layer=1).resolve(model, 1).prepare().load()
    expected = np.transpose(densities) + log_softmax(state["pi_logits"])
    assert loaded.log_joint(hidden).numpy() == pytest.approx(expected, rel=1e-4)


def test_the_component_kept_is_the_one_that_the_negatives_do_not_share(model, tmp_path):
    state = released(tmp_path / "mfa.ckpt")
    spec = MixtureSettings(checkpoint=tmp_path / "mfa.ckpt", layer=1).resolve(model, 1)
    positives, negatives = (torch.tensor(state["mu"][rows]).bfloat16() for rows in ([0, 0, 2], [0, 0, 1]))
    context = context_of(positives, negatives=negatives, mixture=spec)
    found = get_method("mfa").fit(context)
    assert found.offset == pytest.approx(state["mu"][2])
    assert degrees_between(found.basis, state["dir_raw"][2].T) < 0.01
    with pytest.raises(NotApplicable, match="no component claims"):
        get_method("mfa").fit(replace(context, negatives=positives))
    with pytest.raises(NotApplicable, match="for layer 1, not layer 2"):
        get_method("mfa").fit(replace(context, layer=2))


def test_a_checkpoint_that_holds_code_is_refused_and_the_code_is_not_run(model, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"meta": MakesFolder()}, tmp_path / "mfa.ckpt")
    with pytest.raises(UserError, match="holds weights alone"):
        MixtureSettings(checkpoint=tmp_path / "mfa.ckpt", layer=1).resolve(model, 1)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("name", "layer", "message"),
    [
        ("wide.ckpt", 1, "has width 48, and .* has 32"),
        ("wide.ckpt", 2, "for layer 2, not layer 1"),
        ("absent.ckpt", 1, "no MFA checkpoint"),
        ("empty.ckpt", 1, "not an MFA checkpoint"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(name, layer, message, model, tmp_path):
    released(tmp_path / "wide.ckpt", 48, (48,))
    (tmp_path / "empty.ckpt").touch()
    with pytest.raises(UserError, match=message):
        MixtureSettings(checkpoint=tmp_path / name, layer=layer).resolve(model, 1)


def test_training_on_a_stream_recovers_planted_components_and_improves_on_its_start(monkeypatch):
    monkeypatch.setattr(mixture, "BUFFER", 1000)
    rng = np.random.default_rng(0)
    means, bases = 500 + 40 * rng.standard_normal((3, WIDTH)), orthonormal(6).reshape(3, 2, WIDTH)
    which, noise = rng.choice(3, 9000, p=[0.5, 0.3, 0.2]), np.linspace(2, 6, WIDTH)
    hidden = means[which] + np.einsum("nr,nrw->nw", 40 * rng.standard_normal((9000, 2)), bases[which])
    hidden = torch.tensor(hidden + noise * rng.standard_normal(hidden.shape)).float()
    start, found = (train_mixture(hidden[:8000].split(100), 3, 2, passes, seed=0) for passes in (0, 2))

    order = torch.cdist(torch.tensor(means).float(), found.means).argmin(1)
    assert found.means[order].numpy() == pytest.approx(means, abs=3)
    assert max(map(degrees_between, found.loadings[order].numpy(), bases)) < 5
    assert found.noise[0].sqrt().numpy() == pytest.approx(noise, rel=0.12)
    assert found.logits.softmax(0)[order].numpy() == pytest.approx([0.5, 0.3, 0.2], abs=0.04)
    before, after = (each.log_joint(hidden[8000:]).logsumexp(1).mean() for each in (start, found))
    assert after > before


def test_a_mixture_is_trained_once_and_again_only_for_other_settings(model, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(mixture_spec, "train_mixture", lambda *a: calls.append(a) or train_mixture(*a))
    settings = {"tokens": 600, "components": 4, "rank": 2}
    first, again, other = (MixtureSettings(**settings).resolve(model, layer).prepare() for layer in (1, 1, 2))
    assert len(calls) == 2
    assert first.revision == again.revision != other.revision
    # As on a worker, which has a copy of the file and no cache.
    monkeypatch.setenv("STEERGAUGE_CACHE", str(tmp_path))
    assert first.source.path.is_file()
    assert first.load().loadings.shape == (4, 2, WIDTH)
    assert len(calls) == 2


def test_too_little_text_for_the_components_is_refused(model):
    with pytest.raises(UserError, match="256 components of rank 10 need 5,120"):
        MixtureSettings(tokens=500).resolve(model, 1).prepare()


def test_many_components_start_without_a_pass_over_the_tokens_for_each(monkeypatch):
    monkeypatch.setattr("sklearn.cluster._kmeans._kmeans_plusplus", lambda *_, **__: pytest.fail("slow"))
    generator = torch.Generator().manual_seed(0)
    hidden = 20 * torch.randn(40, 4, generator=generator).repeat(50, 1) + torch.randn(
        2000, 4, generator=generator
    )
    started = train_mixture([hidden], components=600, rank=1, passes=0, seed=0)
    assert torch.cdist(hidden, started.means).min(1).values.max() < 5
