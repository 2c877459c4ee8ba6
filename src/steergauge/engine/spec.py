"""Which model to run, pinned down before any weights are loaded."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from steergauge.engine.checkpoint import load_checkpoint, read_config, resolve_revision
from steergauge.engine.hardware import choose_device, choose_dtype
from steergauge.errors import UserError

if TYPE_CHECKING:
    from steergauge.engine.model import LanguageModel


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

    @classmethod
    def resolve(
        cls, name: str | Path, *, revision: str | None = None, dtype: str = "auto", device: str = "auto"
    ) -> "ModelSpec":
        name = str(Path(name).expanduser()) if str(name).startswith("~") else str(name)
        device = choose_device(device)
        dtype = choose_dtype(dtype, device)
        revision = resolve_revision(name, revision)
        config = read_config(name, revision).get_text_config()
        return cls(name, revision, dtype, device, config.num_hidden_layers, config.hidden_size)

    def check_layer(self, layer: int) -> None:
        check_layer(layer, self.layers, self.name)

    @functools.lru_cache(maxsize=1)  # noqa: B019 - keeping the last model alive is the point
    def load(self) -> "LanguageModel":
        """This process's one loaded model, which asking for another replaces."""
        from steergauge.engine.model import LanguageModel

        ModelSpec.load.cache_clear()  # before loading, so that two models need not fit together
        return LanguageModel(*load_checkpoint(self.name, self.revision, self.dtype, self.device))

    def tokenizer(self) -> Any:
        """The tokenizer alone, for counting tokens without loading weights."""
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(self.name, revision=self.revision)


def check_layer(layer: int, layers: int, model: str = "this model") -> None:
    if not 0 <= layer < layers:
        raise UserError(
            f"Layer {layer} is out of range: {model} has {layers} layers. Choose one from 0 to {layers - 1}."
        )
