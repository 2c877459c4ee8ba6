"""The choice of comparison: pooled contests against references, or every two conditions at a level."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from steergauge.matched.analysis import diagnostics, levels
from steergauge.matched.analysis.cautions import shares_surface
from steergauge.matched.analysis.comparisons import decide_all
from steergauge.matched.analysis.injection import injection_points
from steergauge.matched.analysis.points import Contest, removal_points
from steergauge.matched.analysis.summary import summarise
from steergauge.matched.run import Run


@dataclass(frozen=True)
class Comparing:
    """All that differs between the results of the two designs."""

    name: Literal["contests", "levels"]
    compare: Callable[[Run, pd.DataFrame, Collection[str]], Mapping[str, Any]]
    """From the tested rows of the summary and the tasks at floor, the fields of `Results` that it fills."""
    tables: Sequence[str]
    """Those that are written."""
    first_columns: Sequence[str]
    unlisted_columns: Sequence[str]
    unwarned: Collection[str]
    """The warnings that it does not give."""
    line: Literal["method", "series"]
    """What a figure joins up: a method over its k, or a method at one k over its levels."""
    error_bars: bool = False
    kept: Callable[[Run], Run] = field(default=lambda run: run)
    """The run without the conditions that do not count."""
    completed: Callable[[pd.DataFrame, Run], pd.DataFrame] = field(default=lambda summary, run: summary)
    """The summary with rows for what was not tested."""

    def summary(self, run: Run, audited: pd.DataFrame | None = None) -> pd.DataFrame:
        table = self.completed(summarise(run, audited), run).assign(**run.facts.judges)
        columns = dict.fromkeys([*(column for column in self.first_columns if column in table), *table])
        return table[[column for column in columns if column not in self.unlisted_columns]]


def _contests(run: Run, tested: pd.DataFrame, floored: Collection[str]) -> dict[str, Any]:
    points = [*removal_points(run), *injection_points(run, tested)]
    verdicts = decide_all(points, run.facts.tie_margin, floored)
    return {
        "verdicts": sorted(verdicts, key=lambda verdict: _reading_order(run, verdict.contest)),
        "controls": diagnostics.controls(run, tested, floored),
    }


def _at_levels(run: Run, tested: pd.DataFrame, floored: Collection[str]) -> dict[str, Any]:
    family = levels.Comparisons(run, tested, floored)
    return {"family": family, "comparisons": family.table()}


def _reading_order(run: Run, contest: Contest) -> tuple[object, ...]:
    """Removal first, and in it the fairest baselines."""
    rival = run.facts.traits(contest.baseline).rival
    return (
        contest.direction != "removal",
        contest.edit,
        rival == "random",
        not shares_surface(run, contest.edit, contest.baseline),
        rival != "closest",
        contest.baseline,
        contest.matched_on,
    )


_CONTESTS = Comparing(
    "contests",
    _contests,
    tables=(
        *("summary", "verdicts", "pairs", "differences", "controls", "tasks", "utility_changes"),
        *("layer_scan", "single_features", "rank_bands", "overlap"),
    ),
    first_columns=(
        "method",
        "direction",
        "k",
        "strength",
        "n",
        "perturbation",
        "target_rate",
        "coherence_rate",
    ),
    unlisted_columns=("level", "kl", "fired", "replies"),
    unwarned={"cut off"},
    line="method",
)
_LEVELS = Comparing(
    "levels",
    _at_levels,
    tables=("summary", "comparisons", "by_option", "tasks", "utility_changes"),
    first_columns=(
        *("method", "level", "strength", "n", "kl", "perturbation"),
        *("preference", "preference_low", "preference_high", "anti_steered", "target_rate", "coherence_rate"),
        *("status", "reason", "instruction_rate"),
    ),
    unlisted_columns=("rank", "coverage"),
    unwarned={"coverage", "no utility"},
    line="series",
    error_bars=True,
    kept=levels.held,
    completed=levels.with_attempts,
)


def comparing(run: Run) -> Comparing:
    return _LEVELS if run.facts.by_level else _CONTESTS
