"""The arithmetic of the recovery scores. NaN means missing, and stays missing."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, gammaln, stdtrit


def entropy(labels: Iterable[Hashable]) -> float:
    """Shannon entropy of the labels' frequencies, in nats; 0 where there are none."""
    # Sorted, so that the last digit does not depend on the order of the labels.
    counts = np.sort(list(Counter(labels).values()))
    return float(entr(counts / counts.sum()).sum()) if counts.size else 0.0


def evenness(labels: Iterable[Hashable], possible: int) -> float:
    """Entropy as a share of that of `possible` equally frequent labels, capped at 1."""
    return min(1.0, entropy(labels) / math.log(possible)) if possible > 1 else 0.0


def diversity(
    instances: Iterable[str], possible_instances: int, categories: Iterable[str], possible_categories: int
) -> float:
    """H(instances)/log M + H(categories)/log C, or twice the first term without categories to spread over."""
    spread = evenness(instances, possible_instances)
    return spread + (evenness(categories, possible_categories) if possible_categories > 1 else spread)


def expected_distinct(counts: ArrayLike, outputs: int, drawn: int) -> float:
    """Rarefaction: the mean number of different instances in `drawn` of the `outputs`, without replacement.

    `counts` has, for each instance, the number of outputs that name it.
    """
    without = outputs - np.asarray(counts, dtype=float)
    rest = without[without >= drawn]
    missed = (
        gammaln(rest + 1) - gammaln(rest - drawn + 1) - gammaln(outputs + 1) + gammaln(outputs - drawn + 1)
    )
    return float(len(without) - np.exp(missed).sum())


def harmonic_mean(terms: ArrayLike) -> np.ndarray:
    """Over the last axis: NaN where any term is missing, else 0 where any is 0."""
    values = np.asarray(terms, dtype=float)
    with np.errstate(divide="ignore"):
        return values.shape[-1] / (1 / values).sum(axis=-1)


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float
    high: float
    n: int
    """How many values were not missing."""


def mean_over_splits(
    values: ArrayLike, bounds: tuple[float, float] = (-math.inf, math.inf), level: float = 0.95
) -> Estimate:
    """The mean of one value a split, with Student's t interval cut to the values that are possible.

    One split gives no interval. A bootstrap over a handful of splits would be far too narrow.
    """
    known = np.asarray(values, dtype=float)
    known = known[~np.isnan(known)]
    if known.size < 2:
        return Estimate(float(known[0]) if known.size else math.nan, math.nan, math.nan, known.size)
    mean = float(known.mean())
    half = float(stdtrit(known.size - 1, (1 + level) / 2) * known.std(ddof=1) / math.sqrt(known.size))
    return Estimate(mean, max(bounds[0], mean - half), min(bounds[1], mean + half), known.size)
