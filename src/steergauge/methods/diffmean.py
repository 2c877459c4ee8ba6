"""Differences of means: between the concept and the rest, and among the concept's own values."""

import numpy as np

from steergauge.geometry import AffineSubspace, Direction
from steergauge.methods.context import FitContext, NotApplicable
from steergauge.methods.subspace import leading_directions


def diffmean_r1(context: FitContext) -> Direction:
    """Point from the mean of the negatives to the mean of the positives."""
    difference = context.activations.mean() - context.require_negatives().mean(0, dtype=np.float64)
    if not difference.any():
        raise NotApplicable("the positives and the negatives have the same mean")
    return Direction(difference)


def diffmean_pairs(context: FitContext, rank: int) -> AffineSubspace:
    """Span the directions that separate the concept's values from one another."""
    centroids = context.activations.centroids()  # (values, width)
    # Centred centroids have the singular vectors of all pairwise differences, without the n² rows.
    differences = centroids - centroids.mean(0)
    basis = leading_directions(differences, rank, of=f"the differences of {len(centroids)} centroids")
    return AffineSubspace(offset=context.activations.mean(), basis=basis)
