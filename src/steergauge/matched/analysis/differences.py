"""Paired differences between two conditions, on every metric that both have."""

import math
from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from steergauge.compare import Paired, TieRule
from steergauge.matched.run import KL, PREFERENCE, UNIT, UTILITY
from steergauge.stats.bootstrap import Difference, percentile_mean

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
    """The mean of a rate or score. Resampling equal values shows no spread, so they are given no interval."""
    mean = percentile_mean(values["value"], values["draw"])
    return replace(mean, low=math.nan, high=math.nan) if values["value"].nunique() < 2 else mean


def differences(paired: pd.DataFrame, margin: float, floored: Collection[str], sign: int = 1) -> pd.DataFrame:
    """One row a metric: both means, a − b with its interval, and how `a` fares.

    `floored` names the tasks whose scores cannot be compared, and `sign` is that of a good preference.
    """
    found = {
        str(metric): Paired.of(rows["a"], rows["b"], rows["draw"], _tie_rule(str(metric), margin, sign))
        for metric, rows in paired.groupby("metric", sort=False)
    }
    if corrected := found.pop(CORRECTED, None):
        found["perturbation"] = _widened(found["perturbation"], corrected.difference)
    rows = []
    for metric, pair in found.items():
        word = NOT_COMPARABLE if metric in {UTILITY + task for task in floored} else pair.outcome
        rows.append({"metric": metric, "a": pair.a, "b": pair.b, **asdict(pair.difference), "outcome": word})
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def _widened(pair: Paired, corrected: Difference) -> Paired:
    measured = pair.difference
    # NumPy's minimum and maximum keep a NaN, so where there is no correction there is no interval.
    low, high = np.minimum(measured.low, corrected.low), np.maximum(measured.high, corrected.high)
    return replace(pair, difference=replace(measured, low=float(low), high=float(high)))


def _tie_rule(metric: str, margin: float, sign: int) -> TieRule:
    if metric == PREFERENCE:
        return TieRule(margin, higher_is_better=sign > 0)
    if metric == "perturbation" or metric.startswith(KL):
        return TieRule(margin, higher_is_better=False, relative=True)
    return TieRule(margin, missing_may_differ=True)
