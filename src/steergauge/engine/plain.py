"""The path that fits any architecture: the model as it is, with its own cache and passing hooks."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from steergauge.engine.architecture import decoder_blocks, logits_only_at, with_hidden
from steergauge.engine.rows import UNTOUCHED, Layout, Row, clamped_positions, lengths, phases, token_matrix
from steergauge.engine.trace import StepEditor, Trace

Visit = Callable[[int, Tensor], Tensor]


class PlainBackend:
    def __init__(self, model: Any) -> None:
        self.model = model
        self.blocks = decoder_blocks(model)
        self.device = model.get_input_embeddings().weight.device
        if self.device.type == "meta":  # offloaded: accelerate moves the inputs
            self.device = torch.device("cpu")
        arguments = inspect.signature(model.forward).parameters
        self.takes_positions = "position_ids" in arguments
        self.cache_name = "cache_params" if "cache_params" in arguments else "past_key_values"

    @property
    def can_pad_left(self) -> bool:
        """A recurrent state would take padding in, so such models generate from equal-length prompts."""
        kinds = set(getattr(self.model.config.get_text_config(), "layer_types", None) or ())
        stateful = getattr(self.model, "_is_stateful", False)
        return self.takes_positions and not stateful and kinds <= {"full_attention", "sliding_attention"}

    def read(self, trace: Trace, wanted: np.ndarray) -> tuple[Tensor, np.ndarray]:
        # Padding on the right cannot reach a real token in any causal model.
        tokens, layout = _pad(trace.rows, left=False)
        slots = torch.as_tensor(layout.slots[wanted[:, 0], wanted[:, 1]])
        with logits_only_at(self.model, slots), self.visiting(partial(trace.visit, layout=layout)):
            logits = self.model(input_ids=self.tensor(tokens), use_cache=False).logits[0]
        return logits, np.arange(len(wanted))

    def start(self, trace: Trace, new_tokens: int) -> tuple[Tensor, "PlainDecoder"]:
        decoder = PlainDecoder(self, trace.rows)
        return decoder.read_prompts(trace), decoder

    def release(self) -> None:
        """Nothing is kept."""

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    @contextmanager
    def visiting(self, visit: Visit) -> Iterator[None]:
        """Pass each block's output through `visit`, and leave the model as it was, whatever happens."""

        def hook(layer: int, _: nn.Module, __: object, output: Any) -> Any:
            return with_hidden(output, lambda hidden: visit(layer, hidden.flatten(0, -2)).view(hidden.shape))

        with ExitStack() as stack:
            for module in self.model.modules():
                if module.training:
                    module.training = False
                    stack.callback(setattr, module, "training", True)
            for layer, block in enumerate(self.blocks):
                stack.enter_context(block.register_forward_hook(partial(hook, layer)))
            yield


class PlainDecoder:
    def __init__(self, backend: PlainBackend, rows: Sequence[Row]) -> None:
        self.backend = backend
        self.active = np.arange(len(rows))
        sizes = lengths(rows)
        self.mask = backend.tensor(np.arange(sizes.max()) >= (sizes.max() - sizes)[:, None]).long()
        self.cache: Any = None

    def read_prompts(self, trace: Trace) -> Tensor:
        tokens, layout = _pad(trace.rows, left=True)
        devices = []

        def visit(layer: int, hidden: Tensor) -> Tensor:
            devices.append(hidden.device)  # under `device_map` they differ by layer
            return trace.visit(layer, hidden, layout)

        with logits_only_at(self.backend.model, torch.as_tensor(layout.slots[:, -1])):
            logits = self._forward(self.backend.tensor(tokens), visit)[0]
        self.editor = StepEditor(trace.rows, self.active, devices)
        return logits

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        self.mask = nn.functional.pad(self.mask, (0, 1), value=1)
        logits = self._forward(tokens[:, None].to(self.backend.device), self.editor.visit)[:, -1]
        return logits, self.editor.take_injected(logits)

    def drop(self, finished: np.ndarray, steps_left: int) -> None:
        """Not every architecture's cache can lose a row, so finished rows stay."""

    def _forward(self, tokens: Tensor, visit: Visit) -> Tensor:
        backend = self.backend
        inputs: dict[str, Any] = {backend.cache_name: self.cache}
        if backend.takes_positions:
            positions = (self.mask.cumsum(-1) - 1).clamp_min(0)[:, -tokens.shape[1] :]
            inputs |= {"position_ids": positions, "attention_mask": self.mask}
        with backend.visiting(visit):
            output = backend.model(input_ids=tokens, use_cache=True, **inputs)
        self.cache = output[backend.cache_name]
        return output.logits


def _pad(rows: Sequence[Row], *, left: bool) -> tuple[np.ndarray, Layout]:
    sizes = lengths(rows)
    longest = sizes.max()
    start = (longest - sizes if left else 0 * sizes)[:, None]
    position = np.arange(longest) - start
    tokens = np.take_along_axis(token_matrix(rows, 0), position % longest, axis=1)
    prompt_lengths = np.array([[row.prompt_length] for row in rows])
    phase = np.where(position < sizes[:, None], phases(position, prompt_lengths), UNTOUCHED)
    slots = longest * np.arange(len(rows))[:, None] + start + clamped_positions(sizes)
    return tokens, Layout(np.arange(len(rows)).repeat(longest), phase.ravel(), slots)
