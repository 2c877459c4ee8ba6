"""Every table that is derived from a study by levels."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import pandas as pd

from steergauge.matched.analysis import cautions, diagnostics
from steergauge.matched.analysis.differences import COLUMNS, differences, pair_up
from steergauge.matched.analysis.pairs import holds, why_not
from steergauge.matched.analysis.summary import Measured, rates, scores, task_standing
from steergauge.matched.run import CONDITION, PREFERENCE, Run
from steergauge.matched.schema import UNSTEERED
from steergauge.stats.bootstrap import Difference, paired_difference

MATCHED, UNREACHABLE = "matched", "unreachable"

_FIRST = [
    *("method", "level", "strength", "n", "kl", "perturbation"),
    *("preference", "preference_low", "preference_high", "anti_steered", "target_rate", "coherence_rate"),
    *("status", "reason"),
]
_MEANS = ["level", "strength", "kl", "perturbation", "deepest", "last_layer", "injected", "fired"]
_OF_SECOND_JUDGE = {"target_rate_second", "ungated_rate_second", "kappa", "disagreement_rate"}
_OPPOSITE = {"wins": "loses", "loses": "wins"}


def held(run: Run) -> Run:
    """Without the conditions whose cost on test text missed their level."""
    missed = run.matches[~holds(run.matches)]
    ids = missed["split"].astype("string") + "/" + missed["baseline"]
    tables = {name: getattr(run, name) for name in ("conditions", "examples", "utility")}
    kept: dict[str, Any] = {name: rows[~rows["condition_id"].isin(ids)] for name, rows in tables.items()}
    return replace(run, **kept)


def level_summary(whole: Run) -> pd.DataFrame:
    """A row for each method and level, reached or not, pooled over the splits in which it was."""
    run, facts = held(whole), whole.facts
    grouped = run.conditions.groupby("condition", sort=False)
    tested = grouped[["method", "role", "layer", "k"]].first().join(grouped[_MEANS].mean())
    tested = tested.assign(splits=grouped.size()).join(_outcomes(run))
    attempts = _attempts(whole)
    names = dict.fromkeys([UNSTEERED, *attempts.index, *tested.index])
    table = tested.reindex(pd.Index(names, name="condition")).join(attempts[["point", "reason"]])
    table = table.fillna(attempts[["method", "role", "k", "level"]])
    table["status"] = (
        table["splits"].notna().map({True: MATCHED, False: UNREACHABLE}).where(table["point"].notna())
    )
    # A condition whose cost others were given belongs to that point too.
    table["point"] = table["point"].fillna(table.index.to_series().where(table.index.isin(attempts["point"])))
    counts = [column for column in ("n", "splits", "replies") if column in table]
    table[counts] = table[counts].fillna(0).astype(int)
    table = table.reset_index().assign(direction=facts.direction, goal=facts.goal, measure=facts.measure)
    table = table.assign(
        primary_judge=facts.primary_judge or "none", second_judge=facts.second_judge or "none"
    )
    return table[list(dict.fromkeys([*(column for column in _FIRST if column in table), *table]))]


def _attempts(run: Run) -> pd.DataFrame:
    matches = run.matches
    reasons = matches[~holds(matches)].groupby("baseline")
    grouped = matches.groupby("baseline", sort=False)
    table = grouped.agg(method=("method", "first"), k=("k", "first"), point=("reference", "first"))
    texts = {name: " ".join(map(why_not, rows.to_dict("records"))) for name, rows in reasons}
    return table.assign(
        role=MATCHED, level=grouped["calibration_reference"].mean(), reason=pd.Series(texts, dtype="string")
    )


def _outcomes(run: Run) -> pd.DataFrame:
    rows: dict[Any, dict[str, float]] = {}
    for (direction, name), replies in run.replies.groupby(CONDITION):
        rows[name] = rates(replies) | {"replies": len(replies)} | scores(run.values(direction, name))
        if not run.facts.second_judge:
            rows[name] = {key: value for key, value in rows[name].items() if key not in _OF_SECOND_JUDGE}
            rows[name]["missing"] = replies[["coherent", "shown_primary"]].isna().any(axis=1).sum()
    for (direction, name), pairs in run.preferences.groupby(CONDITION):
        rows[name] = (
            rows.get(name, {}) | _preference(pairs, run.facts.sign) | scores(run.values(direction, name))
        )
    return pd.DataFrame.from_dict(rows, orient="index")


def _mean(pairs: pd.DataFrame) -> Difference:
    return paired_difference(pairs[PREFERENCE], 0 * pairs[PREFERENCE], pairs["draw"])


def _preference(pairs: pd.DataFrame, sign: int) -> dict[str, float]:
    changes = pairs[PREFERENCE]
    mean = _mean(pairs)
    low, high = (mean.low, mean.high) if changes.any() else (0.0, 0.0)
    return {
        "n": len(pairs),
        "preference": mean.difference,
        "preference_low": low,
        "preference_high": high,
        "anti_steered": (sign * changes < 0).mean(),
        "preference_sd": changes.std(),
        **{f"preference_p{share}": changes.quantile(share / 100) for share in (10, 50, 90)},
        "prefers_positive": (pairs["log_odds"] > 0).mean(),
    }


@dataclass(frozen=True, eq=False)
class LevelResults(Measured):
    comparisons: pd.DataFrame
    """`first` minus `second`: every two conditions of one `point`, and each against the unsteered model."""
    by_option: pd.DataFrame
    """The change in preference by the positive reply's letter or position."""

    @classmethod
    def of(cls, whole: Run) -> Self:
        run, summary = held(whole), level_summary(whole)
        tasks, tested = task_standing(run), summary[summary["n"] > 0]
        floored = set(tasks.loc[~tasks["comparable"], "task"])
        contests = [
            (point, *two)
            for point, rows in tested.groupby("point", sort=False)
            for two in combinations(rows["condition"], 2)
        ]
        contests += [(None, name, UNSTEERED) for name in tested["condition"] if name != UNSTEERED]
        found = [
            between(run, a, b, floored).assign(point=point, first=a, second=b) for point, a, b in contests
        ]
        comparisons = diagnostics.stacked(found, ["point", "first", "second"])
        changes = diagnostics.utility_changes(run, tested if len(tasks) else tested.head(0), floored)
        return cls(run, summary, tasks, changes, comparisons, _by_option(run))

    def contest(self, first: str, second: str, metric: str) -> dict[Any, Any] | None:
        """One row of differences. Both orders come from the same resamples, so they cannot disagree."""
        rows = self.comparisons[self.comparisons["metric"] == metric]
        for row in rows[rows["first"].isin([first, second]) & rows["second"].isin([first, second])].to_dict(
            "records"
        ):
            if row["first"] == first:
                return row
            mirror = {"difference": -row["difference"], "low": -row["high"], "high": -row["low"]}
            return (
                row
                | mirror
                | {"a": row["b"], "b": row["a"], "outcome": _OPPOSITE.get(row["outcome"], row["outcome"])}
            )
        found = between(self.run, first, second, set()).query("metric == @metric").to_dict("records")
        return found[0] if found else None

    def warnings(self) -> list[str]:
        tested = self.summary[self.summary["n"] > 0]
        judged = tested if self.facts.primary_judge else None
        return [
            *self.facts.cautions,
            *cautions.option_effects(self.by_option),
            *cautions.unhealthy_saes(self.run),
            *cautions.missing_verdicts(self.run),
            *cautions.missed_levels(self.summary),
            *(
                []
                if judged is None
                else cautions.collapses(judged, self.facts.coherent_floor, "Lower the level.")
            ),
            *(cautions.disagreements(tested) if self.facts.second_judge else []),
            *cautions.cut_off(self.run),
            *(cautions.utility_floors(self.tasks) if len(self.tasks) else []),
            *cautions.utility_falls(self.utility_changes),
            *cautions.seldom_fired(tested),
            *cautions.faint_edits(tested),
        ]


def between(run: Run, first: str, second: str, floored: set[str]) -> pd.DataFrame:
    """On the splits that both reached."""
    paired = pair_up(*(run.values(run.facts.direction, name) for name in (first, second)))
    known = paired.groupby("metric")["a"].transform("count") > 0
    paired = paired[known & (paired["metric"] != "perturbation")]
    return differences(paired, run.facts.tie_margin, floored, run.facts.sign)[list(COLUMNS)]


def _by_option(run: Run) -> pd.DataFrame:
    edited, rows = run.preferences.query("role != 'unsteered'").dropna(subset="option"), []
    for (name, option), pairs in edited.groupby(["condition", "option"], sort=False):
        mean = _mean(pairs)
        rows.append((name, pairs["method"].iloc[0], option, mean.n, mean.difference, mean.low, mean.high))
    table = pd.DataFrame(rows, columns=["condition", "method", "option", "n", PREFERENCE, "low", "high"])
    return table
