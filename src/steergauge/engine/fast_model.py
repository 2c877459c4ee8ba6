"""A stand-in for the model that shares its weights, and takes the shortcuts that the original is spared.

It is the checkpoint's own modules, and differs in three ways: attention goes to the pass in progress,
that pass sees each block's output, and linear and norm layers are swapped for faster equivalents.
"""

import copy
from itertools import chain
from typing import Any, Protocol

import psutil
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AttentionInterface

from steergauge.engine.architecture import decoder_blocks
from steergauge.engine.attention import Rule

FAMILIES = frozenset({"llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3", "gemma3_text"})
"""Architectures in which tokens meet only in causal attention. Each is tested against the plain path."""

_FIXED_ROPE = {"default", "linear", "llama3", "yarn"}  # the others depend on the longest row in the batch
_ATTENTION = "steergauge"
# Not cuDNN, which stops to build a plan for every new shape.
_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

Rotation = tuple[Tensor, Tensor]


class Pass(Protocol):
    """One forward pass of the fast model, over tokens packed into a single sequence."""

    def rotation(self, rotation: Rotation) -> Rotation:
        """The position embeddings for the next block, from those of the input tokens."""

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, rule: Rule) -> Tensor:
        """All are (slots, heads, size), and so is the result."""

    def visit(self, layer: int, hidden: Tensor) -> Tensor:
        """What follows block `layer`, from its (slots, width) output."""


def why_no_fast_model(model: Any) -> str | None:
    """The reason that `model` must take the plain path, if there is one."""
    config = model.config.get_text_config()
    if model.config.model_type not in FAMILIES or not type(model).__module__.startswith(
        "transformers.models."
    ):
        return f"the shortcuts are not tested on {type(model).__name__}"
    rope = config.rope_parameters
    ropes = [rope] if "rope_type" in rope else rope.values()
    if any(each["rope_type"] not in _FIXED_ROPE for each in ropes):
        return "its position embeddings depend on the length of the batch"
    if getattr(config, "use_bidirectional_attention", False):
        return "its attention is not causal"
    if getattr(model, "is_quantized", False):
        return "it is quantised"
    if any(has_foreign_hooks(module) or "forward" in vars(module) for module in model.modules()):
        return "it is spread over devices, or has hooks of its own"
    return None


def has_foreign_hooks(module: nn.Module) -> bool:
    hooks = chain(module._forward_hooks.values(), module._forward_pre_hooks.values())
    return any(not getattr(hook, "__module__", "").startswith("transformers.") for hook in hooks)


def weights_stamp(model: nn.Module) -> list[tuple[int, int]]:
    """Changes when a weight is replaced, moved or updated, after which a fast model is out of date."""
    tensors = chain(model.parameters(), model.buffers())
    return [(each.data_ptr(), 0 if each.is_inference() else each._version) for each in tensors]


def make_fast_model(model: Any) -> Any:
    AttentionInterface.register(_ATTENTION, _attention)
    shared = {id(tensor): tensor for tensor in chain(model.parameters(), model.buffers())}
    fast = copy.deepcopy(model, memo=shared).eval()
    for module in fast.modules():
        if hasattr(module, "config"):
            module.config._attn_implementation = _ATTENTION
    pack = worth_packing(model)
    for parent in [fast, *fast.get_decoder().modules()]:
        for name, child in parent.named_children():
            if pack and type(child) is nn.Linear:
                setattr(parent, name, PackedLinear(child))
            elif model.device.type == "cuda" and type(child).__name__.endswith("RMSNorm"):
                setattr(parent, name, FusedNorm(child))
    blocks = decoder_blocks(fast)
    for layer, block in enumerate(blocks):
        blocks[layer] = Watched(block, layer)
    return fast


def run_fast_model(fast: Any, tokens: Tensor, positions: Tensor, current: Pass) -> Tensor:
    """(slots, vocabulary) logits for packed tokens."""
    with sdpa_kernel(_KERNELS):
        output = fast(input_ids=tokens[None], position_ids=positions[None], use_cache=False, current=current)
    return output.logits[0]


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: None, *, current: Pass, **asked: Any
) -> tuple[Tensor, None]:
    rule = Rule(asked["scaling"], asked.get("sliding_window"), asked.get("softcap"))
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    return current.attend(module.layer_idx, query, key, value, rule)[None], None


class Watched(nn.Module):
    """A decoder block whose output goes through the current pass, which may also add tokens to it."""

    def __init__(self, block: nn.Module, layer: int) -> None:
        super().__init__()
        self.block = block
        self.layer = layer

    def forward(self, hidden: Tensor, *, current: Pass, position_embeddings: Rotation, **rest: Any) -> Tensor:
        rotation = current.rotation(position_embeddings)
        output = self.block(hidden, current=current, position_embeddings=rotation, **rest)
        return current.visit(self.layer, output[0])[None]


def worth_packing(model: Any) -> bool:
    if model.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    native = model.dtype == torch.float32 or (
        model.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    # Packing is a second copy of the weights. Total memory decides, not free memory, so that runs agree.
    return native and 5 * model.get_memory_footprint() < psutil.virtual_memory().total


class PackedLinear(nn.Module):
    """A linear layer whose weight is laid out for oneDNN once, and not at every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 128)
        self.weight = linear.weight
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


class FusedNorm(nn.Module):
    """RMSNorm in a few kernels, rounding where the original does."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        self.gemma = type(norm).__name__.startswith("Gemma")
        self.epsilon = norm.eps if self.gemma else norm.variance_epsilon
        self.gain = 1.0 + norm.weight.detach().float() if self.gemma else norm.weight.detach()

    def forward(self, hidden: Tensor) -> Tensor:
        if self.gemma:
            return torch.rms_norm(hidden.float(), self.gain.shape, self.gain, self.epsilon).to(hidden.dtype)
        return self.gain * torch.rms_norm(hidden, self.gain.shape, None, self.epsilon)
