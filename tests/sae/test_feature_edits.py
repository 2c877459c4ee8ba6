import numpy as np
import pytest
import torch
from tiny_saes import KINDS, identity_lens, random_lens

from steergauge.errors import UserError
from steergauge.sae import Sae, ScaleFeatures, rank_by_cosine

HIDDEN = 2 * torch.randn(50, 32, generator=torch.Generator().manual_seed(1))
CHOSEN = [40, 3, 17, 63, 0]


def by_saelens(lens, hidden, features, factor):
    """The changed reconstruction, plus the error of the unchanged one."""
    error = hidden - lens.decode(lens.encode(hidden))
    activations = lens.encode(hidden)
    activations[..., features] *= factor
    return lens.decode(activations) + error


@pytest.mark.parametrize("factor", [0, 3])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {}) for kind in KINDS),
        ("jumprelu", {"apply_b_dec_to_input": False}),
        ("relu", {"normalize_activations": "constant_norm_rescale"}),
        ("topk", {"normalize_activations": "layer_norm"}),
    ],
    ids=str,
)
def test_an_edit_agrees_with_saelens_s_own_encode_and_decode(kind, settings, factor):
    lens = random_lens(kind, **settings)
    edited = ScaleFeatures(Sae(lens, 1), CHOSEN, factor).apply(HIDDEN, 1)
    assert (edited - HIDDEN).abs().max() > 1
    torch.testing.assert_close(edited, by_saelens(lens, HIDDEN, CHOSEN, factor), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("kind", ["relu", "jumprelu", "topk"])
def test_no_feature_is_the_identity_and_one_is_exactly_its_contribution(kind):
    lens = random_lens(kind)
    assert torch.equal(ScaleFeatures(Sae(lens, 1), [], 0).apply(HIDDEN, 1), HIDDEN)
    removed = HIDDEN - ScaleFeatures(Sae(lens, 1), [3], 0).apply(HIDDEN, 1)
    torch.testing.assert_close(removed, torch.outer(lens.encode(HIDDEN)[:, 3], lens.W_dec[3]))


def test_an_elementwise_sae_encodes_only_the_chosen_features(monkeypatch):
    lens = random_lens("jumprelu")
    expected = by_saelens(lens, HIDDEN, CHOSEN, 0)
    monkeypatch.setattr(lens, "encode", None)
    torch.testing.assert_close(ScaleFeatures(Sae(lens, 1), CHOSEN, 0).apply(HIDDEN, 1), expected)


@pytest.mark.parametrize("kind", ["jumprelu", "topk"])
def test_generating_under_an_ablation_equals_an_uncached_loop_with_saelens_in_a_hook(kind, tiny_lm):
    lens, tokens = random_lens(kind), tiny_lm.encode("Hello there")

    def hook(_block, _inputs, hidden):
        return torch.cat([hidden[:, :1], by_saelens(lens, hidden[:, 1:], CHOSEN, 0)], 1)

    with torch.no_grad(), tiny_lm.blocks[1].register_forward_hook(hook):
        for _ in range(8):
            tokens.append(int(tiny_lm.model(torch.tensor([tokens])).logits[0, -1].argmax()))
    edits = [None, ScaleFeatures(Sae(lens, 1), CHOSEN, 0)]
    plain, edited = tiny_lm.generate(
        ["Hello there"] * 2, edits, max_new_tokens=8, temperature=0, stop_tokens=[]
    )
    assert edited.token_ids == tokens[-8:] != plain.token_ids


@pytest.mark.parametrize(
    ("features", "factor", "message"),
    [([64], 0, "no feature 64"), ([-1], 0, "no feature -1"), ([2, 2], 0, "twice"), ([2], np.inf, "finite")],
)
def test_a_wrong_edit_is_refused(features, factor, message):
    with pytest.raises(UserError, match=message):
        ScaleFeatures(Sae(random_lens(), 1), features, factor)


def test_features_are_ranked_by_signed_cosine_and_not_by_length():
    order, cosines = rank_by_cosine(np.array([[-1.0, 0], [30, 40], [0, 0], [0.1, 0]]), np.array([2, 0]))
    assert order.tolist() == [3, 1, 2, 0]
    assert cosines == pytest.approx([1, 0.6, 0, -1])


def test_health_is_measured_about_the_mean():
    hidden = torch.tensor([[3.0, -1.0], [1.0, 1.0]])
    health = Sae(identity_lens(2), 1).health(hidden.bfloat16())
    # The −1 is lost, of a summed squared deviation of 4.
    assert (health.l0, health.explained_variance, health.tokens) == (1.5, 0.75, 2)


@pytest.mark.parametrize(
    ("bias", "warning"), [(0.0, None), (-9.0, "active features a token"), (1.0, "not sparse")]
)
def test_a_wrong_threshold_warns(bias, warning):
    lens = identity_lens()
    lens.b_enc.fill_(bias)
    warnings = Sae(lens, 1).health(5 * torch.eye(32)).warnings
    assert (warning in warnings[0] and "variance" in warnings[1]) if warning else not warnings
