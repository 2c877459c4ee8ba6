"""The paired cluster bootstrap, and the words for what its interval says."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtr, stdtrit

RESAMPLES = 10_000
LEVEL = 0.95

MIN_CLUSTERS = 6
"""With fewer, chance alone puts every cluster on the same side more than 5% of the time."""

_DRAWS_AT_ONCE = 1_000_000

Outcome = Literal["wins", "loses", "ties", "inconclusive", "no match"]


@dataclass(frozen=True)
class Difference:
    """A mean paired difference. The bounds are NaN with fewer than two clusters."""

    difference: float
    low: float
    high: float
    n: int
    """How many pairs had both values."""
    clusters: int
    missing: int
    """How many pairs were left out for lack of a value."""
    differing: int
    """How many clusters favour one side or the other."""


def paired_difference(
    a: ArrayLike,
    b: ArrayLike,
    clusters: ArrayLike | None = None,
    *,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Difference:
    """The mean of a − b with its two-sided 95% interval. Pairs with the same cluster are drawn together."""
    differences = np.asarray(a, dtype=float) - np.asarray(b, dtype=float)
    known = ~np.isnan(differences)
    n, missing = int(known.sum()), int((~known).sum())
    if not n:
        return Difference(math.nan, math.nan, math.nan, 0, 0, missing, 0)
    totals = cluster_totals(np.column_stack([differences, np.ones(known.size)]), clusters, known)
    low, high = cluster_interval(totals, lambda sums: sums[0] / sums[1], resamples=resamples, seed=seed)
    differing = int(np.count_nonzero(totals[:, 0]))
    return Difference(float(totals[:, 0].sum() / n), low, high, n, len(totals), missing, differing)


def cluster_totals(values: np.ndarray, clusters: ArrayLike | None, keep: np.ndarray) -> np.ndarray:
    """Sum the kept rows of (rows, terms) within each cluster. Without clusters, each row is its own."""
    labels = np.arange(len(values)) if clusters is None else np.asarray(clusters)
    distinct, index = np.unique(labels[keep], return_inverse=True)
    totals = np.zeros((len(distinct), values.shape[1]))
    np.add.at(totals, index, values[keep])
    # Sorted, so that the draws depend on neither the order of the rows nor the clusters' names.
    return totals[np.lexsort(totals.T)]


def cluster_interval(
    totals: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray], *, resamples: int, seed: int
) -> tuple[float, float]:
    """The percentile interval of a statistic of column sums, (terms, resamples) -> (resamples,)."""
    count = len(totals)
    if count < 2:
        return math.nan, math.nan
    rng, step = np.random.default_rng(seed), max(1, _DRAWS_AT_ONCE // count)
    batches = []
    for start in range(0, resamples, step):
        drawn = rng.integers(count, size=(min(step, resamples - start), count))
        batches.append(statistic(np.array([column[drawn].sum(axis=1) for column in totals.T])))
    estimates = np.concatenate(batches)
    if np.isnan(estimates).all():
        return math.nan, math.nan
    # Plain percentiles are too narrow for a few dozen clusters. These are "expanded" to the width that
    # Student's t would give, which makes no visible difference at several hundred.
    tail = ndtr(math.sqrt(count / (count - 1)) * stdtrit(count - 1, (1 - LEVEL) / 2))
    low, high = np.nanquantile(estimates, [tail, 1 - tail])
    return float(low), float(high)


def outcome(difference: Difference, margin: float, *, higher_is_better: bool = True) -> Outcome:
    """Whether a beats b. An interval that spans 0 is a tie only if it lies within ± `margin`."""
    low, high = difference.low, difference.high
    if difference.clusters < MIN_CLUSTERS:
        return "inconclusive"
    inside = -margin <= low and high <= margin
    if difference.differing < MIN_CLUSTERS:
        # Resampling so few differences understates what may have been missed. The exact bound on the share
        # of clusters that differ does not: with none, it is the rule of three.
        most = betaincinv(difference.differing + 1, difference.clusters - difference.differing, LEVEL)
        return "ties" if inside and most <= margin else "inconclusive"
    if low > 0 or high < 0:
        return "wins" if (low > 0) == higher_is_better else "loses"
    return "ties" if inside else "inconclusive"
