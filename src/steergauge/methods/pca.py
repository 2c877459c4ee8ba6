"""Principal components."""

from steergauge.geometry import AffineSubspace
from steergauge.methods.context import FitContext
from steergauge.methods.subspace import leading_directions


def pca(context: FitContext, rank: int) -> AffineSubspace:
    """Span the directions along which the concept's activations vary most."""
    basis = leading_directions(context.activations.centred(), rank, of="the activations")
    return AffineSubspace(offset=context.activations.mean(), basis=basis)
