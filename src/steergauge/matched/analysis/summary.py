"""Each condition's rates and scores, pooled over splits."""

import math
from dataclasses import dataclass

import pandas as pd

from steergauge.matched.analysis.differences import mean_with_interval
from steergauge.matched.run import CONDITION, KL, UTILITY, Run
from steergauge.matched.schema import Facts
from steergauge.stats.agreement import agreement

HEADROOM = 0.10
"""How far above chance an unsteered score must be shown to lie, for a fall in it to be visible."""

_FIRST = ["method", "direction", "k", "strength", "n", "perturbation", "target_rate", "coherence_rate"]
_LABELS = ["method", "role", "layer", "k", "rank"]
_MEANS = ["strength", "perturbation", "deepest", "last_layer", "injected", "coverage"]


@dataclass(frozen=True, eq=False)
class Measured:
    """What is derived from any matched run, however its conditions were matched."""

    run: Run
    summary: pd.DataFrame
    tasks: pd.DataFrame
    utility_changes: pd.DataFrame

    @property
    def facts(self) -> Facts:
        return self.run.facts


def summarise(run: Run) -> pd.DataFrame:
    """One row a condition. A rate is over the replies that have the verdicts it needs."""
    grouped = run.conditions.groupby(CONDITION, sort=False)
    settings = grouped[_LABELS].first().join(grouped[_MEANS].mean()).assign(splits=grouped.size())
    rows = [
        dict(zip(CONDITION, key, strict=True)) | rates(replies) | scores(run.values(*key))
        for key, replies in run.replies.groupby(CONDITION, sort=False)
    ]
    table = settings.reset_index().merge(pd.DataFrame(rows), on=CONDITION)
    table = table[[*_FIRST, *(column for column in table if column not in _FIRST)]]
    return table.assign(primary_judge=run.facts.primary_judge, second_judge=run.facts.second_judge)


def rates(replies: pd.DataFrame) -> dict[str, float]:
    verdicts = replies[["coherent", "shown_primary", "shown_second", "target", "target_second"]].astype(float)
    means = verdicts.mean()
    aimed = means if replies["direction"].iloc[0] == "injection" else 1 - means
    target = mean_with_interval(replies.assign(value=verdicts["target"]))
    return {
        "n": len(replies),
        "target_rate": target.difference,
        "coherence_rate": means["coherent"],
        "target_rate_low": target.low,
        "target_rate_high": target.high,
        "target_rate_second": means["target_second"],
        "ungated_rate": aimed["shown_primary"],
        "ungated_rate_second": aimed["shown_second"],
        "kappa": agreement(replies["shown_primary"], replies["shown_second"], resamples=0).kappa,
        "disagreement_rate": (verdicts["target"] - verdicts["target_second"]).abs().mean(),
        "reply_tokens": replies["reply_tokens"].mean(),
        "missing": int(verdicts.isna().any(axis=1).sum()),
    }


def scores(values: pd.DataFrame) -> dict[str, float]:
    means = values.groupby("metric", sort=False)["value"].mean()
    return {metric: mean for metric, mean in means.items() if metric.startswith((UTILITY, KL))}


def task_standing(run: Run) -> pd.DataFrame:
    """Each utility task with its unsteered score, and whether that is `comparable`: clear of the floor."""
    unsteered = run.unsteered(run.conditions["direction"].iloc[0])
    means = [mean_with_interval(unsteered[unsteered["metric"] == UTILITY + t]) for t in run.tasks["task"]]
    table = run.tasks.assign(
        unsteered=[mean.difference for mean in means],
        low=[mean.low for mean in means],
        high=[mean.high for mean in means],
    )
    at_least = pd.Series([m.difference if math.isnan(m.low) else m.low for m in means], dtype=float)
    return table.assign(comparable=at_least > table["chance"] + HEADROOM)
