"""A geometry that has its own extent, and so no σ."""

from dataclasses import dataclass

import numpy as np

from steergauge.geometry.shapes import as_array


@dataclass(frozen=True, eq=False)
class Gaussians:
    """p = bₖ + zFₖ, with z ~ N(0, I) and each component k as likely as the next."""

    offsets: np.ndarray
    """bₖ: (components, width)."""
    factors: np.ndarray
    """Fₖ: (components, rank, width). A component has covariance FₖᵀFₖ."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "offsets", as_array(self.offsets, "offsets", 2))
        object.__setattr__(self, "factors", as_array(self.factors, "factors", 3))
        if self.factors.shape[::2] != self.offsets.shape:
            components, width = self.offsets.shape
            raise ValueError(f"factors must be ({components}, rank, {width}), not {self.factors.shape}.")

    @property
    def rank(self) -> int:
        return self.factors.shape[1]

    def sample(self, count: int, rng: np.random.Generator, sigma: float) -> np.ndarray:
        z = rng.standard_normal((count, self.rank), dtype=np.float32)
        components = rng.integers(len(self.offsets), size=count)
        points = self.offsets[components]
        for number, factors in enumerate(self.factors):
            points[components == number] += z[components == number] @ factors
        return points
