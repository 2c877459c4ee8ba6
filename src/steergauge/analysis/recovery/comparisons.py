"""Methods against one another, and scores against one another, on the reported conditions."""

from collections.abc import Sequence
from itertools import combinations, permutations

import pandas as pd

from steergauge.analysis.recovery.schema import GROUP, SCORE_RANGE, SCORES, reported
from steergauge.stats.scores import mean_over_splits

_DIFFERENCE_RANGE = (-SCORE_RANGE[1], SCORE_RANGE[1])


def paired_differences(scored: pd.DataFrame) -> pd.DataFrame:
    """maxbench of a − b for every ordered pair of methods, paired by split."""
    rows = []
    for group, conditions in reported(scored).groupby(GROUP, sort=False):
        table = conditions.pivot(index="split", columns="method", values="maxbench")
        for a, b in permutations(table.columns, 2):
            estimate = mean_over_splits(table[a] - table[b], _DIFFERENCE_RANGE)
            rows.append((*group, a, b, estimate.mean, estimate.low, estimate.high, estimate.n))
    return pd.DataFrame(rows, columns=[*GROUP, "a", "b", "difference", "low", "high", "splits"])


def across_concepts(scored: pd.DataFrame, controls: Sequence[str]) -> pd.DataFrame:
    """Mean maxbench over concepts, best first, for the methods that ran on all of them.

    A method that skipped a hard concept would gain by it, so it is left out. So is the control.
    """
    conditions = reported(scored)
    conditions = conditions[~conditions["concept"].isin(controls)]
    table = conditions.pivot(index=["method", "split"], columns=GROUP, values="maxbench").dropna()
    # Kinds of split are averaged first, so that every concept has the same weight.
    means = table.T.groupby(level="concept").mean().mean() if len(table) else pd.Series()
    rows = []
    for method in table.index.unique("method"):
        estimate = mean_over_splits(means[method], SCORE_RANGE)
        rows.append((method, estimate.mean, estimate.low, estimate.high, estimate.n))
    ranking = pd.DataFrame(rows, columns=["method", "maxbench", "maxbench_low", "maxbench_high", "splits"])
    return ranking.sort_values(["maxbench", "method"], ascending=[False, True], ignore_index=True)


def correlations(scored: pd.DataFrame, controls: Sequence[str]) -> pd.DataFrame:
    """Pearson's and Spearman's coefficients between scores; NaN where a score never varies."""
    conditions = reported(scored)
    scores = conditions.loc[~conditions["concept"].isin(controls), SCORES]
    # Any two points lie on a line.
    pearson, spearman = (scores.corr(method, min_periods=3) for method in ("pearson", "spearman"))
    rows = [
        (a, b, pearson.at[a, b], spearman.at[a, b], len(scores[[a, b]].dropna()))
        for a, b in combinations(SCORES, 2)
    ]
    return pd.DataFrame(rows, columns=["a", "b", "pearson", "spearman", "n"])
