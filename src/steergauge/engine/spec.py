"""Which model to run, pinned down before any weights are loaded."""

import functools
import gc
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal

import torch

from steergauge.engine.architecture import check_layer
from steergauge.engine.checkpoint import (
    DeviceMap,
    expand_home,
    load_checkpoint,
    load_tokenizer,
    read_config,
    resolve_revision,
)
from steergauge.engine.fast_model import has_foreign_hooks
from steergauge.engine.hardware import choose_device, choose_dtype
from steergauge.engine.known import SHAPES
from steergauge.engine.model import LanguageModel
from steergauge.errors import Unavailable, UserError
from steergauge.store.keys import KEYED_IF_SET, fingerprint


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

    @classmethod
    def resolve(cls, name: str | Path, **options: Any) -> "ModelSpec":
        """Takes the options of `describe`, and raises if the model cannot be had."""
        spec = cls.describe(name, **options)
        if spec.unavailable:
            raise Unavailable(spec.unavailable)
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
    ) -> "ModelSpec":
        name = expand_home(name)
        device = choose_device(device)
        folder = Path(name).absolute() if Path(name).is_dir() else None
        spec = cls(
            name, "", choose_dtype(dtype, device), device, 0, 0, quantize, device_map, thinking, folder
        )
        try:
            spec = replace(spec, revision=resolve_revision(name, revision))
        except Unavailable as error:
            if name not in SHAPES:
                raise
            spec = replace(spec, unavailable=str(error))
        config = spec.config().get_text_config()
        return replace(spec, layers=config.num_hidden_layers, width=config.hidden_size)

    @property
    def source(self) -> str:
        return str(self.folder or self.name)

    def check_layer(self, layer: int) -> None:
        check_layer(layer, self.layers, self.name)

    def config(self) -> Any:
        return SHAPES[self.name].config() if self.unavailable else read_config(self.source, self.revision)

    def tokenizer(self) -> Any:
        """The tokenizer alone, for counting tokens without loading weights."""
        if self.unavailable:
            raise Unavailable(self.unavailable)
        return load_tokenizer(self.source, self.revision)

    def checkpoint(self) -> tuple[Any, Any]:
        """A newly loaded model, and its tokenizer."""
        if self.unavailable:
            raise Unavailable(self.unavailable)
        placement = self.device_map or self.device
        return load_checkpoint(self.source, self.revision, self.dtype, placement, self.quantize)

    @functools.lru_cache(maxsize=1)  # noqa: B019 - keeping the last model alive is the point
    def load(self) -> LanguageModel:
        """This process's one loaded model, which asking for another replaces."""
        ModelSpec.release()  # before loading, so that two models need not fit together
        return LanguageModel(*self.checkpoint(), thinking=self.thinking)

    @staticmethod
    def release() -> None:
        """Give back the memory of the model that `load` is keeping."""
        held = ModelSpec.load.cache_info().currsize
        ModelSpec.load.cache_clear()
        if held and torch.accelerator.is_available():
            gc.collect()  # hooks and recorded graphs make cycles
            torch.accelerator.empty_cache()


@dataclass(frozen=True)
class LoadedSpec(ModelSpec):
    """A model that the user holds. It may differ from any checkpoint, so it is known by its weights."""

    lm: Any = field(default=None, compare=False, repr=False)

    @classmethod
    def of(cls, lm: LanguageModel) -> "LoadedSpec":
        model, tokenizer = lm.model, lm.tokenizer
        if any(map(has_foreign_hooks, model.modules())) or any(p.is_meta for p in model.parameters()):
            raise UserError(
                "This model has forward hooks or offloaded weights, so stored results could not be told "
                "from another model's. Remove the hooks, or name the checkpoint in the study."
            )
        weights = {name: fingerprint(tensor) for name, tensor in model.state_dict().items()}
        settings = model.config.to_json_string(), sorted(lm.stop_tokens), lm.shortcuts
        revision = fingerprint((weights, settings, tokenizer.get_vocab(), tokenizer.chat_template))
        dtype = str(model.dtype).removeprefix("torch.")
        name = model.name_or_path or type(model).__name__
        return cls(name, revision, dtype, str(model.device), lm.layers, lm.width, thinking=lm.thinking, lm=lm)

    def config(self) -> Any:
        return self.lm.model.config

    def tokenizer(self) -> Any:
        return self.lm.tokenizer

    def load(self) -> LanguageModel:  # type: ignore[override]
        return self.lm
