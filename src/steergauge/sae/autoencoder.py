"""A loaded SAE."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from steergauge.errors import UserError
from steergauge.sae.health import Health

# Bounds a (tokens, features) block at 128 MB, however wide the SAE is.
_BLOCK_VALUES = 2**25


class Sae:
    """One of SAELens's SAEs, in float32, and the layer that it reads."""

    def __init__(
        self,
        lens: Any,
        layer: int,
        published_l0: float | None = None,
        other_recipe: tuple[str, Tensor] | None = None,
    ) -> None:
        """`other_recipe` names other thresholds, under which `health` counts active features too."""
        self._published_l0, self._other_recipe = published_l0, other_recipe
        self.lens = lens.float().eval().requires_grad_(False)
        self.layer = layer
        self.size: int = lens.cfg.d_sae
        self.width: int = lens.cfg.d_in

    @cached_property
    def decoder(self) -> np.ndarray:
        """(size, width): the row dᵢ that feature i's activation multiplies."""
        rows = self.lens.W_dec.detach().cpu()
        if getattr(self.lens.cfg, "rescale_acts_by_decoder_norm", False):
            rows = torch.nn.functional.normalize(rows, dim=-1)
        return rows.numpy()

    def encode(self, hidden: Tensor | np.ndarray) -> np.ndarray:
        """The (tokens, size) activations of every feature, from (tokens, width)."""
        return np.concatenate([self.lens.encode(block).cpu().numpy() for block in self._blocks(hidden)])

    def health(self, hidden: Tensor | np.ndarray | Iterable[Tensor]) -> Health:
        """Measure on (tokens, width) activations, or on several such. Leave the sink token out of them."""
        hidden = torch.as_tensor(hidden) if isinstance(hidden, Tensor | np.ndarray) else torch.cat([*hidden])
        active, error = 0, 0.0
        for block in self._blocks(hidden):
            features = self.lens.encode(block)
            active += int(features.count_nonzero())
            error += float((block - self.lens.decode(features)).square().sum())
        variance = float(hidden.float().var(0, correction=0).sum()) * len(hidden)
        explained = 1 - error / variance if variance else float("nan")
        other = self._other_recipe and (self._other_recipe[0], self._l0_above(self._other_recipe[1], hidden))
        return Health(
            active / len(hidden), explained, len(hidden), self.size, self.width, self._published_l0, other
        )

    def _l0_above(self, thresholds: Tensor, hidden: Tensor) -> float:
        lens = self.lens
        before = (lens.process_sae_in(block) @ lens.W_enc + lens.b_enc for block in self._blocks(hidden))
        return sum(int((block > thresholds).sum()) for block in before) / len(hidden)

    def _blocks(self, hidden: Tensor | np.ndarray) -> Iterator[Tensor]:
        hidden = torch.as_tensor(hidden).detach()
        if hidden.ndim != 2 or hidden.shape[1] != self.width:
            raise UserError(f"The SAE takes (tokens, {self.width}) activations, not {tuple(hidden.shape)}.")
        for block in hidden.split(max(1, _BLOCK_VALUES // self.size)):
            yield block.to(self.lens.device, torch.float32)


def rank_by_cosine(decoder: np.ndarray, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every feature, from the most aligned with `direction` to the most opposed, and their cosines."""
    direction = np.asarray(direction, dtype=decoder.dtype)
    lengths = np.linalg.norm(decoder, axis=1) * np.linalg.norm(direction)
    cosines = np.divide(decoder @ direction, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    order = np.argsort(-cosines, kind="stable")
    return order, cosines[order]
