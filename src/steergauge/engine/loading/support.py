"""What a model's configuration does not say, and the sweep over transformers' architectures showed."""

from typing import Any

from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from steergauge.errors import UserError


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


_READS_AHEAD = "its tokens see those that follow them"
_REFUSALS = {
    "it reads or writes more than text": (
        "blip-2 emu3 instructblip instructblipvideo musicgen musicgen_melody shieldgemma2"
    ),
    "it only drafts tokens for another model": "gemma4_assistant gemma4_unified_assistant",
    "it has no single stack of blocks that each token passes once": (
        "blt dory hrm_text inkling2_loop inkling2_loop_text longcat_flash"
    ),
    "it keeps several residual streams": (
        "deepseek_v4 gemma3n gemma3n_text hy_v4 prophetnet qwen4 qwen4_exp qwen4_exp_text qwen4_moe "
        "qwen4_moe_text qwen4_text reformer"
    ),
    _READS_AHEAD: "cpmant paligemma xlm xlnet",
}
_REFUSED = {kind: reason for reason, kinds in _REFUSALS.items() for kind in _kinds(kinds)}

UNCACHED = _kinds("git moshi openai-gpt recurrent_gemma rwkv xlstm")
"""These give no cache back, or one that changes the result."""

CACHE_NAMES = ("cache_params", "past_key_values", "cache")
"""What a model's `forward` calls its cache. Later versions of transformers use only the last."""

UNPADDED = _kinds("camembert data2vec-text roberta roberta-prelayernorm xlm-roberta xlm-roberta-xl xmod")
"""These do not count positions from 0, so they are given none, and no padding on the left."""


def check_supported(config: Any) -> None:
    kind = config.model_type
    reason = _REFUSED.get(kind) or _REFUSED.get((text := config.get_text_config()).model_type)
    if not reason and getattr(text, "use_bidirectional_attention", None) in (True, "all"):
        reason = _READS_AHEAD
    if reason:
        raise UserError(f"A '{kind}' model cannot be steered, because {reason}. Choose another model.")
    encoder = kind in MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", True)
    if encoder or config.is_encoder_decoder:
        raise UserError(
            f"This '{kind}' model has an encoder, which reads ahead. Name a causal language model."
        )
