"""Methods against one another, and scores against one another, on the reported conditions."""

from collections.abc import Callable, Sequence
from itertools import combinations, permutations

import pandas as pd

from steergauge.recovery.schema import GROUP, SCORE_RANGE, SCORES, reported
from steergauge.stats.scores import mean_over_splits

ALL_CONCEPTS = "all concepts"

_DIFFERENCE_RANGE = (-SCORE_RANGE[1], SCORE_RANGE[1])


def paired_differences(conditions: pd.DataFrame) -> pd.DataFrame:
    """Each score of a − b for every ordered pair of methods, from one condition a split."""
    return _differences(conditions, GROUP, "method", permutations)


def between_split_kinds(scored: pd.DataFrame) -> pd.DataFrame:
    """Each score of a method under one kind of split minus another. Like splits share random numbers."""
    return _differences(reported(scored), ["concept", "method"], "split_kind", combinations)


def _differences(conditions: pd.DataFrame, within: list[str], between: str, pairs: Callable) -> pd.DataFrame:
    rows = []
    for place, members in conditions.groupby(within, sort=False):
        for score in SCORES:
            table = members.pivot(index="split", columns=between, values=score)
            values = {name: table[name].to_numpy() for name in table.columns}
            for a, b in pairs(values, 2):
                found = mean_over_splits(values[a] - values[b], _DIFFERENCE_RANGE)
                clear = None if found.n < 2 else found.low > 0 or found.high < 0
                rows.append((*place, a, b, score, found.mean, found.low, found.high, clear, found.n))
    columns = [*within, "a", "b", "score", "difference", "low", "high", "clear", "splits"]
    return pd.DataFrame(rows, columns=columns)


def on_every_concept(conditions: pd.DataFrame, controls: Sequence[str]) -> pd.DataFrame:
    """The conditions that a mean over concepts may use, where there are several besides the control.

    A method that skipped a hard concept would gain by it, so it is left out. So is a kind of split that
    fewer methods ran on than on another of the same concept.
    """
    conditions = conditions[~conditions["concept"].isin(controls)]
    entrants = conditions.groupby(GROUP)["method"].transform("nunique")
    conditions = conditions[entrants == entrants.groupby(conditions["concept"]).transform("max")]
    runs = conditions.groupby(["method", "split"])["maxbench"].transform("count")
    several = conditions["concept"].nunique() > 1
    return conditions[(runs == conditions.groupby(GROUP).ngroups) & several]


def across_concepts(scored: pd.DataFrame, controls: Sequence[str]) -> pd.DataFrame:
    """One condition a method and split: the mean over concepts."""
    conditions = on_every_concept(reported(scored), controls)
    merged = dict.fromkeys([*SCORES, "perturbation"], "mean") | {"n": "sum", "missing": "sum"}
    # Kinds of split are averaged first, so that every concept has the same weight.
    by_concept = conditions.groupby(["method", "split", "concept"]).agg(merged)
    means = by_concept.groupby(["method", "split"]).agg(merged).reset_index()
    return means.assign(concept=ALL_CONCEPTS, split_kind="")


def against_control(scored: pd.DataFrame, controls: Sequence[str]) -> pd.DataFrame:
    """Each score of a method on a concept minus the same on the control."""
    conditions = reported(scored).groupby(["method", "concept", "split"], as_index=False)[SCORES].mean()
    pairs = _differences(conditions, ["method"], "concept", permutations)
    return pairs[pairs["b"].isin(controls) & ~pairs["a"].isin(controls)]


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
