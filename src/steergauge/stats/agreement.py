"""How far two sets of verdicts, or of ratings, agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from steergauge.stats.bootstrap import cluster_interval, cluster_totals


@dataclass(frozen=True)
class Agreement:
    """The two-by-two table, and Cohen's κ with its 95% interval. κ is NaN where both give one answer only."""

    both: int
    first_only: int
    second_only: int
    neither: int
    missing: int
    kappa: float
    low: float
    high: float

    @property
    def n(self) -> int:
        return self.both + self.first_only + self.second_only + self.neither

    @property
    def rate(self) -> float:
        return (self.both + self.neither) / self.n if self.n else math.nan


def agreement(
    first: ArrayLike | Sequence[bool | None],
    second: ArrayLike | Sequence[bool | None],
    clusters: ArrayLike | None = None,
    *,
    resamples: int = 2000,
    seed: int = 0,
) -> Agreement:
    """Pairs that lack either verdict are left out and counted. `resamples=0` skips the interval."""
    a, b = (
        pd.array(side, dtype="boolean").to_numpy(dtype=float, na_value=np.nan) for side in (first, second)
    )
    known = ~np.isnan(a + b)
    totals = cluster_totals(
        np.column_stack([a * b, a * (1 - b), (1 - a) * b, (1 - a) * (1 - b)]), clusters, known
    )
    both, first_only, second_only, neither = (int(count) for count in totals.sum(axis=0))
    low, high = (
        cluster_interval(totals, _kappa, resamples=resamples, seed=seed) if resamples else (math.nan,) * 2
    )
    kappa = float(_kappa(totals.sum(axis=0)))
    if low == 1:
        low = _least_kappa(np.array([both, neither]), len(totals))
    return Agreement(both, first_only, second_only, neither, int((~known).sum()), kappa, low, high)


def _least_kappa(agreed: np.ndarray, clusters: int) -> float:
    """No resample shows a disagreement if there is none, so their rate gets the exact binomial bound."""
    by_chance = 1 - ((agreed / agreed.sum()) ** 2).sum()
    return float(max(-1, 1 - (1 - 0.025 ** (1 / clusters)) / by_chance))


def _kappa(cells: np.ndarray) -> np.ndarray:
    """From counts, so that thousands of resamples are one array operation."""
    both, first, second, neither = cells
    with np.errstate(invalid="ignore"):
        return (
            2
            * (both * neither - first * second)
            / ((both + first) * (first + neither) + (both + second) * (second + neither))
        )


@dataclass(frozen=True)
class RatingAgreement:
    """Counts by the first's rating, then the second's, and quadratically weighted κ with its interval."""

    counts: np.ndarray
    missing: int
    kappa: float
    low: float
    high: float

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def rate(self) -> float:
        return float(np.trace(self.counts)) / self.n if self.n else math.nan


def rating_agreement(
    first: Sequence[int | None], second: Sequence[int | None], levels: int = 3, *, resamples: int = 2000
) -> RatingAgreement:
    """Ratings are whole numbers from 0. Pairs that lack either are left out and counted."""
    cell = levels * np.array(first, dtype=float) + np.array(second, dtype=float)
    known = ~np.isnan(cell)
    totals = cluster_totals(cell[:, None] == np.arange(levels**2), None, known)
    low, high = cluster_interval(totals, _weighted_kappa, resamples=resamples, seed=0)
    cells = totals.sum(axis=0)
    counts = cells.reshape(levels, levels).astype(int)
    if low == 1:
        low = _least_kappa(np.diag(counts), len(totals))
    return RatingAgreement(counts, int((~known).sum()), float(_weighted_kappa(cells)), low, high)


def _weighted_kappa(cells: np.ndarray) -> np.ndarray:
    levels = np.arange(math.isqrt(len(cells)))
    counts = cells.reshape(len(levels), len(levels), *cells.shape[1:])
    cost = np.subtract.outer(levels, levels) ** 2
    observed = np.einsum("ij,ij...->...", cost, counts) * cells.sum(axis=0)
    by_chance = np.einsum("ij,i...,j...->...", cost, counts.sum(axis=1), counts.sum(axis=0))
    with np.errstate(invalid="ignore"):
        return 1 - observed / by_chance
