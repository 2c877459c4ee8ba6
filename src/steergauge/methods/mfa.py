"""The concept's component in a mixture of factor analysers."""

import numpy as np
import torch

from steergauge.geometry import AffineSubspace
from steergauge.methods.context import FitContext, NotApplicable
from steergauge.methods.subspace import directions_up_to

_ROWS = 2048


def mfa(context: FitContext) -> AffineSubspace:
    """Keep the component that claims the positives most and the negatives least."""
    if (spec := context.mixture) is None:
        raise NotApplicable("it needs a mixture, and none was given")
    if spec.layer != context.layer:
        raise NotApplicable(f"the mixture is for layer {spec.layer}, not layer {context.layer}")
    mixture = spec.load()

    def claim(hidden: np.ndarray) -> torch.Tensor:
        blocks = torch.as_tensor(hidden).split(_ROWS)
        return torch.cat([mixture.responsibilities(block, spec.temperature) for block in blocks]).mean(0)

    score, best = (claim(context.activations.values) - claim(context.require_negatives())).max(0)
    if not score > 1e-6:
        raise NotApplicable("no component claims the positives more than the negatives")
    loadings = mixture.loadings[best].numpy()
    return AffineSubspace(offset=mixture.means[best].numpy(), basis=directions_up_to(loadings, len(loadings)))
