"""How one geometry's scores depend on α, as smooth curves through all its validation outputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from steergauge.recovery.analysis.scores import score_outputs
from steergauge.recovery.schema import RATINGS, SCORE_RANGE, ConceptFacts
from steergauge.stats.dose_response import STRENGTHS, Sigmoids, nearest_steps
from steergauge.stats.scores import harmonic_mean

FIRST_STRENGTHS = STRENGTHS[nearest_steps([0.05, 0.12, 0.2, 0.3, 0.42, 0.56, 0.75, 1.0])]

_DRAWS = 400
_TOP = SCORE_RANGE[1]
_FALLING = Sigmoids(starts=(0.99, 0.95, 0.88, 0.78, 0.65, 0.5, 0.3), ends=(0.004,))
# Mostly a concept is absent until it is steered in, so that start counts twice.
_RISING = Sigmoids(starts=(0.002, 0.002, 0.04), ends=(0.15, 0.3, 0.5, 0.7, 0.95))


@dataclass(frozen=True, eq=False)
class Response:
    """Each curve is (draws, strengths): draws from its posterior, at `STRENGTHS`."""

    steps: np.ndarray
    """Each output's α, as an index in `STRENGTHS`."""
    ratings: np.ndarray
    diversity: float
    """Of all the outputs together."""

    @classmethod
    def of(cls, outputs: pd.DataFrame, concept: ConceptFacts) -> Self:
        """From judged outputs with an `alpha` each. Those that lack a verdict are left out."""
        known = outputs.dropna(subset=[*RATINGS, "instances"])
        diversity = score_outputs(known, concept).diversity_score if len(known) else 0.0
        return cls(nearest_steps(known["alpha"]), known[RATINGS].to_numpy(dtype=float), diversity)

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Of axbench: the quality of the text, which falls, and the share of it that the concept earns.

        Each goes through its whole range, so a few outputs place it far better than they could place the
        low, narrow peak between the two.
        """
        earned = harmonic_mean(self.ratings) / _TOP
        quality = np.maximum(harmonic_mean(self.ratings[:, 1:]) / _TOP, earned)
        falling = _FALLING.posterior(self.steps, quality, 1 - quality, _DRAWS)
        return falling, _RISING.posterior(self.steps, earned, quality - earned, _DRAWS)

    @cached_property
    def axbench(self) -> np.ndarray:
        return _TOP * self.factors[0] * self.factors[1]

    @cached_property
    def maxbench(self) -> np.ndarray:
        """axbench, times what diversity does to it in these outputs."""
        earned = harmonic_mean(self.ratings).sum()
        with_diversity = harmonic_mean(
            np.column_stack([self.ratings, np.full(len(self.steps), self.diversity)])
        )
        return self.axbench * (with_diversity.sum() / earned if earned else 0.0)

    @property
    def best(self) -> int:
        """The step at the peak."""
        return int(self.axbench.mean(axis=0).argmax())

    def next_strengths(self) -> np.ndarray:
        """Where steering may add to the score and the text begins to suffer, since the peak is there."""
        quality = self.factors[0]
        gain, loss = np.maximum(self.axbench - self.axbench[:, :1], 0), 1 - quality / quality[:, :1]
        mass = ((gain * (loss + 0.03)).mean(axis=0) + 1e-12).cumsum()
        count = len(FIRST_STRENGTHS)
        return STRENGTHS[np.searchsorted(mass, (np.arange(count) + 0.5) / count * mass[-1])]

    def scores(self) -> np.ndarray:
        """(draws, strengths, scores), in the order of `SCORES`."""
        concept, *others = (
            _TOP * family.posterior(self.steps, share, 1 - share, _DRAWS)
            for family, share in zip((_RISING, _FALLING, _FALLING), self.ratings.T / _TOP, strict=True)
        )
        # An entropy grows about as the logarithm of the number of instances named.
        named = np.log1p(concept * len(self.steps) / _TOP) / np.log(2 + np.count_nonzero(self.ratings[:, 0]))
        diversity = np.minimum(self.diversity * named, _TOP)
        return np.stack([concept, *others, diversity, self.axbench, self.maxbench], axis=-1)
