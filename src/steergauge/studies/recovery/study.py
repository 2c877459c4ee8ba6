"""Capture, fit, tune on validation prompts, test, and store the tables."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from steergauge.analysis.recovery.cautions import weak_data
from steergauge.analysis.recovery.examples import writing_examples
from steergauge.analysis.recovery.schema import EXAMPLES, Run
from steergauge.executors.runner import Runner
from steergauge.store.folder import RunFolder
from steergauge.studies.recovery import records
from steergauge.studies.recovery.capture import capture, check_concepts
from steergauge.studies.recovery.conditions import Condition, condition_table
from steergauge.studies.recovery.design import Design
from steergauge.studies.recovery.fitting import Fitted, Inapplicable, fit_concept
from steergauge.studies.recovery.judging import generate_and_judge
from steergauge.studies.recovery.projection import projection_table
from steergauge.studies.recovery.settings import Study
from steergauge.studies.recovery.tuning import candidates, choose, is_contested

logger = logging.getLogger(__name__)


def run(study: Study, folder: RunFolder, runner: Runner) -> None:
    design = Design.of(study)
    data_check = check_concepts(design, runner)
    for warning in weak_data(data_check):
        logger.warning(warning)
    design = design.prepared()
    with writing_examples(folder.path / EXAMPLES) as write:
        work = _Work(design, folder, runner, write)
        # A concept at a time, so that only one's activations and geometries are in memory.
        parts = [work.on(concept) for concept in dict.fromkeys(cell.concept for cell in design.cells())]
    conditions, not_applicable, projections = (
        pd.concat(t, ignore_index=True) for t in zip(*parts, strict=True)
    )
    records.remove_other_geometries(conditions, folder)
    records.add_to_manifest(design, folder)
    Run(
        facts=records.facts(design, work.judge_tokens),
        conditions=conditions,
        examples=folder.path / EXAMPLES,
        splits=records.split_table(design),
        not_applicable=not_applicable,
        data_check=data_check,
        projections=projections,
    ).write(folder)


class _Tables(NamedTuple):
    conditions: pd.DataFrame
    not_applicable: pd.DataFrame
    projections: pd.DataFrame


@dataclass
class _Work:
    design: Design
    folder: RunFolder
    runner: Runner
    write: Callable[[pd.DataFrame], None]
    judge_tokens: int = 0

    def on(self, concept: str) -> _Tables:
        design = self.design
        cells = [cell for cell in design.cells() if cell.concept == concept]
        baselines = [Condition(c, "test", chosen=True) for c in cells if not design.methods[c.method].edits]
        captured = (
            capture(design, design.concepts[concept], self.runner) if len(baselines) < len(cells) else {}
        )
        outcomes = fit_concept(design, concept, captured, self.runner)

        tried = candidates(design, [outcome for outcome in outcomes if isinstance(outcome, Fitted)])
        tried = choose(design, tried, self._examples([c for c in tried if is_contested(design, c)]))
        tested = [*(replace(c, phase="test") for c in tried if c.chosen or c.swept), *baselines]
        for _ in self._examples(tested):
            pass

        records.save_geometries(design, tested, self.folder)
        return _Tables(
            condition_table([*(c for c in tried if is_contested(design, c)), *tested]),
            records.inapplicable_table([o for o in outcomes if isinstance(o, Inapplicable)]),
            projection_table(design, tested, captured),
        )

    def _examples(
        self, conditions: Sequence[Condition]
    ) -> Iterator[tuple[Sequence[Condition], pd.DataFrame]]:
        """Writes each batch to examples.parquet as it passes."""
        for batch, rows in generate_and_judge(self.design, conditions, self.runner):
            self.write(rows)
            self.judge_tokens += int(rows["tokens"].sum())
            yield batch, rows
