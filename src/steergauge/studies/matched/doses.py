"""Edits as units of work hold them: descriptions that can be keyed, and need no weights until they run."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from steergauge.engine.edits import Add, Edit, ProjectOut
from steergauge.errors import UserError
from steergauge.sae import SaeSpec, ScaleFeatures
from steergauge.studies.matched.plugins import Function


class Steering(Protocol):
    """An edit whose strength is still open. Matching needs no more of a method than this."""

    def edit(self, strength: float) -> Edit: ...


@dataclass(frozen=True)
class Dose:
    steering: Steering
    strength: float

    def edit(self) -> Edit:
        return self.steering.edit(self.strength)


@dataclass(frozen=True, eq=False)
class Push(Steering):
    """h ← h + strength·‖h‖·r̂"""

    layers: tuple[int, ...]
    direction: np.ndarray
    """(width,), or (layers, width)."""

    def edit(self, strength: float) -> Edit:
        return Add(self.layers, self.direction, strength)


@dataclass(frozen=True, eq=False)
class Flatten(Steering):
    """h ← h − strength·(h·r̂)r̂"""

    layer: int
    direction: np.ndarray

    def edit(self, strength: float) -> Edit:
        return ProjectOut([self.layer], self.direction, strength)


@dataclass(frozen=True, eq=False)
class Scale(Steering):
    """Multiplies the features by the strength, so that 0 ablates them."""

    sae: SaeSpec
    features: np.ndarray

    def edit(self, strength: float) -> Edit:
        return ScaleFeatures(self.sae.load(), self.features, strength)


@dataclass(frozen=True, eq=False)
class Contrast:
    """What a split's fitting prompts give, and so all that a user's own edit is built from."""

    directions: np.ndarray
    """(layers, width): mean(shown) − mean(not shown) at the last prompt token."""
    layer: int
    """The study's."""
    seed: int


@dataclass(frozen=True, eq=False)
class Own(Steering):
    function: Function
    contrast: Contrast

    def edit(self, strength: float) -> Edit:
        # A copy, since a change in place would reach every other method.
        contrast = Contrast(self.contrast.directions.copy(), self.contrast.layer, self.contrast.seed)
        edit = self.function(contrast, strength)
        if not isinstance(edit, Edit):
            raise UserError(
                f"{self.function} returned a {type(edit).__name__}. Return an edit, such as steergauge.Add."
            )
        return edit
