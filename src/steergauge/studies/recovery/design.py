"""A study file with its names looked up and checked: what will be fitted, and on what."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from typing import Any, Self

from steergauge.analysis.recovery.schema import SPLIT_KINDS
from steergauge.data.concepts import Concept, Split, load_concept
from steergauge.engine.spec import ModelSpec
from steergauge.errors import UserError, unknown_name
from steergauge.judges.catalog import describe, rating_judge
from steergauge.judges.protocol import Judge, Rating
from steergauge.methods import Method, get_method
from steergauge.studies.recovery.settings import ConceptSettings, Study

DEFAULT_DEPTH = 0.8


@dataclass(frozen=True)
class Cell:
    """One method on one split of one concept."""

    concept: str
    split_kind: str
    method: str
    split: int

    @property
    def contest(self) -> tuple[str, str, str]:
        """What the cells that may be tuned together have in common."""
        return self.concept, self.split_kind, self.method


@dataclass(frozen=True, eq=False)
class Design:
    study: Study
    model: ModelSpec
    layers: tuple[int, ...]
    concepts: Mapping[str, Concept]
    methods: Mapping[str, Method]
    judges: Mapping[str, Judge[Rating]]
    """One a concept."""
    resources: Mapping[int, Mapping[str, Any]]
    """For each layer, the SAE and the mixture, by their names in a FitContext, if a method needs them."""

    @classmethod
    def of(cls, study: Study) -> Self:
        """Raises for every mistake that can be found without weights."""
        concepts = {name: load_concept(name) for name in study.concepts}
        methods = {name: get_method(name) for name in study.methods}
        _check_restrictions(study)
        model = study.model_spec()
        layers = tuple(study.layer or [int(DEFAULT_DEPTH * model.layers)])
        for layer in layers:
            model.check_layer(layer)
        judges = {name: rating_judge(study.judge, concept) for name, concept in concepts.items()}
        design = cls(study, model, layers, concepts, methods, judges, {})
        if not (cells := design.cells()):
            raise UserError("only_on or only_for leaves no method on any of the study's concepts. Widen it.")
        needs = {need for cell in cells for need in methods[cell.method].needs}
        return replace(design, resources={layer: _resources(study, needs, model, layer) for layer in layers})

    def prepared(self) -> Self:
        """With the SAEs and mixtures downloaded or trained, and so known by their weights."""
        resources = {
            layer: {need: spec.prepare() for need, spec in specs.items()}
            for layer, specs in self.resources.items()
        }
        return replace(self, resources=resources)

    def judge_record(self) -> dict[str, Any]:
        """For the manifest: each judge's version, models and thresholds, which all concepts share."""
        return {judge.name: describe(judge) for judge in self.judges.values()}

    def cells(self) -> list[Cell]:
        return [
            Cell(concept, kind, method, split)
            for concept in self.concepts
            for kind in self.split_kinds(concept)
            for method in self.methods
            if concept in self.study.only_on.get(method, [concept])
            and method in self.study.only_for.get(kind, [method])
            for split in range(self.study.splits)
        ]

    def split_kinds(self, concept: str) -> list[str]:
        return self._own(concept).split_kinds or list(self.concepts[concept].split_kinds)

    def split(self, concept: str, kind: str, index: int) -> Split:
        # Consecutive, because consecutive seeds never repeat a split while there are others left.
        return self.concepts[concept].split(kind, self.study.seed + index)

    def alphas(self, cell: Cell) -> list[float]:
        return self._own(cell.concept).alphas or self.study.alphas

    def competing_ranks(self, cell: Cell) -> list[int | None]:
        """Those that validation chooses among. None stands for the one fit of a method without a rank."""
        ranks = self._own(cell.concept).ranks or self.study.ranks
        return [*ranks] if self.methods[cell.method].ranked else [None]

    def swept_ranks(self, cell: Cell) -> list[int]:
        sweep = self.study.rank_sweep
        swept = sweep and self.methods[cell.method].ranked and sweep.covers(cell.concept, cell.method)
        return sweep.ranks if sweep and swept else []

    def ranks(self, cell: Cell) -> list[int | None]:
        return list(dict.fromkeys([*self.competing_ranks(cell), *self.swept_ranks(cell)]))

    def needs_validation(self, cell: Cell, rank: int | None) -> bool:
        """Whether there is anything to choose about this rank, or between it and another."""
        competing = self.competing_ranks(cell)
        rivals = len(competing) if rank in competing else 1
        return rivals * len(self.layers) * len(self.alphas(cell)) > 1

    def _own(self, concept: str) -> ConceptSettings:
        return self.study.per_concept.get(concept, ConceptSettings())


def _check_restrictions(study: Study) -> None:
    """They may name what the study leaves out, so that `--set concepts=[days]` works on any study."""
    sweep = study.rank_sweep
    for name, own in study.per_concept.items():
        concept = load_concept(name)
        for kind in own.split_kinds or ():
            concept.split(kind, seed=0)
    for name, concepts in study.only_on.items():
        get_method(name)
        for concept_name in concepts:
            load_concept(concept_name)
    for kind, methods in study.only_for.items():
        if kind not in SPLIT_KINDS:
            raise unknown_name("kind of split", kind, SPLIT_KINDS)
        for name in methods:
            get_method(name)
    for name in (sweep and sweep.concepts) or ():
        load_concept(name)
    for name in (sweep and sweep.methods) or ():
        if not get_method(name).ranked:
            raise UserError(f"rank_sweep.methods: {name} has no rank to sweep. Remove it.")


def _resources(study: Study, needs: Set[str], model: ModelSpec, layer: int) -> dict[str, Any]:
    settings: dict[str, Any] = {"sae": study.sae, "mixture": study.mfa}
    return {need: settings[need].resolve(model, layer) for need in settings if need in needs}
