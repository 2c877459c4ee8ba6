"""The path that fits any architecture: the model as it is, with its own cache and passing hooks."""

import inspect
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from steergauge.engine.loading.architecture import (
    decoder_blocks,
    evaluating,
    input_device,
    logits_only_at,
    rope_settings,
    text_config,
    with_hidden,
)
from steergauge.engine.loading.support import CACHE_NAMES, UNCACHED, UNPADDED
from steergauge.engine.steering.rows import (
    UNTOUCHED,
    Layout,
    Row,
    clamped_positions,
    lengths,
    phases,
    token_matrix,
)
from steergauge.engine.steering.trace import Decoder, StepEditor, Trace
from steergauge.errors import UserError

Visit = Callable[[int, Tensor], Tensor]


class PlainBackend:
    def __init__(self, model: Any, cached: bool = True) -> None:
        self.model = model
        self.config = text_config(model.config)
        self.cached = cached and self.config.model_type not in UNCACHED
        self.blocks = decoder_blocks(model)
        self.device = input_device(model)
        long = (rope for rope in rope_settings(self.config) if rope.get("rope_type") == "longrope")
        self.switch = min((rope["original_max_position_embeddings"] for rope in long), default=math.inf)
        """In a batch longer than this, LongRoPE gives every token other position embeddings."""
        arguments = inspect.signature(model.forward).parameters
        self.takes_positions = "position_ids" in arguments and self.config.model_type not in UNPADDED
        self.cache_name = next((name for name in CACHE_NAMES if name in arguments), "past_key_values")

    @cached_property
    def can_pad_left(self) -> bool:
        """A recurrent state would take padding in, so such models generate from equal-length prompts."""
        kinds = set(getattr(self.config, "layer_types", None) or ())
        stateful = getattr(self.model, "_is_stateful", False)
        return self.takes_positions and not stateful and kinds <= {"full_attention", "sliding_attention"}

    def group(self, row: Row, new_tokens: int) -> int:
        length = len(row.tokens)
        if self._crosses(row, new_tokens) or (new_tokens and self.cached and not self.can_pad_left):
            return 1 + length
        return int(length > self.switch)

    def _crosses(self, row: Row, new_tokens: int) -> bool:
        """Whether the row outgrows `switch`, at which all that is cached goes out of date."""
        return len(row.tokens) <= self.switch < len(row.tokens) + new_tokens - 1

    def read(self, trace: Trace, wanted: np.ndarray) -> tuple[Tensor, np.ndarray]:
        # Padding on the right cannot reach a real token in any causal model.
        tokens, layout = _pad(trace.rows, left=False)
        slots = torch.as_tensor(layout.slots[wanted[:, 0], wanted[:, 1]])
        with (
            logits_only_at(self.model, slots),
            self.visiting(partial(trace.visit, layout=layout), trace.layers),
        ):
            logits = self.model(input_ids=self.tensor(tokens), use_cache=False).logits[0]
        return logits, np.arange(len(wanted))

    def start(self, trace: Trace, new_tokens: int) -> tuple[Tensor, Decoder]:
        if not self.cached or self._crosses(trace.rows[0], new_tokens):
            uncached = UncachedDecoder(self, trace.rows)
            return uncached.read(trace), uncached
        decoder = PlainDecoder(self, trace.rows)
        return decoder.read_prompts(trace), decoder

    def release(self) -> None:
        """Nothing is kept."""

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    @contextmanager
    def visiting(self, visit: Visit, needed: Collection[int] = ()) -> Iterator[None]:
        """Pass each block's output through `visit`, and leave the model as it was, whatever happens."""

        awaited = sorted(needed)

        def require_run(before: int) -> None:
            if awaited and awaited[0] < before:
                raise UserError(
                    f"This model skips block {awaited[0]} when it reads text. Choose another layer."
                )

        def hook(layer: int, _: nn.Module, __: object, output: Any) -> Any:
            def change(hidden: Tensor) -> Tensor:
                return visit(layer, hidden.flatten(0, 1)).view(hidden.shape)

            require_run(before=layer)
            if layer in awaited:
                awaited.remove(layer)
            return with_hidden(output, self.config.hidden_size, change)

        with evaluating(self.model), ExitStack() as stack:
            for layer, block in enumerate(self.blocks):
                stack.enter_context(block.register_forward_hook(partial(hook, layer)))
            yield
        require_run(before=len(self.blocks))


class PlainDecoder:
    def __init__(self, backend: PlainBackend, rows: Sequence[Row]) -> None:
        self.backend = backend
        self.active = np.arange(len(rows))
        sizes = lengths(rows)
        self.mask = backend.tensor(np.arange(sizes.max()) >= (sizes.max() - sizes)[:, None]).long()
        self.cache: Any = None

    def read_prompts(self, trace: Trace) -> Tensor:
        tokens, layout = _pad(trace.rows, left=True)
        devices = {}

        def visit(layer: int, hidden: Tensor) -> Tensor:
            devices[layer] = hidden.device  # under `device_map` they differ by layer
            return trace.visit(layer, hidden, layout)

        with logits_only_at(self.backend.model, torch.as_tensor(layout.slots[:, -1])):
            logits = self._forward(self.backend.tensor(tokens), visit, trace.layers)[0]
        self.editor = StepEditor(trace.rows, self.active, devices)
        return logits

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        self.mask = nn.functional.pad(self.mask, (0, 1), value=1)
        visit = partial(self.editor.visit, position=self.mask.sum(dim=-1) - 1)
        logits = self._forward(tokens[:, None].to(self.backend.device), visit)[:, -1]
        return logits, self.editor.take_injected(logits)

    def drop(self, finished: np.ndarray, steps_left: int) -> None:
        """Not every architecture's cache can lose a row, so finished rows stay."""

    def _forward(self, tokens: Tensor, visit: Visit, needed: Collection[int] = ()) -> Tensor:
        backend = self.backend
        inputs: dict[str, Any] = {backend.cache_name: self.cache}
        if backend.takes_positions:
            positions = (self.mask.cumsum(-1) - 1).clamp_min(0)[:, -tokens.shape[1] :]
            inputs |= {"position_ids": positions, "attention_mask": self.mask}
        with backend.visiting(visit, needed):
            output = backend.model(input_ids=tokens, use_cache=True, **inputs)
        self.cache = output[backend.cache_name]
        return output.logits


class UncachedDecoder:
    """Reads each row anew at every step."""

    def __init__(self, backend: PlainBackend, rows: Sequence[Row]) -> None:
        self.backend = backend
        self.rows = rows
        self.active = np.arange(len(rows))

    def read(self, trace: Trace) -> Tensor:
        return self.backend.read(trace, np.column_stack([np.arange(len(self.rows)), lengths(self.rows) - 1]))[
            0
        ]

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        grown = zip(self.rows, tokens.tolist(), strict=True)
        self.rows = [replace(row, tokens=(*row.tokens, token)) for row, token in grown]
        logits = self.read(trace := Trace(self.rows))
        return logits, torch.as_tensor(trace.injected()[:, -1], dtype=torch.float32, device=logits.device)

    def drop(self, finished: np.ndarray, steps_left: int) -> None:
        self.rows = [row for row, done in zip(self.rows, finished, strict=True) if not done]
        self.active = self.active[~finished]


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
