"""Methods at equal measured perturbation: their scores and costs, and paired differences between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from steergauge.compare import Paired, TieRule
from steergauge.recovery.analysis.comparisons import ALL_CONCEPTS, on_every_concept
from steergauge.recovery.analysis.scores import over_splits
from steergauge.recovery.analysis.tiers import TIE_SHARE
from steergauge.recovery.schema import CELL, GROUP, RATINGS, Run
from steergauge.stats.bootstrap import paired_difference
from steergauge.stats.scores import harmonic_mean, mean_over_splits

COST_RULES = {"cloze": TieRule(0.05), "kl": TieRule(0.05, higher_is_better=False)}
"""A score's margin is instead a share of the best method's score, as in the ranking."""

_PLACE = [*CELL, "target"]
_DIFFERENCE = ["a", "b", "score", "difference", "low", "high", "outcome", "split_low", "split_high"]
_PAIR = [*GROUP, "target", *_DIFFERENCE, "perturbation_a", "perturbation_b", "clusters", "splits"]


def by_prompt(outputs: pd.DataFrame, diversity: float) -> pd.DataFrame:
    """One condition's mean scores on each prompt, with the diversity of all its outputs."""
    ratings = outputs[RATINGS].to_numpy(dtype=float)
    scored = outputs[["condition_id", "prompt_id"]].assign(
        axbench=harmonic_mean(ratings),
        maxbench=harmonic_mean(np.column_stack([ratings, np.full(len(ratings), diversity)])),
    )
    return scored.groupby(["condition_id", "prompt_id"], as_index=False).mean()


@dataclass(frozen=True, eq=False)
class Matched:
    curves: pd.DataFrame
    """One row a method and target."""
    differences: pd.DataFrame

    @classmethod
    def of(cls, run: Run, scored: pd.DataFrame, prompts: pd.DataFrame) -> Self:
        """`prompts` holds the rows of `by_prompt` for every matched condition."""
        solved = run.matches.dropna(subset="condition_id")[["condition_id", "target"]]
        if solved.empty:
            return cls(pd.DataFrame(columns=_PLACE), pd.DataFrame(columns=_PAIR))
        conditions = solved.astype({"condition_id": "str"}).merge(scored, on="condition_id")
        keys = conditions[["condition_id", *_PLACE, "split", "perturbation"]]
        # Methods share random numbers on a split's prompt, and an item is the same question on every split.
        prompts = keys.merge(prompts).assign(cluster=lambda t: t.groupby(["split", "prompt_id"]).ngroup())
        items = keys.merge(run.utility).assign(cluster=lambda t: t["item"])
        rows = [
            row
            for table, scores in ((prompts, ["maxbench", "axbench"]), (items, ["cloze", "kl"]))
            for place, own in _groups(table, conditions, run.facts.controls)
            for row in _pairs(place, own, scores, run.facts.tolerance)
        ]
        return cls(_curves(conditions, items), pd.DataFrame(rows, columns=_PAIR))


def _curves(conditions: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    costs = []
    for place, own in items.groupby(_PLACE, sort=False):
        lost = paired_difference(own["unsteered"], own["cloze"], own["item"])
        kl = paired_difference(own["kl"], 0.0, own["item"], within=(0, np.inf))
        found = (lost.difference, lost.low, lost.high, kl.difference, kl.low, kl.high)
        costs.append((*place, own["cloze"].mean(), *found))
    names = [f"{name}{side}" for name in ("cloze_cost", "kl") for side in ("", "_low", "_high")]
    curves = over_splits(conditions, _PLACE)
    curves.insert(len(_PLACE), "alpha", conditions.groupby(_PLACE, sort=False)["alpha"].mean().to_numpy())
    return curves.merge(pd.DataFrame(costs, columns=[*_PLACE, "cloze", *names]), "left") if costs else curves


def _groups(
    table: pd.DataFrame, conditions: pd.DataFrame, controls: Sequence[str]
) -> Iterator[tuple[tuple, pd.DataFrame]]:
    for target, own in conditions.groupby("target"):
        everywhere = table[table["condition_id"].isin(on_every_concept(own, controls)["condition_id"])]
        if len(everywhere):
            keys = ["method", "split", "cluster"]
            means = everywhere.groupby([*keys, "concept"]).mean(numeric_only=True).groupby(keys).mean()
            yield (ALL_CONCEPTS, "", target), means.reset_index()
    yield from table.groupby([*GROUP, "target"], sort=False)


def _pairs(
    place: tuple, rows: pd.DataFrame, scores: list[str], tolerance: float
) -> Iterator[tuple[Any, ...]]:
    """Both orders of each pair, on the splits where both methods reached the target."""
    methods = dict(iter(rows.set_index(["split", "cluster"]).groupby("method", sort=False)))
    best = rows.groupby("method")[scores].mean().max()
    rules = {score: COST_RULES.get(score) or TieRule(TIE_SHARE * best[score]) for score in scores}
    for a, b in combinations(methods, 2):
        first, second = methods[a].align(methods[b], join="inner", axis=0)
        if first.empty:
            continue
        sizes = first["perturbation"].mean(), second["perturbation"].mean()
        apart = abs(sizes[0] - sizes[1]) > tolerance * place[-1]
        clusters = first.index.get_level_values("cluster")
        for score in scores:
            found = Paired.of(first[score], second[score], clusters, rules[score])
            splits = mean_over_splits((first[score] - second[score]).groupby("split").mean())
            for names, pair, bounds, own_sizes in (
                ((a, b), found, (splits.low, splits.high), sizes),
                ((b, a), found.mirrored(), (-splits.high, -splits.low), sizes[::-1]),
            ):
                gap, word = pair.difference, "no match" if apart else pair.outcome
                interval = gap.difference, gap.low, gap.high
                yield (*place, *names, score, *interval, word, *bounds, *own_sizes, gap.clusters, splits.n)
