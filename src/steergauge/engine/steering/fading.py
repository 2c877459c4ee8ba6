"""How much of a fading edit each token gets."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from steergauge.engine.steering.edits import Conditional, Edit, Fading, Rotate, TabularEdit


class Fade(NamedTuple):
    """An edit's `first` and `half_life`, infinite where it has none. For many rows, each is a column."""

    first: Any = math.inf
    half_life: Any = math.inf

    @classmethod
    def of(cls, edit: object) -> "Fade":
        if isinstance(edit, Conditional):
            return cls.of(edit.edit)
        given = (edit.first, edit.half_life) if isinstance(edit, Fading) else ()
        return cls(*(math.inf if each is None else float(each) for each in given))

    def share(self, age: Tensor) -> Tensor:
        """`age` counts generated tokens from 0, and is negative in the prompt."""
        return (age < self.first) * torch.exp2(-age.clamp_min(0) / self.half_life)


def fades(edit: object) -> bool:
    return Fade.of(edit) != Fade()


def apply_share(edit: Edit, hidden: Tensor, layer: int, share: Tensor) -> Tensor:
    """So much of the edit, (tokens, 1). A turn is made smaller, which keeps the norm."""
    if isinstance(edit, Rotate):
        return edit.apply(hidden, layer, share)
    if isinstance(edit, Conditional) and not isinstance(edit.edit, TabularEdit):
        return torch.where(edit.fires(hidden, layer), apply_share(edit.edit, hidden, layer, share), hidden)
    return torch.lerp(hidden, edit.apply(hidden, layer), share)
