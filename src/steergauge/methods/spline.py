"""A curve through an ordered concept's values."""

import numpy as np

from steergauge.geometry import Spline
from steergauge.methods.context import FitContext, NotApplicable
from steergauge.methods.subspace import directions_up_to

DIMENSIONS = 64


def spline(context: FitContext) -> Spline:
    """Join the values' centroids, in the concept's order, inside the leading principal components."""
    concept, activations = context.concept, context.activations
    if concept.structure not in ("cyclic", "ordered"):
        raise NotApplicable(f"a spline needs an order, and {concept.name} has none")
    if len(activations.instances) < 3:
        raise NotApplicable(f"a spline needs 3 values, and there are {len(activations.instances)}")

    # A knot keeps its value's place in the whole order, so a held-out value leaves a gap of its own size.
    place = {instance.name: number for number, instance in enumerate(concept.instances)}
    positions = np.array([place[name] for name in activations.instances])
    order = np.argsort(positions)
    basis = directions_up_to(activations.centred(), DIMENSIONS)
    knots, positions = (activations.centroids()[order] - activations.mean()) @ basis.T, positions[order]
    if concept.structure == "cyclic":
        knots, positions = np.vstack([knots, knots[0]]), np.append(positions, positions[0] + len(place))
    return Spline(offset=activations.mean(), basis=basis, knots=knots, positions=positions)
