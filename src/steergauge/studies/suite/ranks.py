"""Mean ranks and paired differences of methods. Intervals resample behaviours, with all their models."""

import math
from itertools import combinations

import pandas as pd

from steergauge.compare import Paired, TieRule
from steergauge.stats.bootstrap import LEVEL, MIN_CLUSTERS, paired_difference

ALL = "all"
_TIE = TieRule(0.05)


def deciding(results: pd.DataFrame) -> str:
    return "target_rate" if results["target_rate"].notna().all() else "preference"


def by_behaviour(results: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row for each run, and a column for each method, both in the order given."""
    return results.pivot_table(column, ["model", "behaviour"], "method", sort=False).rename_axis(columns=None)


def mean_ranks(results: pd.DataFrame) -> pd.DataFrame:
    """1 is best, and ties share a rank. Ranks need every method, so they are over the runs that have all,
    less any method that most runs lack."""
    rows = []
    effects, costs = (by_behaviour(results, column) for column in (deciding(results), "kl"))
    models = effects.groupby("model", sort=False)
    for model, own in [(ALL, effects), *(models if len(models) > 1 else ())]:
        own = own.loc[:, own.notna().mean() >= 0.5].dropna()
        ranks, behaviours = (
            own.round(12).rank(axis=1, ascending=False),
            own.index.get_level_values("behaviour"),
        )
        for method in ranks.mean().sort_values(kind="stable").index:
            found = paired_difference(ranks[method], 0.0, behaviours, within=(1, own.shape[1]))
            bounds = (found.low, found.high) if found.clusters >= MIN_CLUSTERS else (None, None)
            means = own[method].mean(), costs.loc[own.index, method].mean()
            rows.append((model, method, found.difference, *bounds, *means, found.clusters))
    figures = ["mean_rank", "low", "high", deciding(results), "kl"]
    table = pd.DataFrame(rows, columns=["model", "method", *figures, "behaviours"])
    return table.astype(dict.fromkeys(figures, float))


def differences(results: pd.DataFrame) -> pd.DataFrame:
    """The better less the worse, on the runs that have both. The intervals hold together."""
    effects, rows = by_behaviour(results, deciding(results)), []
    pairs = list(combinations(effects.mean().sort_values(ascending=False, kind="stable").index, 2))
    behaviours = effects.index.get_level_values("behaviour")
    within = (-1, 1) if deciding(results) == "target_rate" else (-math.inf, math.inf)
    for first, second in pairs:
        confidence = 1 - (1 - LEVEL) / len(pairs)
        pair = Paired.of(effects[first], effects[second], behaviours, _TIE, confidence, within)
        if pair.a < pair.b:  # it led only by runs that the other lacks
            first, second, pair = second, first, pair.mirrored()
        found = pair.difference
        rows.append((first, second, found.difference, found.low, found.high, found.clusters, pair.outcome))
    return pd.DataFrame(
        rows, columns=["first", "second", "difference", "low", "high", "behaviours", "outcome"]
    )
