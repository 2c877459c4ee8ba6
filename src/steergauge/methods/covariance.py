"""Geometries that are sampled with the activations' own covariance, and so need no σ."""

import numpy as np

from steergauge.geometry import AffineSubspace, Gaussians
from steergauge.methods.context import FitContext, NotApplicable
from steergauge.methods.subspace import directions_up_to


def with_covariance(subspace: AffineSubspace, context: FitContext) -> Gaussians:
    """The same subspace and offset, spread as the activations are within it."""
    factors = _factors(context.activations.centred(), subspace.basis)
    return Gaussians(subspace.offset[None], factors[None])


def category_mixture(context: FitContext, rank: int) -> Gaussians:
    """One local subspace a category: the mean and leading principal components of its activations."""
    category_of = {instance.name: instance.category for instance in context.concept.instances}
    categories = np.array([category_of[label] or "" for label in context.activations.labels])
    groups = [context.activations.values[categories == name] for name in np.unique(categories)]
    if len(groups) < 2:
        raise NotApplicable(f"it needs two categories to fit on, and {context.concept.name} has fewer")
    offsets = np.stack([group.mean(0, dtype=np.float64) for group in groups])
    # A small category spans fewer directions than `rank`, and has no spread along the rest.
    factors = np.zeros((len(groups), rank, offsets.shape[1]))
    for own, group, offset in zip(factors, groups, offsets, strict=True):
        basis = directions_up_to(group - offset, rank)
        own[: len(basis)] = _factors(group - offset, basis)
    return Gaussians(offsets, factors)


def _factors(centred: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(rank, width) rows F, such that FᵀF is the covariance of the rows' projections on the basis."""
    coordinates = centred @ basis.T
    variances, axes = np.linalg.eigh(coordinates.T @ coordinates / max(len(centred) - 1, 1))
    # The symmetric root does not depend on the signs or the order that LAPACK gives the axes.
    return (axes * np.sqrt(variances.clip(min=0))) @ axes.T @ basis
