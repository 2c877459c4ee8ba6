"""A loaded model, and the path by which it is run."""

import copy
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, Self

from steergauge.engine import incidents
from steergauge.engine.agreement import examine
from steergauge.engine.backends.admission import needs_examination, unwrapped, why_no_fast_model
from steergauge.engine.backends.fast_model import fast_model_stamp
from steergauge.engine.backends.plain import PlainBackend
from steergauge.engine.backends.shared import SharedBackend
from steergauge.engine.backends.structure import has_experts
from steergauge.engine.loading.architecture import decoder_blocks, input_device, text_config
from steergauge.engine.loading.checkpoint import (
    DeviceMap,
    expand_home,
    load_checkpoint,
    named_stop_tokens,
    resolve_revision,
)
from steergauge.engine.loading.hardware import choose_device, choose_dtype, require_device, spare_memory
from steergauge.engine.loading.identity import stamp
from steergauge.engine.loading.memory import row_bytes
from steergauge.engine.loading.support import UNCACHED, check_supported
from steergauge.engine.loading.templates import ChatTemplate
from steergauge.engine.passes.batching import Batcher
from steergauge.engine.passes.prompts import AnyPrompt, Prompter
from steergauge.engine.steering.trace import Backend


class Runtime:
    """All of a `LanguageModel` but what is asked of it."""

    OPTIONS = "thinking", "shortcuts", "cuda_graphs"

    def __init__(
        self,
        model: Any,
        tokenizer: Any,
        *,
        thinking: bool = False,
        shortcuts: bool = True,
        cuda_graphs: bool = True,
    ) -> None:
        """Wrap a loaded model, which is left as it is. `shortcuts=False` forces the plain path."""
        check_supported(model.config)
        self.model = model
        self.name: str = model.name_or_path or type(model).__name__
        self.tokenizer = tokenizer
        self.thinking = thinking
        self.shortcuts = shortcuts
        self.cuda_graphs = cuda_graphs
        self.config = text_config(model.config)
        self.blocks = decoder_blocks(model)
        self.layers: int = len(self.blocks)
        self.width: int = self.config.hidden_size
        self._row_bytes = cache(partial(row_bytes, self.config, model.dtype.itemsize))
        self._faults: dict[str, str] = {}
        self._examined: tuple[object, str | None] | None = None
        self._shared: tuple[object, SharedBackend] | None = None

    @classmethod
    def load(
        cls,
        name: str | Path,
        *,
        dtype: str = "auto",
        device: str = "auto",
        revision: str | None = None,
        quantize: Literal["4bit"] | None = None,
        device_map: DeviceMap | None = None,
        thinking: bool = False,
        shortcuts: bool = True,
        cuda_graphs: bool = True,
    ) -> Self:
        """Load a hub id or a folder, by default on CUDA, MPS or the CPU, in a dtype that suits it."""
        name, device = expand_home(name), choose_device(device)
        require_device(device)
        dtype = choose_dtype(dtype, device)
        source = str(Path(name).absolute()) if Path(name).is_dir() else name
        loaded = load_checkpoint(
            source, resolve_revision(name, revision), dtype, device_map or device, quantize
        )
        return cls(*loaded, thinking=thinking, shortcuts=shortcuts, cuda_graphs=cuda_graphs)

    @property
    def plain_reason(self) -> str | None:
        """Why this model takes the plain path, or None if it takes the fast one."""
        if "fast" in self._faults:
            return f"the fast path {self._faults['fast']}"
        if not self.shortcuts:
            return "shortcuts are turned off"
        return why_no_fast_model(self.model) or self._examination()

    def _examination(self) -> str | None:
        """Its verdict, which stands until the model's layers or settings change."""
        if not needs_examination(self.model.config):
            return None
        state = stamp(unwrapped(self.model), ()), self.cuda_graphs
        if self._examined is None or self._examined[0] != state:
            self._shared = None
            candidate = copy.copy(self)  # so that an interrupted examination admits nothing
            candidate._examined = state, None
            reason = examine(candidate)
            self._examined, self._shared = (state, reason), None if reason else candidate._shared
        return self._examined[1]

    @property
    def path(self) -> Literal["fast", "plain", "uncached"]:
        if not self.plain_reason:
            return "fast"
        return "uncached" if "plain" in self._faults or self.config.model_type in UNCACHED else "plain"

    @property
    def records_graphs(self) -> bool:
        backend = self.backend()
        return isinstance(backend, SharedBackend) and backend.records_graphs and backend.cuda_graphs

    def slowed(self, fault: str) -> Self:
        """The same model on the next slower path, because the present one has a `fault`."""
        slower = copy.copy(self)
        slower._faults = self._faults | {self.path: fault}
        slower._shared = self._shared = None
        return slower

    @property
    def stop_tokens(self) -> set[int]:
        """Instruction-tuned models often end a turn with a token that only one of these sources names."""
        named = named_stop_tokens(getattr(self.model, "generation_config", None))
        tokens = [*named, self.tokenizer.eos_token_id]
        if self.tokenizer.chat_template:
            tokens.append(ChatTemplate(self.tokenizer).end_of_turn())
        return {token for token in tokens if token is not None}

    def encode(self, prompt: AnyPrompt, chat: bool = True) -> list[int]:
        return list(self._prompter(chat).prompt(prompt))

    def _prompter(self, chat: bool, system: str | None = None) -> Prompter:
        return Prompter(self.tokenizer, self.config, chat, self.thinking, system)

    def _batcher(self, batch_size: int | None) -> Batcher:
        device = input_device(self.model)
        return Batcher(self.backend(), device, spare_memory(self.model, device), batch_size)

    def backend(self) -> Backend:
        if (path := self.path) != "fast":
            for faulty, fault in self._faults.items():
                incidents.report(f"The {faulty} path {fault}, so {self.name} takes the {path} path.")
            return PlainBackend(self.model, cached=path == "plain")
        model = unwrapped(self.model)
        state = fast_model_stamp(model), self.cuda_graphs
        if self._shared is None or self._shared[0] != state:
            self._shared = None  # first, so that two copies of the weights need not fit
            # Routing to experts may wait for the host, which a CUDA graph cannot record.
            self._shared = state, SharedBackend(model, self.cuda_graphs and not has_experts(model))
        return self._shared[1]
