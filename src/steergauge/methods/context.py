"""What a method is given, and how it says that it has no answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from steergauge.geometry.shapes import as_array

if TYPE_CHECKING:
    from steergauge.data.concepts import Concept
    from steergauge.engine.model import LanguageModel
    from steergauge.engine.spec import ModelSpec
    from steergauge.methods.mixture_spec import MixtureSpec
    from steergauge.sae import SaeSpec


class NotApplicable(Exception):
    """The method has no geometry for this concept, rank or layer. A study reports why, and goes on."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True, eq=False)
class Activations:
    """The activations of a concept's examples, in float32 whatever they were given in."""

    values: np.ndarray
    """(examples, width)."""
    labels: Sequence[str]
    """The instance that each example leads to."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", as_array(self.values, "activations", 2))
        object.__setattr__(self, "labels", tuple(map(str, self.labels)))
        if len(self.labels) != len(self.values):
            raise ValueError(f"There are {len(self.values)} activations and {len(self.labels)} labels.")

    @property
    def instances(self) -> tuple[str, ...]:
        """The distinct labels, in the order in which they first occur."""
        return tuple(dict.fromkeys(self.labels))

    def classes(self) -> np.ndarray:
        """Each example's index in `instances`."""
        index = {name: number for number, name in enumerate(self.instances)}
        return np.array([index[label] for label in self.labels])

    def mean(self) -> np.ndarray:
        return self.values.mean(0, dtype=np.float64)

    def centred(self) -> np.ndarray:
        return self.values - self.mean()

    def centroids(self) -> np.ndarray:
        """(instances, width)."""
        classes = self.classes()
        groups = (self.values[classes == number] for number in range(len(self.instances)))
        return np.stack([group.mean(0, dtype=np.float64) for group in groups])

    def typical_norm(self) -> float:
        return float(np.median(np.linalg.norm(self.values, axis=1)))


@dataclass(frozen=True, eq=False)
class FitContext:
    """Everything that decides a fit. It holds no weights, so it can be hashed and sent to a worker."""

    concept: Concept
    layer: int
    activations: Activations
    """Of the instances that the split leaves for fitting, and no others."""
    negatives: np.ndarray
    """(examples, width), from like contexts that lead to other things."""
    seed: int = 0
    model: ModelSpec | None = None
    sae: SaeSpec | None = None
    mixture: MixtureSpec | None = None
    """The last three are needed only by methods that name them in `Method.needs`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "negatives", as_array(self.negatives, "negatives", 2))

    def language_model(self) -> LanguageModel:
        if self.model is None:
            raise NotApplicable("it needs the model, and none was given")
        return self.model.load()

    def require_negatives(self) -> np.ndarray:
        if not len(self.negatives):
            raise NotApplicable(f"it needs negative examples, and {self.concept.name} has none")
        return self.negatives
