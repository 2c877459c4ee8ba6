"""Every method of a matched study: how a split's prompts become an edit. `METHODS` is their registry."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from steergauge.matched.context import SplitContext
from steergauge.matched.directions import random_features
from steergauge.matched.edits import (
    ActivationAddition,
    Contrast,
    DirectionalAblation,
    FeatureScaling,
    UserEdit,
)
from steergauge.matched.fitting import DrawAsActive, ProjectOnFeatures
from steergauge.matched.schema import Traits
from steergauge.pipeline.batches import AdjustableEdit, EditAtStrength

# Keeps each use of a split's seed apart from the split itself, and from the other uses.
_RANDOM_DIRECTION, _RANDOM_FEATURES = 1, 2


@dataclass(frozen=True, eq=False)
class FittedEdit:
    """An edit with its strength still open, and what the table of conditions says about it."""

    steering: AdjustableEdit
    layer: int | None
    coverage: float | None = None
    span_rank: int | None = None
    name: str = ""
    k: int | None = None

    def at(self, strength: float) -> EditAtStrength:
        return EditAtStrength(self.steering, strength)


@dataclass(frozen=True, eq=False)
class EditMethod:
    name: str
    define: Callable[..., FittedEdit]
    """Takes a SplitContext, and a number of features too if `takes_k`."""
    use: Literal["reference", "baseline", "control", "injection"]
    """Where a study file may name it. A baseline is a removal whose strength is swept or solved for."""
    traits: Traits
    takes_k: bool = False
    fixed: float | None = None
    """Its one strength, where it has no other."""

    def fit(self, context: SplitContext, k: int | None = None) -> FittedEdit:
        fitted = self.define(context, k) if self.takes_k else self.define(context)
        return replace(fitted, name=self.name, k=k if self.takes_k else None)


def _subtracting(context: SplitContext, direction: np.ndarray) -> FittedEdit:
    return FittedEdit(ActivationAddition((context.layer,), -direction), context.layer)


def scaling(context: SplitContext, features: np.ndarray) -> FittedEdit:
    return FittedEdit(FeatureScaling(context.sae, features), context.layer)


def dense_all_layers(context: SplitContext) -> FittedEdit:
    return FittedEdit(ActivationAddition(tuple(range(context.model.layers)), -context.directions), None)


def dense_same_layer(context: SplitContext) -> FittedEdit:
    return _subtracting(context, context.direction)


def dense_add(context: SplitContext) -> FittedEdit:
    return _subtracting(context, -context.direction)


def dense_random(context: SplitContext) -> FittedEdit:
    rng = np.random.default_rng([context.split.seed, _RANDOM_DIRECTION])
    return _subtracting(context, -rng.standard_normal(context.direction.shape))


def dense_projected(context: SplitContext, k: int) -> FittedEdit:
    found = context.run("projecting", ProjectOnFeatures(context.sae, context.top(k), context.direction))
    fitted = _subtracting(context, found.values["direction"])
    return replace(fitted, coverage=found.meta["coverage"], span_rank=found.meta["rank"])


def dense_ablate(context: SplitContext) -> FittedEdit:
    return FittedEdit(DirectionalAblation(context.layer, context.direction), context.layer)


def top_features(context: SplitContext, k: int) -> FittedEdit:
    return scaling(context, context.top(k))


def sae_random(context: SplitContext, k: int) -> FittedEdit:
    rng = np.random.default_rng([context.split.seed, _RANDOM_FEATURES, k])
    return scaling(context, random_features(context.sae.size, context.top(k), rng))


def sae_random_active(context: SplitContext, k: int) -> FittedEdit:
    tops = [context.top(each) for each in context.control_k]
    unit = DrawAsActive(context.model, context.sae, tops, context.texts, context.split.seed)
    return scaling(context, context.run("drawing features by activity", unit).values[str(k)])


def own_method(name: str, given: UserEdit, strength: float) -> EditMethod:
    """A user's edit, which is built once at `strength` to see which layers it edits."""

    def define(context: SplitContext) -> FittedEdit:
        own = given.fitted(Contrast(context.directions, context.layer, context.split.seed))
        edited = own.edit(strength).layers
        return FittedEdit(own, edited[0] if len(edited) == 1 else None)

    return EditMethod(name, define, "baseline", Traits("own edit"))


_DENSE, _SAE = Traits("dense"), Traits("SAE")

SAE_ABLATE = EditMethod("sae-ablate", top_features, "reference", _SAE, takes_k=True, fixed=0.0)
SAE_AMPLIFY = EditMethod("sae-amplify", top_features, "injection", _SAE, takes_k=True)
DENSE_ADD = EditMethod("dense-add", dense_add, "injection", _DENSE)
DENSE_SAME_LAYER = EditMethod("dense-same-layer", dense_same_layer, "baseline", Traits("dense", "closest"))

METHODS = {
    method.name: method
    for method in (
        SAE_ABLATE,
        SAE_AMPLIFY,
        DENSE_ADD,
        DENSE_SAME_LAYER,
        EditMethod("dense-all-layers", dense_all_layers, "baseline", _DENSE),
        EditMethod("dense-projected", dense_projected, "baseline", _DENSE, takes_k=True),
        EditMethod("dense-random", dense_random, "baseline", Traits("dense", "random")),
        EditMethod("sae-random", sae_random, "control", _SAE, takes_k=True, fixed=0.0),
        EditMethod("sae-random-active", sae_random_active, "control", _SAE, takes_k=True, fixed=0.0),
        EditMethod("dense-ablate", dense_ablate, "control", _DENSE, fixed=1.0),
    )
}
