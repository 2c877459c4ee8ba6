"""The matched study's edits, each with its strength still open."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from steergauge.engine.edits import Add, Edit, ProjectOut
from steergauge.engine.vectors import ImportedVector
from steergauge.errors import UserError
from steergauge.pipeline.batches import AdjustableEdit
from steergauge.plugins import Function
from steergauge.sae import SaeSpec, ScaleFeatures


@dataclass(frozen=True, eq=False)
class ActivationAddition(AdjustableEdit):
    """h ← h + strength·‖h‖·r̂"""

    key_name = "Push"

    layers: tuple[int, ...]
    direction: np.ndarray
    """(width,), or (layers, width)."""

    def edit(self, strength: float) -> Edit:
        return Add(self.layers, self.direction, strength)


@dataclass(frozen=True, eq=False)
class DirectionalAblation(AdjustableEdit):
    """h ← h − strength·(h·r̂)r̂"""

    key_name = "Flatten"

    layer: int
    direction: np.ndarray

    def edit(self, strength: float) -> Edit:
        return ProjectOut([self.layer], self.direction, strength)


@dataclass(frozen=True, eq=False)
class FeatureScaling(AdjustableEdit):
    """Multiplies the features by the strength, so that 0 ablates them."""

    key_name = "Scale"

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
    files: tuple[Path, ...] = field(default=(), compare=False)
    """Those listed under the edit's `files`, which on a worker are copies. `Function` is keyed by them."""


@dataclass(frozen=True, eq=False)
class Own(AdjustableEdit):
    function: Function
    contrast: Contrast

    def edit(self, strength: float) -> Edit:
        # A copy, since a change in place would reach every other method.
        contrast = replace(self.contrast, directions=self.contrast.directions.copy())
        edit = self.function(contrast, strength)
        if not isinstance(edit, Edit):
            raise UserError(
                f"{self.function} returned a {type(edit).__name__}. Return an edit, such as steergauge.Add."
            )
        return edit


@dataclass(frozen=True, eq=False)
class UserEdit:
    """An entry under a study's `edits`, before any split is fitted."""

    source: Function | ImportedVector
    files: tuple[Path, ...] = ()

    def fitted(self, contrast: Contrast) -> AdjustableEdit:
        if isinstance(self.source, ImportedVector):
            return self.source
        return Own(self.source, replace(contrast, files=self.files))
