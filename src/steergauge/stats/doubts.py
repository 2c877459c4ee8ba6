"""When a paired interval may cover less than it says, in words that name the cure."""

import numpy as np
from numpy.typing import ArrayLike

from steergauge.stats.bootstrap import MIN_CLUSTERS, Difference, cluster_totals

_ENOUGH_TO_SHOW_SKEW = 10


def interval_doubts(found: Difference, a: ArrayLike, b: ArrayLike, clusters: ArrayLike | None) -> list[str]:
    """`found` is `paired_difference(a, b, clusters)`."""
    count = found.clusters
    if count < MIN_CLUSTERS:
        return [
            f"Too few clusters ({count}) to tell the conditions apart: below {MIN_CLUSTERS}, chance alone "
            "puts them all on one side more than 5% of the time. Add prompts."
        ]
    differences = np.asarray(a, dtype=float) - np.asarray(b, dtype=float)
    known = ~np.isnan(differences)
    sums, sizes = cluster_totals(np.column_stack([differences, np.ones(known.size)]), clusters, known).T
    residuals = (sums - found.difference * sizes) / (np.abs(sums).max() or 1)
    if found.differing < MIN_CLUSTERS or np.abs(residuals).max() < 1e-9:
        return [
            "The clusters' differences are nearly all alike, so the interval rests on a guess at what an "
            "unseen cluster could do. Add prompts."
        ]
    doubts = []
    if (effective := sizes.sum() ** 2 / (sizes**2).sum()) < MIN_CLUSTERS - 1:
        doubts.append(
            f"Too few clusters, in effect: their sizes are so unequal that {count} count as {effective:.1f}. "
            "Add clusters, or even out their sizes."
        )
    if np.isin(differences[known], (-1, 0, 1)).all():  # bounded, so no tail can hide
        return doubts
    skewness = (residuals**3).mean() / (residuals**2).mean() ** 1.5
    # Cochran's rule for the size that a skewed sample needs, as Sugden, Smith and Jones revised it.
    if abs(skewness) >= 1 and count < 28 + 25 * skewness**2:
        doubts.append(
            f"The differences are skewed ({skewness:+.1f}), so with {count} clusters the interval may "
            "cover less than 95%. Add prompts, or compare the metric's logarithm."
        )
    elif count < _ENOUGH_TO_SHOW_SKEW:
        doubts.append(
            f"Too few clusters ({count}) to show whether the differences are skewed. If they are, as KL's "
            "tend to be, the interval covers less than 95%. Add prompts."
        )
    return doubts
