"""`attach`, around transformers' own `generate`."""

import pytest
import torch
from reference import PROMPTS, forward
from tiny import tiny_model, tiny_tokenizer
from transformers import CompileConfig, ContinuousBatchingConfig, GenerationConfig, LlamaForCausalLM
from transformers.utils import ModelOutput

from steergauge import Add, Clamp, Interpolate, LanguageModel, Rotate, UserError, attach
from steergauge.engine.backends.plain import PlainBackend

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


def compiled(model, how):
    if how == "wrapper":
        return torch.compile(model, backend="eager")
    if how == "forward":
        model.forward = torch.compile(model.forward, backend="eager", fullgraph=True)
    elif how == "blocks":
        model.model.layers[0] = torch.compile(model.model.layers[0], backend="eager")
    else:
        model.compile(backend="eager")
    return model


@pytest.mark.parametrize("how", ["wrapper", "in place", "forward", "blocks"])
@torch.no_grad()
def test_a_model_that_was_compiled_and_called_is_steered_and_then_restored(how):
    torch.compiler.reset()
    given, edit = (torch.tensor([[0, 1, 7, 8]]), torch.tensor([[0, 1, 1, 1]])), Add([0], V[0], 0.5)
    model = tiny_model(num_hidden_layers=1)
    with attach(model, edit):
        steered = model(*given).logits
    model = compiled(model, how)
    plain = model(*given).logits
    with attach(model, edit):
        torch.testing.assert_close(model(*given).logits, steered)
    assert torch.equal(model(*given).logits, plain) and not torch.allclose(plain, steered)


def test_generate_is_steered_after_it_compiled_itself_for_a_static_cache():
    lm = LanguageModel(tiny_model(num_hidden_layers=1), tiny_tokenizer())
    config, edit = CompileConfig(backend="eager", mode=None), Add([0], V[0], 2.0, positions="generated")
    config._compile_all_devices = True
    expected, options = (
        ours(lm, PROMPTS[:1], edit),
        {"cache_implementation": "static", "compile_config": config},
    )
    plain = theirs(lm, PROMPTS[:1], **options)
    assert hasattr(lm.model, "_compiled_call")
    with attach(lm.model, edit):
        assert theirs(lm, PROMPTS[:1], **options) == expected != plain


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model, ids: model.generate(ids, guidance_scale=2.0), "Guidance"),
        (lambda model, ids: model.generate(ids, GenerationConfig(guidance_scale=2.0)), "Guidance"),
        (lambda model, ids: model.generate(ids, cache_implementation="paged"), "generate_batch"),
        (lambda model, ids: model.generate_batch(ids.tolist()), "generate_batch"),
    ],
)
def test_a_call_that_hides_the_prompts_end_is_refused_to_an_edit_that_needs_it(call, cause):
    with attach(model := tiny_model(), EDITS), pytest.raises(UserError, match=cause):
        call(model, torch.tensor([[1, 7, 8]]))


def test_generate_batch_takes_an_edit_of_all_tokens():
    lm = LanguageModel(tiny_model(), tiny_tokenizer())
    expected, config = ours(lm, PROMPTS, EDITS[2]), GenerationConfig(max_new_tokens=5, eos_token_id=-1)
    sizes = ContinuousBatchingConfig(num_blocks=16, max_batch_tokens=32)
    with attach(lm.model, EDITS[2]):
        found = lm.model.generate_batch(list(map(lm.encode, PROMPTS)), config, sizes, progress_bar=False)
    assert [each.generated_tokens for each in found.values()] == expected


@pytest.mark.parametrize(("family", "name"), [("llama", "past_key_values"), ("mamba", "cache_params")])
@torch.no_grad()
def test_a_token_after_a_cache_from_before_the_block_is_a_generated_one(family, name):
    lm = LanguageModel(tiny_model(family), tiny_tokenizer())
    cache = lm.model(torch.tensor([[1, 7, 8]]), use_cache=True)[name]
    with attach(lm.model, EDITS[1]):
        found = lm.model(torch.tensor([[9]]), **{name: cache}).logits[0, 0]
    torch.testing.assert_close(found, forward(lm, [1, 7, 8, 9], 3, EDITS[1:2])[0][-1], atol=1e-4, rtol=1e-4)


class Renamed(LlamaForCausalLM):
    """As in later versions of transformers, where the cache is `cache`."""

    def forward(self, input_ids, cache=None, **named):
        output = super().forward(input_ids, **named | {"past_key_values": cache})
        return ModelOutput({"logits": output.logits, "cache": output.past_key_values})


@torch.no_grad()
def test_the_cache_is_found_under_its_later_name():
    lm = LanguageModel(tiny_model(), tiny_tokenizer())
    (renamed := Renamed(lm.model.config).eval()).load_state_dict(lm.model.state_dict())
    with attach(renamed, EDITS):
        found = renamed(torch.tensor([[9]]), cache=renamed(torch.tensor([[1, 7, 8]]))["cache"])["logits"]
    expected = forward(lm, [1, 7, 8, 9], 3, EDITS)[0][-1]
    torch.testing.assert_close(found[0, 0], expected, atol=1e-4, rtol=1e-4)
    assert PlainBackend(renamed).cache_name == "cache"
