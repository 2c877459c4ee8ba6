"""Finding the parts of a Hugging Face causal model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn

from steergauge.errors import UserError


def decoder_blocks(model: Any) -> nn.ModuleList:
    """The text stack's blocks. A multimodal checkpoint has a vision tower too, perhaps just as deep."""
    depth = model.config.get_text_config().num_hidden_layers
    for module in model.get_decoder().modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise UserError(f"Cannot find the {depth} decoder blocks of {type(model).__name__}, so cannot edit them.")


@contextmanager
def logits_only_at(model: Any, slots: Tensor) -> Iterator[None]:
    """Make the model give (1, len(slots), vocabulary) logits, through its own scaling and soft-capping."""

    def select(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
        hidden = inputs[0].flatten(0, -2)
        return (hidden[slots.to(hidden.device)][None],)

    with model.get_output_embeddings().register_forward_pre_hook(select):
        yield
