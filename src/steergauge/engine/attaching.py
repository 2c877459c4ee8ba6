"""Edits on a user's own transformers model, for as long as a `with` block lasts."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn
from transformers import Cache, GenerationMixin, UnbatchedClassifierFreeGuidanceLogitsProcessor

from steergauge.engine.loading.architecture import decoder_blocks, text_config, with_hidden
from steergauge.engine.loading.support import CACHE_NAMES, check_supported
from steergauge.engine.passes.prompts import check_edit, listed
from steergauge.engine.steering.editing import edit_slots
from steergauge.engine.steering.edits import RowEdits
from steergauge.engine.steering.rows import GENERATED, PROMPT, UNTOUCHED, Layout, Row, needs_boundary
from steergauge.errors import UserError

Model = TypeVar("Model", bound=nn.Module)


@contextmanager
def attach(model: Model, edits: RowEdits) -> Iterator[Model]:
    """Apply an edit, or a list of them, to every row that `model` reads inside the block.

    In `model.generate`, the prompt is what that call was given. In a direct call, it is all that is read
    with an empty cache. Padding and each row's first token are left alone, and gradients flow. Compiled code
    runs uncompiled inside the block. A cache that was filled before it stays unsteered.
    """
    if not isinstance(model, nn.Module) or not hasattr(model, "get_decoder"):
        raise UserError(
            f"attach takes a transformers model, not a {type(model).__name__}. "
            "For a LanguageModel or a pipeline, pass its `.model`. A traced or exported model is compiled "
            "beyond the reach of hooks."
        )
    check_supported(model.config)
    row, blocks, config = Row((), 0, listed(edits)), decoder_blocks(model), text_config(model.config)
    for edit in row.edits:
        check_edit(edit, config)
    places = _Places(by_phase=any(map(needs_boundary, row.edits)))

    def steer(layer: int, _: nn.Module, __: object, output: Any) -> Any:
        def change(hidden: Tensor) -> Tensor:
            return edit_slots([row], layer, places.layout(hidden), hidden.flatten(0, 1))[0].view(hidden.shape)

        return with_hidden(output, config.hidden_size, change)

    with ExitStack() as stack:
        # Code that was compiled earlier does not see new hooks, and what is compiled now would keep them.
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        inner = getattr(model, "_orig_mod", model)
        holders = [module for module in inner.modules() if blocks[0] in module.modules()]
        for module in holders[: holders.index(blocks)]:
            stack.enter_context(module.register_forward_pre_hook(places.enter, with_kwargs=True))
            stack.enter_context(module.register_forward_hook(places.leave, always_call=True))
            if isinstance(module, GenerationMixin):
                stack.enter_context(_replaced(module, "generate", places.watching(module)))
                if places.by_phase:
                    stack.enter_context(_replaced(module, "init_continuous_batching", _refuse_packing))
        for layer in row.edited_layers:
            # First, so that `output_hidden_states` and other hooks see the edit.
            hook = functools.partial(steer, layer)
            stack.enter_context(blocks[layer].register_forward_hook(hook, prepend=True))
        yield model


class _Places:
    """Where the tokens of the pass in progress stand in their rows, read from the arguments of the call."""

    def __init__(self, by_phase: bool) -> None:
        self.by_phase = by_phase
        """Whether any edit needs the prompt told from what is generated."""
        self.depth = 0
        self.mask: np.ndarray | None = None
        self.positions: np.ndarray | None = None
        self.past = 0
        """Columns that are in the cache."""
        self.read = 0
        """Columns read by the end of the last pass."""
        self.prompt: int | None = None
        """The columns of the prompt, during `generate`."""
        self.start = 0
        self.starts: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        """In direct calls, the prompt is what a cache held when it was first passed in."""

    def watching(self, model: Any) -> Callable[..., Any]:
        """Without a cache, no single pass shows where the prompt ends."""
        generate = model.generate

        @functools.wraps(generate)
        def watched(*arguments: Any, **named: Any) -> Any:
            if self.by_phase and _is_guided(model, [*arguments, *named.values()], named):
                raise _unplaced("Guidance makes a second pass on another prompt")
            names = "attention_mask", "inputs_embeds", "input_ids", "inputs"
            given = (each for each in (*map(named.get, names), *arguments[:1]) if isinstance(each, Tensor))
            earlier, self.prompt = self.prompt, next((each.shape[1] for each in given), 1)
            self.depth = 0  # Ctrl-C in an earlier pass skips `leave`
            try:
                return generate(*arguments, **named)
            finally:
                self.prompt = earlier

        return watched

    def enter(self, module: nn.Module, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        """Only the outermost call counts, since inner ones may get masks that were already expanded."""
        self.depth += 1
        if self.depth > 1:
            return
        given = dict(zip(inspect.signature(module.forward).parameters, arguments, strict=False)) | named
        if "cache" in given and "cu_seq_lens_q" in given:  # continuous batching: its cache has no length
            del given["cache"]
            if self.by_phase:  # its manager is from before the block
                _refuse_packing()
        self.mask, self.positions = (_matrix(given.get(name)) for name in ("attention_mask", "position_ids"))
        caches = map(given.get, (*CACHE_NAMES, "state"))
        self.past = self._cached(cache := next((cache for cache in caches if cache is not None), None))
        key = cache if isinstance(cache, Cache) else self
        self.start = self.starts[key] = min(self.starts.get(key) or self.past, self.past)

    def leave(self, *_: object) -> None:
        self.depth -= 1

    def _cached(self, cache: Any) -> int:
        if cache is None:
            return 0
        try:
            return int(cache.get_seq_length())
        except (AttributeError, ValueError):  # a recurrent state keeps no length
            started = getattr(cache, "has_previous_state", lambda: True)()
            # One that was filled before the block has read at least the first token.
            return max(self.read, hasattr(cache, "has_previous_state")) if started else 0

    def layout(self, hidden: Tensor) -> Layout:
        rows, tokens = hidden.shape[:2]
        mask = self.mask if self.mask is not None and self.mask.shape[1] >= self.past + tokens else None
        self.read = self.past + tokens if mask is None else mask.shape[1]
        columns = np.arange(self.read - tokens, self.read)
        if mask is not None:
            later = ((mask.cumsum(axis=1) > 1) & (mask != 0))[:, -tokens:]
        else:
            later = columns > 0 if self.positions is None else self.positions[:, -tokens:] > 0
        generated = columns >= self.prompt if self.prompt is not None else np.full(tokens, columns[0] > 0)
        age = np.maximum(columns - (self.start if self.prompt is None else self.prompt), 0)
        phase = np.where(later, np.where(generated, GENERATED + age, PROMPT), UNTOUCHED)
        slots = np.arange(rows * tokens)
        return Layout(0 * slots, np.broadcast_to(phase, (rows, tokens)).ravel(), slots.reshape(rows, tokens))


def _is_guided(model: Any, values: list[Any], named: dict[str, Any]) -> bool:
    scales = [named.get("guidance_scale")]
    scales += [getattr(each, "guidance_scale", None) for each in (*values, model.generation_config)]
    processors = [each for value in values if isinstance(value, list) for each in value]
    return next((scale for scale in scales if scale is not None), 1) != 1 or any(
        isinstance(each, UnbatchedClassifierFreeGuidanceLogitsProcessor) for each in processors
    )


def _refuse_packing(*_: object, **__: object) -> None:
    raise _unplaced("Continuous batching, as in generate_batch, packs many requests into one row")


def _unplaced(cause: str) -> UserError:
    return UserError(
        f"{cause}, so attach cannot tell a prompt from generated tokens. "
        "Use a plain `generate`, or edits with positions='all' that do not fade."
    )


def _matrix(value: object) -> np.ndarray | None:
    return value.long().cpu().numpy() if isinstance(value, Tensor) and value.ndim == 2 else None


@contextmanager
def _replaced(module: nn.Module, name: str, value: object) -> Iterator[None]:
    own = {name: vars(module)[name]} if name in vars(module) else {}
    vars(module)[name] = value
    try:
        yield
    finally:
        del vars(module)[name]
        vars(module).update(own)
