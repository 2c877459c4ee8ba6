"""What the papers' larger models need, on tiny ones: 4 bits, several devices, hybrid layers and thinking."""

import pytest
import torch
from reference import greedy, mixed_rows
from tiny import EXTRAS, SHAPE, tiny_model, tiny_tokenizer
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

from steergauge import Interpolate, LanguageModel, UserError
from steergauge.engine.spec import LoadedSpec, ModelSpec
from steergauge.store.keys import fingerprint


def tokens_of(lm):
    return [output.token_ids for output in lm.generate(*mixed_rows(), max_new_tokens=5, temperature=0)]


def expected_of(lm):
    return [greedy(lm, prompt, edits, 5) for prompt, edits in zip(*mixed_rows(), strict=True)]


def test_a_model_in_4_bits_is_steered_like_any_other(tmp_path):
    pytest.importorskip("bitsandbytes")
    torch.manual_seed(0)
    config = AutoConfig.for_model(
        "llama", **SHAPE | dict(hidden_size=64, head_dim=16)
    )  # blocks of 64 weights
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    lm = LanguageModel.load(tmp_path, dtype="float32", quantize="4bit")
    assert type(lm.blocks[0].mlp.up_proj).__name__ == "Linear4bit"
    point = torch.randn(64)
    edits = [None, Interpolate(2, point, 0.25)]
    clean, steered = lm.capture(["Hi"] * 2, [2], edits)[2]
    torch.testing.assert_close(steered, 0.75 * clean + 0.25 * point, atol=0.02, rtol=0.02)
    outputs = lm.generate(["Hi"] * 2, edits, max_new_tokens=3, temperature=0)
    assert [output.token_ids for output in outputs] == [greedy(lm, "Hi", edit, 3) for edit in edits]
    keys = {fingerprint(ModelSpec.resolve(tmp_path, quantize=quantize)) for quantize in (None, "4bit")}
    assert len(keys) == 2


def test_a_model_spread_over_devices_gives_what_a_whole_one_does(tiny_folder, tiny_lm):
    first, second = (0, "cpu") if torch.cuda.is_available() else ("cpu", "disk")
    places = dict.fromkeys(["model.embed_tokens", "model.rotary_emb", "model.norm", "lm_head"], first)
    places |= {f"model.layers.{layer}": (first, second)[layer % 2] for layer in range(4)}
    lm = LanguageModel.load(tiny_folder, dtype="float32", device_map=places)
    assert "spread over devices" in lm.plain_reason
    assert tokens_of(lm) == expected_of(tiny_lm)


def test_the_text_model_of_a_multimodal_qwen_checkpoint_is_steered(tmp_path):
    vision = dict(depth=4, hidden_size=16, intermediate_size=16, num_heads=2, out_hidden_size=32)
    config = AutoConfig.for_model("qwen3_5", text_config=SHAPE | EXTRAS["qwen3_5_text"], vision_config=vision)
    torch.manual_seed(0)
    whole = AutoModelForImageTextToText.from_config(config).eval()
    whole.save_pretrained(tmp_path)
    tiny_tokenizer().save_pretrained(tmp_path)
    lm = LanguageModel.load(tmp_path, dtype="float32")
    assert tokens_of(lm) == expected_of(LanguageModel(whole, tiny_tokenizer()))


@pytest.mark.parametrize("template_opens", [True, False])
def test_thinking_is_kept_out_of_the_answer(template_opens):
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.chat_template += "{% if enable_thinking %}<think>{% endif %}" * template_opens
    script = tokenizer.encode(
        "<think>" * (not template_opens) + "hm</think>\nYes<eos>", add_special_tokens=False
    )
    model = tiny_model("qwen3_5_text")
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    steps = iter(script)
    model.lm_head.register_forward_hook(lambda _, __, out: out + 1e4 * torch.eye(len(tokenizer))[next(steps)])
    (output,) = LanguageModel(model, tokenizer, thinking=True).generate(["Hi"], temperature=0)
    assert (output.thinking, output.text, output.token_ids) == ("hm", "Yes", script)


def test_a_loaded_model_is_known_by_its_weights():
    lm = LanguageModel(tiny_model(), tiny_tokenizer())
    before = fingerprint(LoadedSpec.of(lm))
    lm.generate(["Hi"], max_new_tokens=2)
    assert fingerprint(LoadedSpec.of(lm)) == before
    lm.blocks[2].mlp.up_proj.weight.data[0, 0] += 1
    assert fingerprint(LoadedSpec.of(lm)) != before
    lm.blocks[1].register_forward_hook(lambda *_: None)
    with pytest.raises(UserError, match="forward hooks"):
        LoadedSpec.of(lm)
