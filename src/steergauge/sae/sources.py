"""SAEs that exist already. SAELens reads every format."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from safetensors import SafetensorError

from steergauge.errors import Unavailable, UserError, unknown_name
from steergauge.sae.lens import Layout, layout_of, require_unscaled
from steergauge.store.keys import fingerprint

FILES = ("cfg.json", "sae_weights.safetensors")
_LLAMA_SCOPE = re.compile(r"llama_scope_lxr_\d+x/l(?P<layer>\d+)r_(?P<expansion>\d+)x")
_LLAMA_WIDTH = 4096
_UNREADABLE = (KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError)


@dataclass(frozen=True)
class Folder:
    path: Path = field(compare=False)
    digest: str
    """Of its files, taken once: they can be gigabytes, and every unit's key needs it."""
    label: str | None = field(default=None, compare=False)

    @classmethod
    def at(cls, path: Path, label: str | None = None) -> "Folder":
        path = path.expanduser().absolute()
        if missing := [name for name in FILES if not (path / name).is_file()]:
            raise UserError(
                f"The SAE folder {path} has no {missing[0]}. "
                "Give a folder that SAELens or `steergauge sae train` saved."
            )
        return cls(path, fingerprint([path / name for name in FILES]), label)

    def __str__(self) -> str:
        return self.label or str(self.path)

    def layout(self) -> Layout:
        from sae_lens.loading import pretrained_sae_loaders as loaders

        try:
            config = loaders.handle_config_defaulting(loaders.get_sae_lens_config_from_disk(self.path))
            require_unscaled(config.get("normalize_activations"), str(self))
            return layout_of(config, str(self))
        except UserError:
            raise
        except (AttributeError, *_UNREADABLE) as error:
            raise UserError(f"{self.path / FILES[0]} is not an SAELens configuration: {error!r}") from error

    def revision(self) -> str:
        return self.digest

    def load(self) -> Any:
        from sae_lens import SAE

        try:
            return SAE.load_from_disk(self.path, dtype="float32")
        except _UNREADABLE as error:
            raise UserError(f"Cannot load the SAE in {self}: {error}. Save or download it again.") from error


@dataclass(frozen=True)
class Release:
    release: str
    id: str
    recipe: Literal["saelens", "paper"] = "saelens"

    def __str__(self) -> str:
        return f"{self.release}/{self.id}"

    def layout(self) -> Layout:
        from sae_lens.loading.pretrained_sae_loaders import load_sae_config_from_huggingface

        self._check_names()
        try:
            config = load_sae_config_from_huggingface(self.release, self.id)
        except _UNREADABLE as error:
            # SAELens reads Gemma Scope's layout from its name, and fetches Llama Scope's.
            if not (named := _LLAMA_SCOPE.fullmatch(str(self))):
                raise self._unreachable(error) from error
            size = int(named["expansion"]) * _LLAMA_WIDTH
            return Layout(int(named["layer"]), _LLAMA_WIDTH, size, str(self._unreachable(error)))
        return layout_of(config, str(self))

    def revision(self) -> str:
        """A hash of the weights, since SAELens cannot pin a commit."""
        return fingerprint({name: fingerprint(value) for name, value in self.load().state_dict().items()})

    def load(self) -> Any:
        from sae_lens import SAE

        try:
            lens = SAE.from_pretrained(self.release, self.id, dtype="float32")
        except _UNREADABLE as error:
            raise self._unreachable(error) from error
        require_unscaled(lens.cfg.normalize_activations, str(self))
        if self.recipe == "paper":
            # SAELens holds sθ/‖dᵢ‖ as the threshold and dᵢ/s as the row. Their product is the paper's bare θ.
            lens.threshold.data *= lens.W_dec.data.norm(dim=-1)
        return lens

    def _check_names(self) -> None:
        from sae_lens.loading.pretrained_saes_directory import get_pretrained_saes_directory

        directory = get_pretrained_saes_directory()
        if self.release in directory:
            if self.id not in (ids := list(directory[self.release].saes_map)):
                raise unknown_name(f"SAE of {self.release}", self.id, _nearest(self.id, ids))
        elif "/" not in self.release:
            raise unknown_name("SAE release", self.release, _nearest(self.release, list(directory)))

    def _unreachable(self, error: Exception) -> Unavailable:
        return Unavailable(
            f"Cannot fetch the SAE {self} ({type(error).__name__}). Check the names and your connection; "
            "for a gated repository, accept its licence and run `hf auth login`."
        )


def _nearest(name: str, names: list[str]) -> list[str]:
    """SAELens's directory has hundreds of names, too many for a message."""
    return get_close_matches(name, names, n=8, cutoff=0)
