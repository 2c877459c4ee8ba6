"""Finding the parts of a Hugging Face causal model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn

from steergauge.errors import UserError


def text_config(config: Any) -> Any:
    return config.get_text_config()


def with_hidden(output: Any, change: Callable[[Tensor], Tensor]) -> Any:
    """A block's output with its activations changed. Some blocks give more, after the activations."""
    if isinstance(output, Tensor):
        return change(output)
    return type(output)((change(output[0]), *output[1:]))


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


@contextmanager
def computed_only_at(module: nn.Module, slots: Tensor) -> Iterator[None]:
    """Make a module that treats each of (1, tokens, width) by itself give zeros, but at `slots`."""
    lengths = []

    def select(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
        lengths.append(inputs[0].shape[1])
        return (inputs[0].index_select(1, slots),)

    def spread(_: nn.Module, __: object, output: Tensor) -> Tensor:
        return output.new_zeros(1, lengths.pop(), output.shape[2]).index_copy_(1, slots, output)

    with module.register_forward_pre_hook(select), module.register_forward_hook(spread):
        yield


def check_layer(layer: int, layers: int, model: str = "this model") -> None:
    if not 0 <= layer < layers:
        raise UserError(
            f"Layer {layer} is out of range: {model} has {layers} layers. Choose one from 0 to {layers - 1}."
        )
