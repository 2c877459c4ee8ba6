"""Fit each method on each split, and calibrate the σ that its geometry is sampled at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from steergauge.executors.runner import Runner
from steergauge.executors.unit import Unit
from steergauge.geometry import Geometry, calibrate_sigma, from_arrays, to_arrays
from steergauge.methods import FitContext, Method, NotApplicable, get_method
from steergauge.store.keys import fingerprint
from steergauge.store.results import Arrays
from steergauge.studies.recovery.capture import Captured
from steergauge.studies.recovery.design import Cell, Design


@dataclass(frozen=True)
class Slot:
    """Where a fit belongs in the study."""

    cell: Cell
    layer: int
    rank: int | None


@dataclass(frozen=True, eq=False)
class Fitted:
    slot: Slot
    geometry: Geometry
    sigma: float


@dataclass(frozen=True)
class Inapplicable:
    slot: Slot
    reason: str


@dataclass(frozen=True, eq=False)
class Fit(Unit[Arrays]):
    method: Method
    context: FitContext = field(compare=False)
    context_key: str
    """Stands for the context in this unit's key, so that a split's activations are hashed only once."""
    rank: int | None
    base: Arrays | None = None
    """For a variant, the result of fitting the method that it alters."""

    def run(self) -> Arrays:
        if self.base is not None and "reason" in self.base.meta:
            return self.base
        try:
            geometry = self._geometry()
        except NotApplicable as error:
            return Arrays({}, {"reason": error.reason})
        sigma = calibrate_sigma(geometry, self.context.activations.values, self.context.seed)
        arrays, metadata = to_arrays(geometry)
        return Arrays(arrays, {**metadata, "sigma": sigma})

    def _geometry(self) -> Geometry:
        if self.base is None:
            return self.method.fit(self.context, self.rank)
        return self.method.adapt(from_arrays(self.base.values, self.base.meta), self.context)


def fit_concept(
    design: Design, concept: str, captured: Mapping[int, Captured], runner: Runner
) -> list[Fitted | Inapplicable]:
    @cache
    def context(kind: str, index: int, layer: int) -> tuple[FitContext, str]:
        split = design.split(concept, kind, index)
        activations, negatives = captured[layer].of(split.train), captured[layer].negatives
        shared = FitContext(design.concepts[concept], layer, activations, negatives, split.seed)
        return shared, fingerprint(shared)

    def unit(slot: Slot, method: Method, base: Arrays | None = None) -> Fit:
        # Only what the method needs enters its key, so a new SAE does not refit PCA.
        available = {"model": design.model, **design.resources[slot.layer]}
        needs: dict[str, Any] = {need: available[need] for need in method.needs}
        shared, key = context(slot.cell.split_kind, slot.cell.split, slot.layer)
        return Fit(method, replace(shared, **needs), fingerprint((key, needs)), slot.rank, base)

    slots = _slots(design, concept)
    methods = {slot: design.methods[slot.cell.method] for slot in slots}
    bases = [unit(slot, get_method(m.variant_of) if m.variant_of else m) for slot, m in methods.items()]
    results = dict(zip(slots, runner.run(f"Fitting {concept}", bases), strict=True))
    variants = {slot: unit(slot, m, results[slot]) for slot, m in methods.items() if m.variant_of}
    results |= zip(variants, runner.run(f"Fitting variants on {concept}", [*variants.values()]), strict=True)
    return [_outcome(slot, result) for slot, result in results.items()]


def _slots(design: Design, concept: str) -> Sequence[Slot]:
    return [
        Slot(cell, layer, rank)
        for cell in design.cells()
        if cell.concept == concept and design.methods[cell.method].edits
        for layer in design.layers
        for rank in design.ranks(cell)
    ]


def _outcome(slot: Slot, result: Arrays) -> Fitted | Inapplicable:
    if "reason" in result.meta:
        return Inapplicable(slot, result.meta["reason"])
    return Fitted(slot, from_arrays(result.values, result.meta), result.meta["sigma"])
