"""Every table that is derived from a run."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from steergauge.analysis.recovery import cautions
from steergauge.analysis.recovery.comparisons import (
    across_concepts,
    against_control,
    between_split_kinds,
    correlations,
    paired_differences,
)
from steergauge.analysis.recovery.instances import instances_reached
from steergauge.analysis.recovery.schema import Run, reported
from steergauge.analysis.recovery.scores import by_rank, score_conditions, summarise


@dataclass(frozen=True, eq=False)
class Results:
    run: Run
    scored: pd.DataFrame
    """Every condition, validation included, with its scores."""
    outputs: pd.DataFrame
    """The examples behind the summary."""
    summary: pd.DataFrame
    overall: pd.DataFrame
    """The summary over all concepts; empty unless there are several."""
    differences: pd.DataFrame
    """Between methods, on each concept and over all of them."""
    split_kinds: pd.DataFrame
    control: pd.DataFrame
    by_rank: pd.DataFrame
    instances: pd.DataFrame
    correlations: pd.DataFrame

    @classmethod
    def of(cls, run: Run) -> Self:
        scored = score_conditions(run.conditions, run.examples, run.facts.concepts)
        outputs = run.reported_examples()
        pooled = across_concepts(scored, run.facts.controls)
        return cls(
            run=run,
            scored=scored,
            outputs=outputs,
            summary=summarise(reported(scored)),
            overall=summarise(pooled),
            differences=paired_differences(pd.concat([pooled, reported(scored)])),
            split_kinds=between_split_kinds(scored),
            control=against_control(scored, run.facts.controls),
            by_rank=by_rank(scored),
            instances=instances_reached(outputs, run.splits),
            correlations=correlations(scored, run.facts.controls),
        )

    def warnings(self) -> list[str]:
        return [
            *cautions.weak_data(self.run.data_check),
            *cautions.missing_verdicts(self.scored),
            *cautions.faint_edits(self.scored),
            *cautions.blind_choices(self.scored),
        ]
