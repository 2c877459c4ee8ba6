"""A monotone dose-response curve, fitted as psychophysics fits one: by its posterior over a grid of sigmoids.

The grid makes the fit exact and quick. Unlike a logistic regression, it stays finite where the outcomes are
all alike or perfectly separated, and it lets the curve level off short of 0 and 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax

STRENGTHS = np.array([float(f"{strength:.3g}") for strength in 2.0 ** (np.arange(-106, 1) / 16)])
"""Where curves are measured and read: from 0.01 to 1, in steps of 4%."""

_MIDPOINTS = 2.0 ** (np.arange(-80, 9) / 12)
_SLOPES = np.array([4, 6.5, 10, 15, 23, 35])
"""In logits for each e-fold of strength."""


def nearest_steps(strengths: ArrayLike) -> np.ndarray:
    """The index in `STRENGTHS` of each."""
    return np.abs(np.log(np.asarray(strengths, dtype=float))[:, None] - np.log(STRENGTHS)).argmin(axis=1)


@dataclass(frozen=True)
class Sigmoids:
    """Curves that go from one of `starts` to one of `ends` as the strength grows. All are equally likely."""

    starts: tuple[float, ...]
    ends: tuple[float, ...]

    @cached_property
    def curves(self) -> np.ndarray:
        """(curves, strengths)"""
        rises = expit(_SLOPES[:, None, None] * np.log(STRENGTHS / _MIDPOINTS[:, None])).reshape(
            -1, len(STRENGTHS)
        )
        return np.concatenate([start + (end - start) * rises for start in self.starts for end in self.ends])

    @cached_property
    def _logs(self) -> np.ndarray:
        """(outcomes, curves), for a yes and then a no at each strength."""
        return np.log(np.concatenate([self.curves, 1 - self.curves], axis=1)).T.copy()

    def posterior(self, steps: np.ndarray, yes: np.ndarray, no: np.ndarray, draws: int) -> np.ndarray:
        """(draws, strengths), from how much of a yes and of a no each outcome is.

        Fractions vary less than yeses and noes, so the likelihood is a quasi-likelihood with its dispersion.
        """
        counts = np.concatenate([np.bincount(steps, each, minlength=len(STRENGTHS)) for each in (yes, no)])
        likelihood = counts[counts > 0] @ self._logs[counts > 0]
        fitted = self.curves[likelihood.argmax(), steps]
        residuals, variances = yes - (yes + no) * fitted, (yes + no) * fitted * (1 - fitted)
        dispersion = min(((residuals**2).sum() + 1) / (variances.sum() + 1), 1.0)
        mass = softmax(likelihood / dispersion).cumsum()
        # Evenly spaced quantiles, so that the mean of the draws has next to no noise of its own. They are
        # shuffled by the data, so that two fits' draws are independent.
        drawn = np.searchsorted(mass, (np.arange(draws) + 0.5) / draws * mass[-1])
        return self.curves[np.random.default_rng(np.rint(counts * 100).astype(int)).permutation(drawn)]
