"""Paired differences between two conditions, on every metric that both have."""

import math
from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from steergauge.analysis.matched.run import KL, UNIT, UTILITY
from steergauge.stats.bootstrap import Difference, Outcome, outcome, paired_difference

CORRECTED = "perturbation_at_equal_target"
"""A metric that is not reported: it widens the interval of `perturbation`."""

NOT_COMPARABLE = "not comparable"

COLUMNS = {
    "metric": "string",
    **dict.fromkeys(["a", "b", "difference", "low", "high"], "float64"),
    **dict.fromkeys(["n", "clusters", "differing", "missing"], "int64"),
    "outcome": "string",
}


def pair_up(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """Two conditions' values side by side, as `a` and `b`, on the units that both were run on."""
    a, b = first.rename(columns={"value": "a"}), second.rename(columns={"value": "b"})
    return a.merge(b, on=["metric", *UNIT], validate="one_to_one")


def mean_with_interval(values: pd.DataFrame) -> Difference:
    """One metric's mean. Resampling equal values shows no spread, so they are given no interval."""
    mean = paired_difference(values["value"], np.zeros(len(values)), values["draw"])
    return replace(mean, low=math.nan, high=math.nan) if values["value"].nunique() < 2 else mean


def differences(paired: pd.DataFrame, margin: float, floored: Collection[str]) -> pd.DataFrame:
    """One row a metric: both means, a − b with its interval, and how `a` fares.

    `floored` names the tasks whose scores cannot be compared.
    """
    groups = {str(metric): rows for metric, rows in paired.groupby("metric", sort=False)}
    found = {metric: paired_difference(rows["a"], rows["b"], rows["draw"]) for metric, rows in groups.items()}
    if corrected := found.pop(CORRECTED, None):
        found["perturbation"] = _widened(found["perturbation"], corrected)
    rows = []
    for metric, difference in found.items():
        a, b = groups[metric][["a", "b"]].dropna().mean()
        comparable = metric not in {UTILITY + task for task in floored}
        word = _outcome(metric, difference, margin, a) if comparable else NOT_COMPARABLE
        rows.append({"metric": metric, "a": a, "b": b, **asdict(difference), "outcome": word})
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def _widened(measured: Difference, corrected: Difference) -> Difference:
    # NumPy's minimum and maximum keep a NaN, so where there is no correction there is no interval.
    low, high = np.minimum(measured.low, corrected.low), np.maximum(measured.high, corrected.high)
    return replace(measured, low=float(low), high=float(high))


def _outcome(metric: str, difference: Difference, margin: float, size: float) -> Outcome:
    if metric == "perturbation" or metric.startswith(KL):
        # A cost has no natural scale, so its margin is a share of its size.
        return outcome(difference, margin * size, higher_is_better=False)
    word = outcome(difference, margin)
    # Each pair that lacks a verdict might have differed by 1, either way.
    total, unknown = abs(difference.difference) * difference.n, difference.missing
    if word == "ties":
        return word if total + unknown <= margin * (difference.n + unknown) else "inconclusive"
    return word if total > unknown else "inconclusive"
