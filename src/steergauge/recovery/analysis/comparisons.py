"""Methods against one another, and scores against one another, on the reported conditions."""

from collections.abc import Callable, Sequence
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from steergauge.recovery.analysis.noise import TUNING, crossed
from steergauge.recovery.schema import GROUP, SCORE_RANGE, SCORES, reported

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
        sides, splits = dict(iter(members.groupby(between))), members["split"].max() + 1
        for score in SCORES:
            values = {name: crossed(own, score, splits) for name, own in sides.items()}
            for a, b in pairs(values, 2):
                gap = values[a] - values[b]
                found = gap.difference(_DIFFERENCE_RANGE)
                clear = None if found.n < 2 else found.low > 0 or found.high < 0
                error = gap.error(step=SCORE_RANGE[1])
                rows.append((*place, a, b, score, found.mean, found.low, found.high, clear, found.n, *error))
    columns = [*within, "a", "b", "score", "difference", "low", "high", "clear", "splits", "error", "freedom"]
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
    # Kinds of split are averaged first, so that every concept has the same weight.
    means = _averaged(_averaged(conditions, ["method", "split", "concept"]), ["method", "split"])
    return means.assign(concept=ALL_CONCEPTS, split_kind="")


def _averaged(conditions: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    groups, variances = conditions.groupby(by), list(conditions.filter(like=TUNING))
    means = groups[[*SCORES, "perturbation"]].mean().join(groups[["n", "missing"]].sum())
    means[variances] = groups[variances].mean().div(groups.size(), axis=0)  # each had a choice of its own
    if "prompt_effects" in conditions:
        effects = [np.mean(own.tolist(), axis=0) for _, own in groups["prompt_effects"]]
        means["prompt_effects"] = pd.Series(effects, means.index, dtype=object)
    return means.reset_index()


def against_control(scored: pd.DataFrame, controls: Sequence[str]) -> pd.DataFrame:
    """Each score of a method on a concept minus the same on the control."""
    conditions = _averaged(reported(scored), ["method", "concept", "split"])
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
