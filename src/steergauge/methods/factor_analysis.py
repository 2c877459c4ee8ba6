"""Factor analysis."""

from steergauge.geometry import AffineSubspace
from steergauge.methods.context import FitContext, NotApplicable
from steergauge.methods.deferred import deferred
from steergauge.methods.subspace import leading_directions

FactorAnalysis = deferred("sklearn.decomposition", "FactorAnalysis")

TOLERANCE = 0.01
"""The gain in log-likelihood, in nats an example, below which fitting stops."""


def factor_analysis(context: FitContext, rank: int) -> AffineSubspace:
    """Span what dimensions vary in together. Unlike PCA, a dimension that is merely noisy takes no factor."""
    centred = context.activations.centred()
    examples, width = centred.shape
    if rank >= min(examples, width):
        raise NotApplicable(f"{rank} factors need more than {examples} activations of width {width}")
    model = FactorAnalysis(
        rank,
        tol=TOLERANCE * examples,
        # The default start of 1 would make the result depend on the activations' scale.
        noise_variance_init=centred.var(0),
        random_state=context.seed,
    )
    basis = leading_directions(model.fit(centred).components_, rank, of="the loadings")
    return AffineSubspace(offset=context.activations.mean(), basis=basis)
