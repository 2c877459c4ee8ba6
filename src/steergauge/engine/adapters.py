"""LoRA adapters. One is put on a copy of the model that shares its weights, so the model is never changed."""

import copy
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

from steergauge.engine.agreement import vetted
from steergauge.engine.loading.checkpoint import model_class
from steergauge.engine.model import LanguageModel
from steergauge.engine.spec import ModelSpec
from steergauge.engine.steering.vector_files import read_arrays
from steergauge.errors import UserError, missing_extra
from steergauge.store.keys import fingerprint

MAX_BYTES = 2**32

_UNSCALABLE = (
    "use_dora", "modules_to_save", "layer_replication", "trainable_token_indices", "alora_invocation_tokens",
)  # fmt: skip
_kept: WeakKeyDictionary[LanguageModel, tuple["Adapter", LanguageModel, dict[Any, float]]] = (
    WeakKeyDictionary()
)
"""For each loaded model: its last adapter, the copy that has it, and each of its layers' own scale."""


def peft_library() -> ModuleType:
    try:
        import peft
    except ModuleNotFoundError:
        raise missing_extra("An adapter", "lora") from None
    return peft


@dataclass(frozen=True)
class Adapter:
    """It holds the numbers themselves, so results are keyed by them and a worker needs no file."""

    config: str
    """peft's `LoraConfig`, as JSON."""
    digest: str
    weights: Mapping[str, np.ndarray] = field(compare=False, repr=False)

    @classmethod
    def of(cls, config: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> Self:
        return cls(json.dumps(config, sort_keys=True), fingerprint(weights), weights)

    @classmethod
    def read(cls, folder: Path, model: ModelSpec) -> Self:
        """From peft's `save_pretrained`, checked against the model without loading its weights."""
        settings, file = folder / "adapter_config.json", folder / "adapter_model.safetensors"
        try:
            config = dict(json.loads(settings.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise UserError(f"Cannot read {settings} ({error}). Name a folder that peft saved.") from None
        unfit = [name for name in _UNSCALABLE if config.get(name)]
        plain: dict[str, list[object]] = {
            "peft_type": ["LORA"],
            "bias": ["none"],
            "init_lora_weights": [True, False, "gaussian", "eva"],
        }
        unfit += [name for name, allowed in plain.items() if config.get(name, allowed[0]) not in allowed]
        if unfit:
            raise UserError(
                f"{settings} sets {unfit[0]} to {config[unfit[0]]!r}, so its effect cannot be scaled down to "
                "the base model. Give a plain LoRA adapter."
            )
        if not file.is_file():
            raise UserError(f"There is no {file}. Save the adapter with safe_serialization=True.")
        weights = {name: array.numpy() for name, array in read_arrays(file, MAX_BYTES).items()}
        adapter = cls.of(config | {"init_lora_weights": True, "task_type": None}, weights)
        try:
            with torch.device("meta"):
                empty = model_class(model.config()).from_config(model.config())
                wanted = lora_weights(with_lora(empty, json.loads(adapter.config)))
        except (ValueError, TypeError) as error:
            raise UserError(f"The adapter in {folder} does not fit {model.name}: {error}") from None
        for name in sorted(wanted.keys() | weights.keys()):
            if name not in wanted or name not in weights or wanted[name].shape != weights[name].shape:
                raise UserError(
                    f"The adapter in {folder} does not fit {model.name}, at {name}. Give one that was "
                    "trained on this model, and holds LoRA weights alone."
                )
        return adapter


def with_lora(model: Any, config: Mapping[str, Any], seed: int = 0) -> Any:
    """peft's wrapper around a copy of `model`, with new adapter layers in float32."""
    if hasattr(model, "peft_config"):
        raise UserError(
            "This model has an adapter already. Give the base model, and its adapter under `edits`."
        )
    peft = peft_library()
    # New parameters on the same memory, since peft freezes those that it is given.
    shared: dict[int, Any] = {id(buffer): buffer for buffer in model.buffers()}
    for each in model.parameters():
        shared[id(each)] = nn.Parameter(each.data, False) if type(each) is nn.Parameter else each
    settings = peft.LoraConfig.from_peft_type(
        **{**config, "peft_type": "LORA", "base_model_name_or_path": None}
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return peft.get_peft_model(copy.deepcopy(model, memo=shared), settings).eval()


def lora_weights(wrapper: Any) -> dict[str, torch.Tensor]:
    return peft_library().get_peft_model_state_dict(wrapper, save_embedding_layers=False)


def sharing(lm: LanguageModel, wrapper: Any) -> LanguageModel:
    options = {name: getattr(lm, name) for name in lm.OPTIONS}
    return LanguageModel(wrapper.get_base_model(), lm.tokenizer, **options)


@dataclass(frozen=True)
class Adapted:
    """Stands in a unit where a `ModelSpec` would. `scale` multiplies the change to the weights."""

    base: ModelSpec
    adapter: Adapter
    scale: float

    def load(self) -> LanguageModel:
        lm = self.base.load()
        if lm not in _kept or _kept[lm][0] != self.adapter:
            _kept.pop(lm, None)
            wrapper = with_lora(lm.model, json.loads(self.adapter.config))
            weights = {name: torch.tensor(array) for name, array in self.adapter.weights.items()}
            peft_library().set_peft_model_state_dict(wrapper, weights)
            layers = [each for each in wrapper.modules() if isinstance(vars(each).get("scaling"), dict)]
            _kept[lm] = (
                self.adapter,
                vetted(sharing(lm, wrapper)),
                {each: each.scaling["default"] for each in layers},
            )
        _, adapted, scales = _kept[lm]
        for layer, own in scales.items():
            layer.scaling["default"] = own * self.scale
        return adapted
