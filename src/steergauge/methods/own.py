"""A user's own function, or imported vector, as a method."""

from copy import deepcopy
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np

from steergauge.engine.vectors import ImportedVector
from steergauge.errors import UserError
from steergauge.geometry import Geometry, Points, calibrate_sigma
from steergauge.geometry.files import can_save
from steergauge.geometry.shapes import unit_rows
from steergauge.methods.context import FitContext, NotApplicable
from steergauge.methods.method import Method
from steergauge.plugins import Function

KEPT_SAMPLES = 1024


def function_method(reference: str) -> Method:
    """It is given ranks if its second parameter is `rank`."""
    function = Function.named(reference, kind="methods")
    ranked = list(signature(function.load()).parameters)[1:2] == ["rank"]
    name = function.name if ":" in reference else reference
    return Method(name, _Recover(function), ranked=ranked, needs=("model",))


def vector_method(name: str, vector: ImportedVector) -> Method:
    """Steers as `diffmean-r1-add` does, so that the two can be compared on one grid of α."""
    return Method(name, _AtLayer(vector), steering="add")


@dataclass(frozen=True)
class _Recover:
    function: Function

    def __call__(self, context: FitContext, *rank: int) -> Geometry:
        # A copy, since `values -= mean` would change what every later method is fitted on.
        copy = replace(context, activations=deepcopy(context.activations), negatives=context.negatives.copy())
        found = self.function(copy, *rank, passing=(NotApplicable,))
        if not callable(getattr(found, "sample", None)):
            raise UserError(
                f"{self.function} returned a {type(found).__name__}. Return a shape from "
                "steergauge.geometry, such as Direction(vector), or anything with sample(count, rng, sigma)."
            )
        try:
            return _storable(found, context)
        except Exception as error:
            raise UserError(f"Sampling from what {self.function} returned raised {error!r}.") from error


def _storable(found: Any, context: FitContext) -> Geometry:
    """Nothing is pickled, so a shape of the user's own is kept as points drawn from it."""
    values, rng = context.activations.values, np.random.default_rng(context.seed)
    if (shape := tuple(found.sample(2, rng, 1.0).shape)) != (2, values.shape[1]):
        raise ValueError(f"two samples must have shape (2, {values.shape[1]}), not {shape}")
    if can_save(found):
        return found
    return Points(found.sample(KEPT_SAMPLES, rng, calibrate_sigma(found, values, context.seed)))


@dataclass(frozen=True)
class _AtLayer:
    vector: ImportedVector

    def __call__(self, context: FitContext) -> Points:
        if context.layer not in self.vector.directions:
            raise NotApplicable(f"{self.vector} has no vector for layer {context.layer}")
        direction = unit_rows(self.vector.directions[context.layer][None])
        return Points(context.activations.typical_norm() * direction)
