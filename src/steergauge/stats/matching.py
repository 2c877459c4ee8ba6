"""Find the strength at which a measured curve reaches a target, and read curves at common points.

Nothing is extrapolated: a solution is a strength that was measured, and a curve is read only between
its own points.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

Curve = TypeVar("Curve", bound=Hashable)

_Points = list[tuple[float, float]]
"""(strength, value), by rising strength."""


@dataclass(frozen=True)
class Goal(Generic[Curve]):
    """A value wanted from a curve that rises with strength, at least at first."""

    curve: Curve
    """Any name. Goals on the same curve share its measurements."""
    target: float
    tolerance: float
    """In the curve's units: for 5%, pass 0.05 × target."""
    start: float
    """The first strength to try."""
    limit: float
    """The greatest strength to try."""
    aim: float | None = None
    """Keep refining until this close, if rounds remain, to leave room for drift on other prompts."""


@dataclass(frozen=True)
class Solution:
    """The best strength measured and its value. They are a match only where `reason` is None."""

    strength: float
    value: float
    reason: str | None = None

    @property
    def solved(self) -> bool:
        return self.reason is None


def solve_all(
    goals: Sequence[Goal[Curve]],
    measure: Callable[[list[tuple[Curve, float]]], Sequence[float]],
    *,
    known: Mapping[Curve, Mapping[float, float]] | None = None,
    rounds: int = 6,
) -> list[Solution]:
    """One solution a goal. `measure` is called once a round, with every (curve, strength) then wanted.

    `known` holds values measured already, by curve and strength. Give the value at strength 0 where it is
    known. A curve that rises and falls again is matched on the way up.
    """
    seen = {goal.curve: dict((known or {}).get(goal.curve, {})) for goal in goals}
    for _ in range(rounds):
        proposed = dict.fromkeys(
            (goal.curve, _next_strength(goal, _points(seen[goal.curve]))) for goal in goals
        )
        probes = [(curve, at) for curve, at in proposed if at is not None and at not in seen[curve]]
        if not probes:
            break
        for (curve, strength), value in zip(probes, measure(probes), strict=True):
            seen[curve][strength] = float(value)
    return [_solution(goal, _points(seen[goal.curve])) for goal in goals]


def _points(values: Mapping[float, float]) -> _Points:
    return sorted((strength, value) for strength, value in values.items() if math.isfinite(value))


def _rising_part(goal: Goal, points: _Points) -> _Points:
    """Up to the first point that reaches the target, or else the highest."""
    values = [min(value, goal.target) for _, value in points]
    return points[: values.index(max(values)) + 1] if points else []


def _closest(goal: Goal, points: _Points) -> tuple[float, float]:
    edited = [point for point in _rising_part(goal, points) if point[0] > 0]
    return min(edited, key=lambda point: abs(point[1] - goal.target), default=(math.nan, math.nan))


def _needs_no_edit(goal: Goal, points: _Points) -> bool:
    return bool(points) and points[0][0] == 0 and points[0][1] >= goal.target


def _next_strength(goal: Goal, points: _Points) -> float | None:
    close_enough = goal.tolerance if goal.aim is None else goal.aim
    if _needs_no_edit(goal, points) or abs(_closest(goal, points)[1] - goal.target) <= close_enough:
        return None
    if not points or points[-1][0] == 0:
        return _rounded(min(goal.start, goal.limit))
    rising = _rising_part(goal, points)
    if rising[-1][1] >= goal.target:
        (left, below), (right, above) = [(0.0, 0.0), *rising][-2:]
        share = (goal.target - below) / (above - below) if above > below else 0.5
        # A straight line between the two can creep along one end of a bent curve, so keep off the ends.
        return _rounded(left + (right - left) * min(max(share, 0.05), 0.95))
    (peak_at, peak), (last_at, last) = rising[-1], points[-1]
    if last_at < goal.limit and peak - last <= goal.tolerance:
        growth = goal.target / last if last > 0 else 2.0
        return min(_rounded(last_at * min(max(growth, 1.02), 2.0)), goal.limit)
    if peak_at == last_at:
        return None
    # The curve turned down, and may have passed the target unseen on either side of its highest point.
    around = [strength for strength, _ in points[max(len(rising) - 2, 0) : len(rising) + 1]]
    left, right = max(pairwise(around), key=lambda gap: gap[1] - gap[0])
    return _rounded((left + right) / 2)


def _rounded(strength: float) -> float:
    """Four figures: readable, and the same after a last-digit change in a measurement."""
    return float(f"{strength:.4g}")


def _solution(goal: Goal, points: _Points) -> Solution:
    if _needs_no_edit(goal, points):
        reason = f"With no edit the value is already {points[0][1]:.3g}, so {goal.target:.3g} needs none."
        return Solution(*points[0], reason)
    if not points or points[-1][0] == 0:
        return Solution(math.nan, math.nan, "No strength could be measured.")
    strength, value = _closest(goal, points)
    if abs(value - goal.target) <= goal.tolerance:
        return Solution(strength, value)
    highest = max(value for _, value in points)
    if highest < goal.target:
        reason = (
            f"Strengths up to {points[-1][0]:.3g} reach at most {highest:.3g}, short of {goal.target:.3g}."
        )
    else:
        reason = f"The closest strength tried, {strength:.3g}, gives {value:.3g} against {goal.target:.3g}."
    return Solution(strength, value, reason)


def common_grid(curves: Sequence[ArrayLike], points: int = 5) -> np.ndarray:
    """Evenly spaced positions inside the range of every curve. Empty where the ranges do not overlap."""
    positions = [np.asarray(curve, dtype=float) for curve in curves]
    if not positions or not all(curve.size for curve in positions):
        return np.empty(0)
    low, high = max(curve.min() for curve in positions), min(curve.max() for curve in positions)
    return np.unique(np.linspace(low, high, points)) if low <= high else np.empty(0)


def interpolate(positions: ArrayLike, values: ArrayLike, at: float) -> np.ndarray:
    """Read `values` (positions, ...) at one position, linearly. NaN outside the measured range."""
    x, y = np.asarray(positions, dtype=float), np.asarray(values, dtype=float)
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    if not x.size or not x[0] <= at <= x[-1]:
        return np.full(y.shape[1:], np.nan)
    right = int(np.searchsorted(x, at))
    if x[right] == at:
        return y[right]
    share = (at - x[right - 1]) / (x[right] - x[right - 1])
    return y[right - 1] + share * (y[right] - y[right - 1])
