"""Capture, fit, tune on validation prompts, test, and store the tables."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from steergauge.executors.runner import Runner
from steergauge.recovery import records
from steergauge.recovery.analysis.cautions import weak_data
from steergauge.recovery.capture import capture, check_concepts
from steergauge.recovery.conditions import Condition, condition_table
from steergauge.recovery.design import Design
from steergauge.recovery.fitting import Fitted, Inapplicable, fit_concept
from steergauge.recovery.judging import generate_and_judge
from steergauge.recovery.layer_search import search_layers
from steergauge.recovery.matching import PerturbationMatcher, match_table
from steergauge.recovery.projection import projection_table
from steergauge.recovery.racing import Race
from steergauge.recovery.schema import EXAMPLES, LAYER_SEARCH, UTILITY, Run
from steergauge.recovery.settings import Study
from steergauge.recovery.tuning import candidates, choose, is_contested
from steergauge.store.folder import RunFolder

logger = logging.getLogger(__name__)


def run(study: Study, folder: RunFolder, runner: Runner) -> None:
    design = Design.of(study)
    data_check = check_concepts(design, runner)
    for warning in weak_data(data_check):
        logger.warning(warning)
    search = LAYER_SEARCH.frame()
    if study.layer == "auto":
        layer, search = search_layers(design, runner)
        logger.info("Layer %d steered best on the validation prompts.", layer)
        design = design.at([layer])
    design = design.prepared()
    with EXAMPLES.writing(folder) as write:
        work = _Work(design, folder, runner, write, Counter(judge_tokens=int(search["tokens"].sum())))
        # A concept at a time, so that only one's activations and geometries are in memory.
        parts = [work.on(concept) for concept in dict.fromkeys(cell.concept for cell in design.cells())]
    tables = {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in parts[0]}
    records.remove_other_geometries(tables["conditions"], folder)
    records.add_to_manifest(design, folder)
    Run(
        facts=records.facts(design, work.counts),
        examples=folder.table_path(EXAMPLES.name),
        splits=records.split_table(design),
        data_check=data_check,
        layer_search=search,
        **tables,
    ).write(folder)


@dataclass
class _Work:
    design: Design
    folder: RunFolder
    runner: Runner
    write: Callable[[pd.DataFrame], None]
    counts: Counter[str] = field(default_factory=Counter)
    """Those of `RunFacts`, by their names there."""

    def on(self, concept: str) -> dict[str, pd.DataFrame]:
        design = self.design
        cells = [cell for cell in design.cells() if cell.concept == concept]
        baselines = [Condition(c, "test", chosen=True) for c in cells if not design.methods[c.method].edits]
        captured = (
            capture(design, design.concepts[concept], self.runner) if len(baselines) < len(cells) else {}
        )
        outcomes = fit_concept(design, concept, captured, self.runner)

        tried, validated = self._tune(candidates(design, [o for o in outcomes if isinstance(o, Fitted)]))
        tested = [*(replace(c, phase="test") for c in tried if c.chosen or c.swept), *baselines]
        deque(self._examples(tested), maxlen=0)

        matcher = design.study.matching and PerturbationMatcher(design, design.study.matching, self.runner)
        matches = matcher.solve(tested) if matcher else []
        matched = [match.condition for match in matches if match.solution.solved]
        utility = matcher.utility(matched) if matcher else UTILITY.frame()
        deque(self._examples(matched), maxlen=0)

        records.save_geometries(design, tested, self.folder)
        return {
            "conditions": condition_table([*validated, *tested, *matched]),
            "not_applicable": records.inapplicable_table(
                [o for o in outcomes if isinstance(o, Inapplicable)]
            ),
            "projections": projection_table(design, tested, captured),
            "matches": match_table(matches),
            "utility": utility,
        }

    def _tune(self, tried: Sequence[Condition]) -> tuple[list[Condition], list[Condition]]:
        """`tried` with the winners marked, and those of them that have outputs."""
        design = self.design
        contested = [c for c in tried if is_contested(design, c)]
        self.counts["grid_outputs"] += len(contested) * design.study.validation.outputs
        if not design.study.racing:
            self.counts["tuning_outputs"] = self.counts["grid_outputs"]
            tried = choose(design, tried, self._examples(contested))
            return tried, [c for c in tried if is_contested(design, c)]
        race = Race(design, partial(generate_and_judge, design, self.runner))
        tried = race.run(tried)
        self.counts["tuning_outputs"] += sum(map(len, race.rows.values()))
        if race.rows:
            self._keep(pd.concat(race.rows.values(), ignore_index=True))
        return tried, [c for c in tried if c.id in race.rows]

    def _examples(
        self, conditions: Sequence[Condition]
    ) -> Iterator[tuple[Sequence[Condition], pd.DataFrame]]:
        """Writes each batch to examples.parquet as it passes."""
        for batch, rows in generate_and_judge(self.design, self.runner, conditions):
            self._keep(rows)
            yield batch, rows

    def _keep(self, rows: pd.DataFrame) -> None:
        self.write(rows)
        self.counts["judge_tokens"] += int(rows["tokens"].sum())
