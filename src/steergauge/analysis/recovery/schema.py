"""The tables that a recovery run stores, and all that its report is built from."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from steergauge.data.concepts import Concept
from steergauge.judges.protocol import Rating
from steergauge.store.folder import RunFolder

RATINGS = ["concept_score", "fluency_score", "instruction_score"]
SCORES = [*RATINGS, "diversity_score", "axbench", "maxbench"]
SCORE_RANGE = (0.0, 2.0)

SPLIT_KINDS = {
    "category": "categories held out",
    "entity": "entities held out",
    "value": "values held out",
    "all": "nothing held out",
}

GROUP = ["concept", "split_kind"]
"""Methods are compared only within one of these."""
CELL = [*GROUP, "method"]

EXAMPLES = "examples.parquet"

COLUMNS: Mapping[str, Mapping[str, str]] = {
    "conditions": {
        "condition_id": "str",
        "concept": "str",
        "split_kind": "str",
        "method": "str",
        "split": "int64",
        "phase": "str",  # validation, test or matched
        "layer": "Int64",
        "rank": "Int64",  # as asked for; missing where the method takes none
        "fitted_rank": "Int64",
        "sigma": "float64",
        "alpha": "float64",
        "chosen": "bool",  # the setting that validation picked for this split
        "swept": "bool",  # the best setting at one of the rank sweep's ranks
        "geometry": "object",  # a file in the run folder
    },
    "splits": {
        "concept": "str",
        "split_kind": "str",
        "split": "int64",
        "instance": "str",
        "held_out": "bool",
    },
    "not_applicable": {
        "concept": "str",
        "split_kind": "str",
        "method": "str",
        "split": "int64",
        "layer": "Int64",
        "rank": "Int64",
        "reason": "str",
    },
    "data_check": {
        "concept": "str",
        "kind": "str",  # of context; "all" is the whole concept
        "n": "int64",
        "top1": "float64",
        "top5": "float64",
        "continuation": "float64",
        "measure": "str",  # the column to go by
    },
    "projections": {
        "concept": "str",
        "split_kind": "str",
        "method": "str",
        "role": "str",  # fitted or held-out for a centroid, else sample
        "label": "object",
        "x": "float64",
        "y": "float64",
    },
    "matches": {
        "concept": "str",
        "split_kind": "str",
        "method": "str",
        "split": "int64",
        "target": "float64",  # a perturbation
        "alpha": "float64",
        "calibrated": "float64",  # the perturbation at that α, on unsteered validation replies
        "condition_id": "object",  # missing where the target was not reached
        "reason": "object",
    },
    "utility": {
        "condition_id": "str",
        "item": "int64",
        "cloze": "float64",  # 1 if the right option was the likeliest
        "unsteered": "float64",  # the same without the edit
        "kl": "float64",
    },
    "layer_search": {
        "concept": "str",
        "method": "str",
        "layer": "int64",
        "alpha": "float64",
        "chosen": "bool",
        "outputs": "int64",  # in all rounds
        "tokens": "int64",
        "n": "int64",  # in the first round, which the remaining columns describe
        "perturbation": "float64",
        **dict.fromkeys(SCORES, "float64"),
    },
}
_OF_OPTIONS = ("matches", "utility", "layer_search")
"""A run that did not use the option need not have its table."""


def as_table(name: str, rows: Iterable[Mapping[str, Any]] | pd.DataFrame) -> pd.DataFrame:
    """Rows under the columns and types of the table called `name`, even when there are none."""
    columns = COLUMNS[name]
    return pd.DataFrame(rows, columns=list(columns)).astype(dict(columns))


def rating_table(ratings: Sequence[Rating]) -> pd.DataFrame:
    """The columns of `examples` that a judge fills. An instance is listed once an output."""
    table = pd.DataFrame(
        [(r.concept, r.fluency, r.instruction) for r in ratings], columns=RATINGS, dtype=float
    )
    named = [None if r.entities is None else {e.name: e.category for e in r.entities} for r in ratings]
    table["instances"] = pd.Series([None if n is None else list(n) for n in named], dtype=object)
    table["categories"] = pd.Series([None if n is None else list(n.values()) for n in named], dtype=object)
    table["reason"] = pd.Series([r.reason for r in ratings], dtype=object)
    table["tokens"] = pd.Series([r.tokens for r in ratings], dtype="int64")
    return table


@dataclass(frozen=True)
class ConceptFacts:
    """What scoring needs to know of a concept. Stored, so that later data cannot change an old run."""

    structure: str
    complete: bool
    instances: int
    categories: int

    @classmethod
    def of(cls, concept: Concept) -> Self:
        return cls(concept.structure, concept.complete, len(concept.instances), len(concept.categories))


@dataclass(frozen=True)
class RunFacts:
    """The recovery study's part of the manifest."""

    judge: str
    judge_tokens: int
    """That a server counted for the stored verdicts."""
    layers: Sequence[int]
    concepts: Mapping[str, ConceptFacts]
    trained: Mapping[str, str]
    """The revision of each SAE and mixture that a method used."""
    offset_free: Mapping[str, str]
    """Each affine method's variant with b = 0, where the study has both."""
    tuning_outputs: int = 0
    grid_outputs: int = 0
    """The validation outputs that tuning used, and those that it would without racing."""
    tolerance: float = 0.0
    """Of matching, as a share of the target."""

    def write(self, folder: RunFolder) -> None:
        folder.update_manifest(recovery=asdict(self))

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        stored = folder.manifest["recovery"]
        concepts = {name: ConceptFacts(**facts) for name, facts in stored["concepts"].items()}
        return cls(**stored | {"concepts": concepts})

    @property
    def controls(self) -> list[str]:
        return [name for name, facts in self.concepts.items() if facts.structure == "control"]


@dataclass(frozen=True, eq=False)
class Run:
    """A run's tables, as `COLUMNS` describes them."""

    facts: RunFacts
    conditions: pd.DataFrame
    examples: Path
    """Too large to hold: see `examples.py`."""
    splits: pd.DataFrame
    not_applicable: pd.DataFrame
    data_check: pd.DataFrame
    projections: pd.DataFrame
    matches: pd.DataFrame = field(default_factory=lambda: as_table("matches", []))
    utility: pd.DataFrame = field(default_factory=lambda: as_table("utility", []))
    layer_search: pd.DataFrame = field(default_factory=lambda: as_table("layer_search", []))

    def write(self, folder: RunFolder) -> None:
        for name in COLUMNS:
            folder.write_table(name, getattr(self, name))
        if self.examples != folder.path / EXAMPLES:
            shutil.copyfile(self.examples, folder.path / EXAMPLES)
        self.facts.write(folder)

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        names = (name for name in COLUMNS if name not in _OF_OPTIONS or folder.has_table(name))
        tables = {name: folder.read_table(name) for name in names}
        return cls(RunFacts.read(folder), examples=folder.path / EXAMPLES, **tables)


def reported(conditions: pd.DataFrame) -> pd.DataFrame:
    """The conditions behind the summary: the test of what validation chose."""
    return conditions[(conditions["phase"] == "test") & conditions["chosen"]]
