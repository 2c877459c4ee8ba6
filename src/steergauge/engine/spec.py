"""Which model to run, pinned down before any weights are loaded."""

import copy
import functools
import gc
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch

from steergauge.engine.agreement import vetted
from steergauge.engine.backends.admission import why_not_fast
from steergauge.engine.loading.architecture import check_layer, text_config
from steergauge.engine.loading.checkpoint import (
    DeviceMap,
    expand_home,
    load_checkpoint,
    load_tokenizer,
    read_config,
    read_stop_tokens,
    resolve_revision,
)
from steergauge.engine.loading.corrections import corrections
from steergauge.engine.loading.hardware import choose_device, choose_dtype, require_device
from steergauge.engine.loading.identity import has_foreign_hooks, switches
from steergauge.engine.loading.known import SHAPES
from steergauge.engine.model import LanguageModel
from steergauge.engine.passes.replies import ReplyPrompter
from steergauge.errors import Unavailable, UserError
from steergauge.store.keys import KEYED_IF_SET, fingerprint

_SMALL = 2**24
"""Of layers × width², which is some 200 million weights."""
_loaded: dict[bool, tuple["ModelSpec", LanguageModel]] = {}
"""By whether the model is small."""


@dataclass(frozen=True)
class ModelSpec:
    """All that decides a model's outputs, and so its part in a stored result's key."""

    version: ClassVar[int] = 1
    """Of the engine's algorithms."""

    name: str
    """A Hugging Face id or a folder."""
    revision: str
    """The hub's commit, or a hash of the folder's contents."""
    dtype: str
    device: str
    layers: int = field(compare=False)
    width: int = field(compare=False)
    quantize: Literal["4bit"] | None = field(default=None, metadata=KEYED_IF_SET)
    device_map: DeviceMap | None = field(default=None, hash=False, metadata=KEYED_IF_SET)
    thinking: bool = field(default=False, metadata=KEYED_IF_SET)
    folder: Path | None = field(default=None, compare=False)
    """Where a local model lies, which on a worker is a copy."""
    unavailable: str | None = field(default=None, compare=False)
    """Why the hub will not serve a model that `describe` knows the shape of."""
    shortcuts: bool = field(default=True, metadata=KEYED_IF_SET)
    cuda_graphs: bool = field(default=True, metadata=KEYED_IF_SET)
    corrections: tuple[str, ...] = field(default=(), metadata=KEYED_IF_SET)

    @classmethod
    def resolve(cls, name: str | Path, **options: Any) -> "ModelSpec":
        """Takes the options of `describe`, and raises if the model cannot be had."""
        spec = cls.describe(name, **options)
        if spec.unavailable:
            raise Unavailable(spec.unavailable)
        require_device(spec.device)
        return spec

    @classmethod
    def describe(
        cls,
        name: str | Path,
        *,
        revision: str | None = None,
        dtype: str = "auto",
        device: str = "auto",
        quantize: Literal["4bit"] | None = None,
        device_map: DeviceMap | None = None,
        thinking: bool = False,
        shortcuts: bool = True,
        cuda_graphs: bool = True,
    ) -> "ModelSpec":
        name = expand_home(name)
        device = choose_device(device)
        folder = Path(name).absolute() if Path(name).is_dir() else None
        spec = cls(
            name, "", choose_dtype(dtype, device), device, 0, 0, quantize, device_map, thinking, folder
        )
        spec = replace(spec, shortcuts=shortcuts, cuda_graphs=cuda_graphs)
        try:
            spec = replace(spec, revision=resolve_revision(name, revision))
        except Unavailable as error:
            if name not in SHAPES:
                raise
            spec = replace(spec, unavailable=str(error))
        config = text_config(spec.config())
        spec = replace(spec, layers=config.num_hidden_layers, width=config.hidden_size)
        return (
            spec if spec.unavailable else replace(spec, corrections=_corrections(spec.source, spec.revision))
        )

    @property
    def source(self) -> str:
        return str(self.folder or self.name)

    @property
    def plain_reason(self) -> str | None:
        """Why the model will take the plain path, as far as is known without its weights."""
        if not self.shortcuts:
            return "shortcuts are turned off"
        return "it is quantised" if self.quantize else why_not_fast(self.config())

    def check_layer(self, layer: int) -> None:
        check_layer(layer, self.layers, self.name)

    def config(self) -> Any:
        return SHAPES[self.name].config() if self.unavailable else read_config(self.source, self.revision)

    def tokenizer(self) -> Any:
        """The tokenizer alone, for counting tokens without loading weights."""
        if self.unavailable:
            raise Unavailable(self.unavailable)
        return load_tokenizer(self.source, self.revision)

    def prompter(self) -> ReplyPrompter:
        return ReplyPrompter(self.tokenizer(), text_config(self.config()), True, self.thinking)

    def checkpoint(self) -> tuple[Any, Any]:
        """A newly loaded model, and its tokenizer."""
        if self.unavailable:
            raise Unavailable(self.unavailable)
        require_device(self.device)
        placement = self.device_map or self.device
        return load_checkpoint(self.source, self.revision, self.dtype, placement, self.quantize)

    def load(self) -> LanguageModel:
        """The model, past the short check. A process keeps one, and a small one beside it.

        So the built-in judges never make a large subject load again, and two large models need not fit.
        """
        small = self.layers * self.width**2 <= _SMALL
        if small not in _loaded or _loaded[small][0] != self:
            _release(small)
            options = {name: getattr(self, name) for name in LanguageModel.OPTIONS}
            _loaded[small] = self, vetted(LanguageModel(*self.checkpoint(), **options))
        return _loaded[small][1]

    @staticmethod
    def release() -> None:
        """Give back the memory of the models that `load` is keeping."""
        for small in list(_loaded):
            _release(small)


def _release(small: bool) -> None:
    held = _loaded.pop(small, None) is not None
    if held and torch.accelerator.is_available():
        gc.collect()  # hooks and recorded graphs make cycles
        torch.accelerator.empty_cache()


@functools.cache
def _corrections(source: str, revision: str) -> tuple[str, ...]:
    try:
        tokenizer = load_tokenizer(source, revision)
    except UserError:  # said again by whatever needs the tokenizer
        return ()
    return corrections(read_config(source, revision), tokenizer, read_stop_tokens(source, revision))


@dataclass(frozen=True)
class LoadedSpec(ModelSpec):
    """A model that the user holds. It may differ from any checkpoint, so it is known by its weights."""

    lm: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, lm: LanguageModel) -> "LoadedSpec":
        model, tokenizer = lm.model, lm.tokenizer
        altered = (
            has_foreign_hooks(module) or ("forward" in vars(module) and not hasattr(module, "_hf_hook"))
            for module in model.modules()
        )
        if any(altered) or any(weight.is_meta for weight in model.parameters()):
            raise UserError(
                "This model has forward hooks, a replaced `forward` or offloaded weights, so its stored "
                "results could not be told from another's. Remove them, or name the checkpoint in the study."
            )
        weights = {name: fingerprint(tensor) for name, tensor in model.state_dict().items()}
        settings = model.config.to_json_string(), sorted(lm.stop_tokens), lm.shortcuts
        revision = fingerprint((weights, settings, tokenizer.get_vocab(), tokenizer.chat_template))
        if switched := switches(model):
            revision = fingerprint((revision, switched))
        dtype = str(model.dtype).removeprefix("torch.")
        spec = cls(
            lm.name, revision, dtype, str(model.device), lm.layers, lm.width, thinking=lm.thinking, lm=lm
        )
        corrected = corrections(model.config, tokenizer, lm.stop_tokens)
        return replace(spec, cuda_graphs=lm.cuda_graphs, corrections=corrected)

    def config(self) -> Any:
        return self.lm.model.config

    def tokenizer(self) -> Any:
        return self.lm.tokenizer

    def load(self) -> LanguageModel:
        return self._vetted

    @functools.cached_property
    def _vetted(self) -> LanguageModel:
        lm = self.lm
        if not (self.shortcuts and self.cuda_graphs):
            lm = copy.copy(lm)  # the user's stays as it was
            lm.shortcuts, lm.cuda_graphs = lm.shortcuts and self.shortcuts, self.cuda_graphs
        return vetted(lm)
