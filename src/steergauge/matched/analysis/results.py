"""Every table that is derived from a matched run."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import pandas as pd

from steergauge.matched.analysis import cautions, correction, diagnostics, elsewhere, levels
from steergauge.matched.analysis.choice import Comparing, comparing
from steergauge.matched.analysis.comparisons import OPPOSITE, Comparison
from steergauge.matched.analysis.differences import COLUMNS
from steergauge.matched.analysis.summary import task_standing
from steergauge.matched.run import Run
from steergauge.matched.schema import SIDE_EFFECT, TEST_SET, Facts

POOLED = "all"
"""The point of a contest's pooled rows."""

_CONTEST = ["direction", "matched_on", "edit", "baseline"]
_PAIR = ["point", "level", "splits", "matched_splits", "mismatch", "reason"]


@dataclass(frozen=True, eq=False)
class Results:
    """A table is empty where the run has nothing for it."""

    run: Run
    comparing: Comparing
    summary: pd.DataFrame
    tasks: pd.DataFrame
    utility_changes: pd.DataFrame
    by_option: pd.DataFrame
    layer_scan: pd.DataFrame
    single_features: pd.DataFrame
    rank_bands: pd.DataFrame
    overlap: pd.DataFrame
    overturned: correction.Overturned | None
    """None with no labels."""
    verdicts: Sequence[Comparison] = ()
    controls: pd.DataFrame = field(default_factory=lambda: diagnostics.stacked([], ["edit", "control"]))
    comparisons: pd.DataFrame = field(default_factory=lambda: diagnostics.stacked([], levels.KEYS))
    family: levels.Comparisons | None = None
    """Of a study by levels: what made `comparisons`, and can make others."""

    @classmethod
    def of(cls, whole: Run, audited: pd.DataFrame | None = None) -> Self:
        chosen = comparing(whole)
        run = chosen.kept(whole)
        summary, tasks = chosen.summary(run, audited), task_standing(run)
        tested, floored = summary[summary["n"] > 0], set(tasks.loc[~tasks["comparable"], "task"])
        return cls(
            run=run,
            overturned=correction.overturned(run, audited),
            comparing=chosen,
            summary=summary,
            tasks=tasks,
            utility_changes=diagnostics.utility_changes(
                run, tested if len(tasks) else tested.head(0), floored
            ),
            by_option=diagnostics.by_option(run),
            layer_scan=summary[summary["role"] == "layer-scan"].sort_values(["method", "layer"]),
            single_features=diagnostics.single_features(run, summary),
            rank_bands=diagnostics.rank_bands(run),
            overlap=diagnostics.overlap(run),
            **chosen.compare(run, tested, floored),
        )

    @property
    def facts(self) -> Facts:
        return self.run.facts

    @cached_property
    def side_effects(self) -> pd.DataFrame:
        return elsewhere.changes(self.run, SIDE_EFFECT)

    @cached_property
    def test_sets(self) -> pd.DataFrame:
        return elsewhere.changes(self.run, TEST_SET)

    def tables(self) -> dict[str, pd.DataFrame]:
        """As they are written, by name."""
        built = {
            "verdicts": self.verdict_table,
            "pairs": self.pair_table,
            "differences": self.difference_table,
        }
        found = {
            name: built[name]() if name in built else getattr(self, name) for name in self.comparing.tables
        }
        found |= {name: rows for name in ("side_effects", "test_sets") if len(rows := getattr(self, name))}
        return {name: table.assign(**self.facts.judges) for name, table in found.items()}

    def contest(self, first: str, second: str, metric: str) -> dict[Any, Any] | None:
        """One row of differences. Both orders come from the same resamples, so they cannot disagree."""
        rows, both = self.comparisons[self.comparisons["metric"] == metric], [first, second]
        for row in rows[rows["first"].isin(both) & rows["second"].isin(both)].to_dict("records"):
            if row["first"] == first:
                return row
            mirror = {"difference": -row["difference"], "low": -row["high"], "high": -row["low"]}
            outcome = OPPOSITE.get(row["outcome"], row["outcome"])
            return row | mirror | {"a": row["b"], "b": row["a"], "outcome": outcome}
        assert self.family is not None
        found = self.family.between(first, second).query("metric == @metric").to_dict("records")
        return found[0] if found else None

    def verdict_table(self) -> pd.DataFrame:
        """One row a contest, with the pooled difference in the metric that decides it."""
        rows = [
            asdict(verdict.contest)
            | verdict.pooled.to_dict("index").get(verdict.metric, {})
            | {"verdict": verdict.outcome, "doubt": verdict.doubt, "metric": verdict.metric}
            | {"points": len(verdict.points), "matched_points": verdict.tally.total()}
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
            for pair in verdict.points
        ]
        return pd.DataFrame(rows, columns=[*_CONTEST, *_PAIR])

    def difference_table(self) -> pd.DataFrame:
        """One row for each matched point and metric, and for each contest's pool."""
        rows = []
        for verdict in self.verdicts:
            points = [*(pair.point for pair in verdict.points), POOLED]
            for point, table in zip(points, [*verdict.by_point, verdict.pooled.reset_index()], strict=True):
                rows += table.assign(**asdict(verdict.contest), point=point).to_dict("records")
        return pd.DataFrame(rows, columns=[*_CONTEST, "point", *COLUMNS]).astype(COLUMNS)

    def warnings(self) -> list[str]:
        run, rows = self.run, cautions.readable(self.summary)
        tested = rows[rows["n"] > 0]
        found = {
            "study": self.facts.cautions,
            "labels": cautions.contradicted_rates(tested),
            "older": cautions.older_intervals(run),
            "one direction": cautions.lone_directions(run),
            "options": cautions.option_effects(self.by_option),
            "sae": cautions.unhealthy_saes(run.sae_health),
            "missing": cautions.missing_verdicts(run),
            "levels": cautions.missed_levels(rows),
            "surfaces": cautions.unmatched_surfaces(run, self.verdicts),
            "coverage": cautions.full_coverage(run),
            "collapse": cautions.collapses(tested, self.facts.coherent_floor),
            "judges": cautions.disagreements(tested),
            "cut off": cautions.cut_off(run),
            "no utility": cautions.no_utility(self.tasks),
            "floors": cautions.utility_floors(self.tasks),
            "falls": cautions.utility_falls(self.utility_changes),
            "side effects": cautions.side_effects(self.side_effects),
            "adapters": cautions.stretched_adapters(tested, run),
            "probe": cautions.seldom_fired(tested),
            "faint": cautions.faint_edits(tested),
        }
        return [
            text for name, texts in found.items() if name not in self.comparing.unwarned for text in texts
        ]
