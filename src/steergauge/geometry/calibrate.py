"""Choosing the scale at which a geometry is sampled."""

import numpy as np

from steergauge.geometry.shapes import Geometry, as_array

SAMPLES = 512
CANDIDATES = 2.0 ** (np.arange(-48, 5) / 4)
"""In units of the median activation norm, so that one grid suits every model and layer."""


def calibrate_sigma(geometry: Geometry, activations: np.ndarray, seed: int = 0) -> float:
    """The σ that puts most samples inside the range of the activations' norms; on a tie, the largest.

    It is 0 for a geometry whose samples do not depend on σ.
    """
    observed = np.linalg.norm(as_array(activations, "activations", 2), axis=1)
    sigmas = float(np.median(observed)) * CANDIDATES
    # Every candidate gets the same draws, so that luck does not decide between neighbours.
    draws = (geometry.sample(SAMPLES, np.random.default_rng(seed), sigma) for sigma in sigmas)
    norms = np.stack([np.linalg.norm(points, axis=1) for points in draws])  # (candidates, samples)
    if np.array_equal(norms[0], norms[-1]):
        return 0.0
    outside = np.abs(norms - norms.clip(observed.min(), observed.max()))
    inside = (outside == 0).sum(1)
    if not inside.any():
        # All candidates tie at nothing, and the largest would be the worst of them.
        return float(sigmas[outside.mean(1).argmin()])
    return float(sigmas[inside == inside.max()].max())
