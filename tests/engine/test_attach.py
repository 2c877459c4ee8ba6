"""`attach`, around transformers' own `generate`."""

import pytest
import torch
from reference import PROMPTS, forward
from tiny import tiny_model, tiny_tokenizer

from steergauge import Add, Clamp, Interpolate, LanguageModel, Rotate, UserError, attach

V = torch.randn(3, 32, generator=torch.Generator().manual_seed(0))
EDITS = [Add([0, 2], V[0], 0.5, positions="prompt"), Rotate([1], V[1], 0.8, "generated"), Clamp([1], V[2], 3)]


def theirs(lm, prompts, **options):
    batch = lm.tokenizer.pad(
        {"input_ids": list(map(lm.encode, prompts))}, padding_side="left", return_tensors="pt"
    )
    output = lm.model.generate(**batch, max_new_tokens=5, do_sample=False, eos_token_id=None, **options)
    return output[:, -5:].tolist()


def ours(lm, prompts, edits):
    outputs = lm.generate(prompts, [edits] * len(prompts), max_new_tokens=5, temperature=0, stop_tokens=[])
    return [output.token_ids for output in outputs]


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("llama", {}),
        ("llama", {"use_cache": False}),
        ("llama", {"cache_implementation": "static"}),
        ("llama", {"prefill_chunk_size": 8}),
        ("gemma3", {}),
        ("gpt2", {}),
        ("mamba", {}),
    ],
)
def test_generate_gives_our_greedy_tokens(family, options):
    lm = LanguageModel(tiny_model(family), tiny_tokenizer())
    prompts = PROMPTS[:1] if family == "mamba" else PROMPTS
    with attach(lm.model, EDITS):
        found = [theirs(lm, each, **options) for each in (prompts, prompts[:1])]
    expected = ours(lm, prompts, EDITS)
    assert found == [expected, expected[:1]]
    assert theirs(lm, prompts) == ours(lm, prompts, None) != expected


def test_a_direct_call_is_a_prompt_and_passes_gradients():
    lm = LanguageModel(tiny_model(), tiny_tokenizer())
    tokens = lm.encode("Hi")
    with attach(lm.model, EDITS):
        output = lm.model(torch.tensor([tokens]), output_hidden_states=True)
        following = lm.model(torch.tensor([[9]]), past_key_values=output.past_key_values).logits
    logits, hidden = forward(lm, [*tokens, 9], len(tokens), EDITS)
    torch.testing.assert_close(torch.cat([output.logits[0], following[0]]), logits, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(output.hidden_states[1][0], hidden[0][:-1])
    output.logits.sum().backward()
    assert lm.blocks[0].mlp.up_proj.weight.grad.any()


def test_the_model_is_as_it_was_after_an_exception():
    model = tiny_model()

    def state():
        return [(set(vars(m)), len(m._forward_hooks), len(m._forward_pre_hooks)) for m in model.modules()]

    before = state()
    with pytest.raises(ZeroDivisionError), attach(model, EDITS[0]), attach(model, EDITS[1]):
        raise ZeroDivisionError
    with pytest.raises(UserError, match="has 8 entries"), attach(model, Interpolate(1, V[0, :8], 0.1)):
        pass
    assert state() == before
