"""Every table that is derived from a matched run."""

from dataclasses import asdict, dataclass
from typing import Self

import pandas as pd

from steergauge.matched.analysis import cautions, diagnostics
from steergauge.matched.analysis.comparisons import Comparison, decide_all
from steergauge.matched.analysis.differences import COLUMNS
from steergauge.matched.analysis.injection import injection_pairs
from steergauge.matched.analysis.pairs import Contest, removal_pairs
from steergauge.matched.analysis.summary import Measured, summarise, task_standing
from steergauge.matched.run import Run

POOLED = "all"
"""The point of a contest's pooled rows."""

_CONTEST = ["direction", "matched_on", "edit", "baseline"]
_PAIR = ["point", "level", "splits", "matched_splits", "mismatch", "reason"]


@dataclass(frozen=True, eq=False)
class Results(Measured):
    verdicts: list[Comparison]
    controls: pd.DataFrame
    layer_scan: pd.DataFrame
    single_features: pd.DataFrame
    rank_bands: pd.DataFrame
    overlap: pd.DataFrame

    @classmethod
    def of(cls, run: Run) -> Self:
        summary, tasks = summarise(run), task_standing(run)
        floored = set(tasks.loc[~tasks["comparable"], "task"])
        pairs = [*removal_pairs(run), *injection_pairs(run, summary)]
        verdicts = decide_all(pairs, run.facts.tie_margin, floored)
        return cls(
            run=run,
            summary=summary,
            tasks=tasks,
            verdicts=sorted(verdicts, key=lambda verdict: _reading_order(run, verdict.contest)),
            controls=diagnostics.controls(run, summary, floored),
            utility_changes=diagnostics.utility_changes(run, summary, floored),
            layer_scan=summary[summary["role"] == "layer-scan"].sort_values(["method", "layer"]),
            single_features=diagnostics.single_features(run, summary),
            rank_bands=diagnostics.rank_bands(run),
            overlap=diagnostics.overlap(run),
        )

    def verdict_table(self) -> pd.DataFrame:
        """One row a contest, with the pooled difference in the metric that decides it."""
        rows = [
            asdict(verdict.contest)
            | verdict.pooled.to_dict("index").get(verdict.metric, {})
            | {"verdict": verdict.outcome, "doubt": verdict.doubt, "metric": verdict.metric}
            | {"points": len(verdict.pairs), "matched_points": verdict.tally.total()}
            for verdict in self.verdicts
        ]
        measured = [column for column in COLUMNS if column != "outcome"]
        return pd.DataFrame(
            rows, columns=[*_CONTEST, "verdict", "doubt", "points", "matched_points", *measured]
        )

    def pair_table(self) -> pd.DataFrame:
        """One row for each point at which a match was tried."""
        rows = [
            asdict(pair.contest) | {name: getattr(pair, name) for name in _PAIR}
            for verdict in self.verdicts
            for pair in verdict.pairs
        ]
        return pd.DataFrame(rows, columns=[*_CONTEST, *_PAIR])

    def difference_table(self) -> pd.DataFrame:
        """One row for each matched point and metric, and for each contest's pool."""
        rows = []
        for verdict in self.verdicts:
            points = [*(pair.point for pair in verdict.pairs), POOLED]
            for point, table in zip(points, [*verdict.by_point, verdict.pooled.reset_index()], strict=True):
                rows += table.assign(**asdict(verdict.contest), point=point).to_dict("records")
        return pd.DataFrame(rows, columns=[*_CONTEST, "point", *COLUMNS]).astype(COLUMNS)

    def warnings(self) -> list[str]:
        return [
            *self.facts.cautions,
            *cautions.unhealthy_saes(self.run),
            *cautions.missing_verdicts(self.run),
            *cautions.unmatched_surfaces(self.run, self.verdicts),
            *cautions.full_coverage(self.run),
            *cautions.collapses(self.summary, self.run.facts.coherent_floor),
            *cautions.disagreements(self.summary),
            *cautions.utility_floors(self.tasks),
            *cautions.utility_falls(self.utility_changes),
            *cautions.faint_edits(self.summary),
        ]


def _reading_order(run: Run, contest: Contest) -> tuple[object, ...]:
    """Removal first, and in it the fairest baselines."""
    rival = run.facts.traits(contest.baseline).rival
    return (
        contest.direction != "removal",
        contest.edit,
        rival == "random",
        not cautions.shares_surface(run, contest.edit, contest.baseline),
        rival != "closest",
        contest.baseline,
        contest.matched_on,
    )
