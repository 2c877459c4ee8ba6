"""Every table that is derived from a run."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from steergauge.analysis.recovery import cautions
from steergauge.analysis.recovery.comparisons import across_concepts, correlations, paired_differences
from steergauge.analysis.recovery.instances import instances_reached
from steergauge.analysis.recovery.schema import Run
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
    differences: pd.DataFrame
    by_rank: pd.DataFrame
    instances: pd.DataFrame
    correlations: pd.DataFrame

    @classmethod
    def of(cls, run: Run) -> Self:
        scored = score_conditions(run.conditions, run.examples, run.facts.concepts)
        outputs = run.reported_examples()
        return cls(
            run=run,
            scored=scored,
            outputs=outputs,
            summary=summarise(scored),
            overall=across_concepts(scored, run.facts.controls),
            differences=paired_differences(scored),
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
