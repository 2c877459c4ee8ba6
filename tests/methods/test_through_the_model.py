import re

import numpy as np
import pytest
import torch
from planted_activations import context_of
from tiny import tiny_model, tiny_tokenizer

from steergauge import LanguageModel
from steergauge.data.concepts import demonstrations
from steergauge.engine.spec import ModelSpec
from steergauge.methods import get_method, reft
from steergauge.methods.embeddings import CARRIER
from steergauge.methods.reft import prepare_rows, reft_loss, train_direction

LAYER = 1


@pytest.fixture
def context(tiny_folder):
    model = ModelSpec.resolve(tiny_folder, dtype="float32", device="cpu")
    return context_of(np.full((2, 32), 3.0), ["friday", "monday"], "days", model=model)


def one_row_loss(lm, prompt, response, w, sparsity):
    """The definition, with a hook on a whole unpadded pass: summed cross-entropy, and the penalty."""
    penalties = []

    def steer(_block, _inputs, hidden):
        detected = (hidden[0, 1:] @ w).relu().sort(descending=True).values
        penalties.append(sparsity * detected[8:].sum() / len(detected))
        return torch.cat([hidden[:, :1], hidden[:, 1:] + detected[:8].mean() * w], 1)

    with lm.blocks[LAYER].register_forward_hook(steer):
        logits = lm.model(torch.tensor([prompt + response])).logits[0, len(prompt) - 1 : -1]
    return torch.nn.functional.cross_entropy(logits, torch.tensor(response), reduction="sum"), penalties[0]


@pytest.mark.parametrize(("family", "shortcuts"), [("llama", True), ("gemma2", True), ("gpt2", False)])
def test_the_reft_loss_and_its_gradient_equal_the_definition_on_ragged_rows(family, shortcuts):
    lm = LanguageModel(tiny_model(family), tiny_tokenizer(), shortcuts=shortcuts)
    prompts = [lm.encode(text) for text in ("a", "A longer question?", "Why not?")]
    responses = [[40, 41], [50, 51, 52, 53, 54], [60] * 14]
    w = torch.nn.functional.normalize(torch.randn(32), dim=0).requires_grad_()
    parts = [one_row_loss(lm, *row, w, 0.3) for row in zip(prompts, responses, strict=True)]
    expected = sum(part[0] for part in parts) / 21 + sum(part[1] for part in parts) / 3
    loss = reft_loss(lm, LAYER, prepare_rows(lm, LAYER, prompts, responses), w, 0.3)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(x, w)[0] for x in (loss, expected)), atol=1e-4, rtol=1e-3
    )


def test_reft_learns_the_direction_that_writes_the_responses_token():
    lm = LanguageModel(tiny_model(), tiny_tokenizer())
    # After the last block, the logit of a token is its unembedding times the final norm's gain.
    planted = torch.nn.functional.normalize(lm.model.lm_head.weight[70] * lm.model.model.norm.weight, dim=0)
    prompts = [lm.encode(f"Question {number}") for number in range(120)]
    rows = prepare_rows(lm, 3, prompts, [[70] * 4] * len(prompts))
    assert train_direction(lm, 3, rows, seed=0) @ planted > 0.7


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_reft_repeats_itself_and_leaves_the_model_as_it_was(dtype, tiny_folder, monkeypatch):
    monkeypatch.setattr(demonstrations, "PAIRS", 3)
    spec = ModelSpec.resolve(tiny_folder, dtype=dtype, device="cpu")
    context, lm = context_of(np.ones((1, 32)), model=spec), spec.load()
    before = lm.next_token_logprobs(["Hello"])
    first, second = (get_method("reft-r1").fit(context).vector for _ in range(2))
    assert np.array_equal(first, second)
    assert torch.equal(lm.next_token_logprobs(["Hello"]), before)
    assert lm.plain_reason is None
    assert all(parameter.grad is None for parameter in lm.model.parameters())


def test_reft_s_negatives_are_the_model_s_own_replies_to_the_same_instructions(context, monkeypatch):
    seen = []
    monkeypatch.setattr(demonstrations, "PAIRS", 2)
    monkeypatch.setattr(reft, "train_direction", lambda _m, _l, rows, _s: seen.extend(rows) or torch.ones(32))
    get_method("reft-r1").fit(context)
    lm = context.language_model()
    for positive, negative in zip(seen[:2], seen[2:], strict=True):
        start = positive.prompt_length
        assert re.search("Monday|Friday", lm.tokenizer.decode(positive.tokens[start:]))
        assert torch.equal(negative.tokens[:start], positive.tokens[:start])
        likeliest = lm.model(negative.tokens[None]).logits[0, start - 1 : -1].argmax(1)
        assert torch.equal(negative.tokens[start:], likeliest)


def test_token_embedding_is_the_mean_input_embedding_at_an_activation_s_length(context, tiny_lm):
    ids = tiny_lm.tokenizer.encode(" Monday", add_special_tokens=False)
    mean = tiny_lm.model.model.embed_tokens.weight[ids].mean(0).detach().numpy()
    found = get_method("token-embedding").fit(context).vectors
    assert found[1] == pytest.approx(mean / np.linalg.norm(mean) * 3 * 32**0.5, abs=1e-5)


def test_layer_embedding_is_the_activation_at_the_name_s_last_token(context, tiny_lm):
    ids = torch.tensor([tiny_lm.tokenizer.encode(f"{CARRIER} Monday")])
    expected = tiny_lm.model(ids, output_hidden_states=True).hidden_states[LAYER + 1][0, -1].detach()
    assert get_method("layer-embedding").fit(context).vectors[1] == pytest.approx(expected.numpy(), abs=1e-4)
