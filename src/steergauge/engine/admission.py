"""Which models may take the fast path."""

from typing import Any

from steergauge.engine.architecture import rope_settings
from steergauge.engine.identity import has_foreign_hooks, is_foreign
from steergauge.engine.support import ALSO_FAST

FAMILIES = frozenset({"llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3", "gemma3_text"})
"""Architectures in which tokens meet only in causal attention. Each is tested against the plain path."""

_FIXED_ROPE = {"default", "linear", "llama3", "yarn"}  # the others depend on the longest row in the batch


def why_not_fast(config: Any) -> str | None:
    """The reason that a model of this configuration must take the plain path, if there is one."""
    text = config.get_text_config()
    if not {config.model_type, text.model_type} <= FAMILIES | ALSO_FAST:
        return f"the shortcuts are not tested on {config.model_type}"
    if any(each["rope_type"] not in _FIXED_ROPE for each in rope_settings(text)):
        return "its position embeddings depend on the length of the batch"
    return "its layers differ in shape" if getattr(text, "is_heterogeneous", False) else None


def why_no_fast_model(model: Any) -> str | None:
    """The same, of a model as it was loaded and has since been altered."""
    if not type(model).__module__.startswith("transformers.models."):
        return f"the shortcuts are not tested on {type(model).__name__}"
    if reason := why_not_fast(model.config):
        return reason
    if getattr(model, "is_quantized", False):
        return "it is quantised"
    if any(has_foreign_hooks(module) or "forward" in vars(module) for module in model.modules()):
        return "it is spread over devices, or has hooks of its own"
    if (foreign := next(filter(is_foreign, model.modules()), None)) is not None:
        return f"it has an adapter or a layer of its own ({type(foreign).__name__})"
    return None
