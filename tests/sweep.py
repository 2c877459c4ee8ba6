"""Every causal architecture in the installed transformers, on tiny random weights, against plain hooks.

`make sweep` runs it. Results are kept in the file given, so that it resumes; name architectures to redo them.
"""

import json
import signal
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch
import transformers
from graphs_on_cpu import imitate_graphs
from reference import forward
from tiny import tiny_tokenizer
from transformers import CONFIG_MAPPING, AutoModelForImageTextToText, PreTrainedConfig
from transformers.models.auto import modeling_auto

from steergauge import Add, LanguageModel, UserError, attach
from steergauge.engine import incidents
from steergauge.engine.agreement import Trial, mixed_edits
from steergauge.engine.backends.kernels import NO_COMPILER
from steergauge.engine.backends.plain import PlainBackend
from steergauge.engine.loading.checkpoint import model_class
from steergauge.engine.loading.memory import weight_bytes
from steergauge.engine.loading.support import check_supported
from steergauge.engine.spec import ModelSpec

MOST_PARAMETERS = 100_000_000
MOST_SECONDS = 60
LAYERS = 4

# Set wherever a configuration has the name. Windows and chunks are shorter than the prompts.
SIZES = {
    32: """hidden_size d_model n_embd embed_dim emb_dim embedding_size word_embed_proj_dim embedding_dim
        attention_hidden_size lru_width input_embedding_size output_embedding_size projection_dim
        out_hidden_size text_hidden_size encoder_hidden_size""",
    48: """intermediate_size ffn_dim d_ff dff n_inner d_inner decoder_ffn_dim encoder_ffn_dim ffn_hidden_size
        intermediate_size_mlp dense_intermediate_size dim_ff mlp_dim prefix_dense_intermediate_size""",
    16: """moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size kv_lora_rank
        expert_ffn_hidden_size moe_shared_expert_intermediate_size q_lora_rank o_lora_rank index_head_dim""",
    8: """head_dim global_head_dim swa_head_dim d_head dim_head kv_channels v_head_dim qk_rope_head_dim
        qk_nope_head_dim linear_key_head_dim linear_value_head_dim linear_head_dim mamba_d_head state_size
        hidden_size_per_layer_input mamba_d_state ssm_state_size mamba_n_heads chunk_size mamba_chunk_size""",
    6: "sliding_window sliding_window_size attention_chunk_size attention_window_size window_size",
    4: """num_attention_heads n_head n_heads num_heads attention_heads decoder_attention_heads rotary_dim
        encoder_attention_heads num_experts num_local_experts n_routed_experts moe_num_experts zero_expert_num
        linear_num_value_heads linear_num_heads index_n_heads
        num_hidden_layers n_layer n_layers num_layers decoder_layers encoder_layers depth num_blocks""",
    2: """num_key_value_heads linear_num_key_heads num_experts_per_tok moe_topk moe_k top_k_experts o_groups
        num_experts_per_token""",
    1: "n_group topk_group n_groups mamba_n_groups first_k_dense_replace num_dense_layers n_shared_experts",
    261: "vocab_size vocab_size_per_layer_input unpadded_vocab_size",
    256: "max_position_embeddings n_positions max_seq_len",
}
TINY = {name: size for size, names in SIZES.items() for name in names.split()}
TINY |= dict(pad_token_id=0, bos_token_id=1, eos_token_id=2, is_decoder=True, use_sliding_window=True)
TWO_KINDS = ["sliding_attention", "full_attention"] * 2
OWN = {
    "bailing_hybrid": dict(num_expert_group=1),
    "cohere_compass_text": dict(
        layer_types=["full_attention"] * 4,
        rope_parameters={
            "full_attention": dict(rope_type="default", rope_theta=1e4, mrope_section=[2, 1, 1])
        },
    ),
    "bamba": dict(attn_layer_indices=[1, 3]),
    "dbrx": dict(attn_config=dict(kv_n_heads=2, rope_theta=1e4, clip_qkv=8.0)),
    "dots3_note_audio_encoder": dict(adapter_input_size=32, adapter_output_size=32),
    "dots3_note_vision_encoder": dict(adapter_in_dim=32, adapter_out_dim=32),
    "gemma3": dict(image_token_index=4),
    "mllama_text_model": dict(cross_attention_layers=[]),
    "falcon_h1": dict(mamba_d_ssm=64),
    "gpt_neo": dict(attention_types=[[["global", "local"], 2]]),
    "granitemoehybrid": dict(layer_types=["mamba", "attention"] * 2),
    "jamba": dict(attn_layer_period=2, attn_layer_offset=1),
    "lfm2": dict(layer_types=["conv", "full_attention"] * 2),
    "lfm2_moe": dict(layer_types=["conv", "full_attention"] * 2),
    "mamba2": dict(num_heads=8),
    "radio": dict(video_temporal_patch_size=2),
    "xmod": dict(default_language="en_XX"),
    "zamba": dict(attention_hidden_size=64, attention_head_dim=16, layers_block_type=["mamba", "hybrid"] * 2),
    "zamba2": dict(attention_hidden_size=64, attention_head_dim=16, hybrid_layer_ids=...),
    "zaya": dict(num_experts_per_tok=1),
}
"""What the names above do not settle."""


def shrunk(config):
    """Arguments for a tiny configuration of the same kind, with each kind of layer that it has."""
    given = {name: value for name, value in vars(config).items() if name[0] != "_"}
    depth = getattr(config, "num_hidden_layers", None)
    options = {}
    for name, value in given.items():
        if isinstance(value, PreTrainedConfig):
            options[name] = shrunk(value) | {"model_type": value.model_type}
        elif name in TINY and not (value is None and name.endswith(("lora_rank", "chunk_size"))):
            options[name] = [TINY[name]] * LAYERS if isinstance(value, list) else TINY[name]
        elif isinstance(value, list) and len(value) == depth:
            kinds = [each for index, each in enumerate(value) if each not in value[:index]]
            options[name] = (kinds * LAYERS)[:LAYERS]
    if "kv_lora_rank" in given and "num_key_value_heads" in given:
        options["num_key_value_heads"] = 4
    return {k: v for k, v in (options | OWN.get(config.model_type, {})).items() if v is not ...}


def build(kind):
    with suppress(AttributeError):  # refused by its name alone, as some have no default configuration
        check_supported(SimpleNamespace(model_type=kind))
    default = CONFIG_MAPPING[kind]()
    config = CONFIG_MAPPING[kind](**shrunk(default))
    if config.is_encoder_decoder and kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
        config.is_encoder_decoder = False  # as their decoders are saved
    check_supported(config)
    # This one is published whole, and its text stack is loaded from that.
    loader = AutoModelForImageTextToText if kind == "mllama" else model_class(config)
    with torch.device("meta"):
        planned = loader.from_config(config)
    if (size := sum(each.numel() for each in [*planned.parameters(), *planned.buffers()])) > MOST_PARAMETERS:
        raise ValueError(f"it still has {size:,} parameters")
    torch.manual_seed(0)
    model = loader.from_config(config).float().eval()
    for weight in model.parameters():  # many start at 0 or 1, or too small to matter, which would hide faults
        if weight.is_floating_point():
            weight.data += (0.15 if weight.ndim > 1 else 0.1) * torch.randn_like(weight)
    model(input_ids=torch.tensor([[1, 5, 6, 7]]), use_cache=False)
    return model


def compare(lm):
    """Raises unless logits, tokens and activations are those of plain hooks on one uncached row."""
    trial = Trial(lm)
    assert not (fault := trial.verdict(trial.difference(lm))), fault
    prompts, edits = [[1, 9, 8], list(range(20, 31))], [list(each) for each in mixed_edits(lm)[2:4]]
    outputs = lm.generate(prompts, edits, max_new_tokens=4, temperature=0, stop_tokens=[], measure=False)
    captured = lm.capture(prompts, [1], edits)[1]
    for prompt, edit, output, found in zip(prompts, edits, outputs, captured, strict=True):
        logits, hidden = forward(lm, prompt + output.token_ids[:-1], len(prompt), edit)
        assert output.token_ids == logits[len(prompt) - 1 :].argmax(-1).tolist(), "other tokens"
        torch.testing.assert_close(found, hidden[1][len(prompt) - 1], atol=2e-3, rtol=2e-3)
    clean = forward(lm, prompt + output.token_ids[:-1], len(prompt), None)[0]
    assert not torch.allclose(logits, clean, atol=1e-3), "edits have no effect"
    with attach(lm.model, edits[0]):
        attached = lm.model(input_ids=torch.tensor([prompts[0]]), use_cache=False).logits[0]
    torch.testing.assert_close(attached, forward(lm, prompts[0], 3, edits[0])[0], atol=2e-3, rtol=2e-3)
    if lm.path != "uncached":
        compare_attached(lm, prompts[0])
    return trial


def compare_attached(lm, prompt):
    """`attach` must know a token after the model's own cache for a generated one."""
    edit = Add([1], torch.randn(lm.width), 0.5, positions="generated")
    name = (plain := PlainBackend(lm.model)).cache_name
    place = {"position_ids": torch.tensor([[len(prompt)]])} if plain.takes_positions else {}  # Bamba needs it
    with attach(lm.model, edit):
        cache = lm.model(input_ids=torch.tensor([prompt]), use_cache=True)[name]
        found = lm.model(input_ids=torch.tensor([[9]]), use_cache=True, **{name: cache}, **place).logits
    expected = forward(lm, [*prompt, 9], len(prompt), [edit])[0][-1]
    torch.testing.assert_close(found[0, -1], expected, atol=2e-3, rtol=2e-3)


def examine(kind):
    """An outcome, and a note on it."""
    try:
        try:
            model = build(kind)
        except UserError:
            raise
        except Exception as error:
            return "not built", brief(error)
        with tempfile.TemporaryDirectory() as folder:
            model.save_pretrained(folder)
            tiny_tokenizer().save_pretrained(folder)
            with patch("steergauge.engine.loading.checkpoint.load_tokenizer", return_value=tiny_tokenizer()):
                spec = ModelSpec.resolve(folder, dtype="float32", device="cpu")
                lm = LanguageModel(*spec.checkpoint())
            assert (spec.layers, spec.width) == (lm.layers, lm.width), "planned with another shape"
            assert weight_bytes(spec.config(), 4, quantized=False)
        trial = compare(lm)
    except UserError as error:
        return "refused", str(error).replace(f"'{kind}'", "…")
    except Exception as error:
        return "WRONG", brief(error)
    if (path := lm.path) == "fast":
        with pytest.MonkeyPatch.context() as patches:
            imitate_graphs(patches)
            met = []
            with incidents.listening(met.append):
                fault = trial.verdict(trial.difference(lm))
        met = [each for each in met if each != NO_COMPILER]  # the imitation takes the kernels away
        if fault or met:
            return "WRONG", f"With imitated CUDA graphs: {fault or met[0]}"
        return path, ""
    return path, f"Because {lm.plain_reason}."


def brief(error):
    return f"{type(error).__name__}: {' '.join(str(error).split())[:230]}"


def too_slow(*_):
    raise TimeoutError(f"more than {MOST_SECONDS} s")


def architectures():
    """The causal ones, and the multimodal ones that have a text stack."""
    kinds = list(modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
    for kind in modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES.keys() - set(kinds):
        try:
            model_class(CONFIG_MAPPING[kind]())
        except Exception:  # refused, or with no default configuration
            continue
        kinds.append(kind)
    return sorted(kinds)


def main(file, *again):
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    transformers.logging.disable_progress_bar()
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    signal.signal(signal.SIGPROF, too_slow)
    file = Path(file)
    file.parent.mkdir(parents=True, exist_ok=True)
    results = json.loads(file.read_text()) if file.exists() else {}
    for kind in again or [kind for kind in architectures() if kind not in results]:
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
        results[kind] = examine(kind)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(kind, *results[kind], file=sys.stderr, flush=True)
        file.write_text(json.dumps(results, indent=1))
    groups = defaultdict(list)
    for kind, (outcome, note) in sorted(results.items()):
        groups[outcome, note].append(kind)
    for (outcome, note), kinds in sorted(groups.items()):
        print(f"{outcome}: {', '.join(kinds)}" + f"\n    {note}" * bool(note))
    counts = Counter(outcome for outcome, _ in results.values())
    print(f"transformers {transformers.__version__}: {len(results)} architectures, {dict(counts)}")
    return bool(counts["WRONG"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
