"""Test methods at equal measured perturbation, with the matched study's solver and units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import pandas as pd

from steergauge.analysis.recovery.schema import as_table
from steergauge.data.utility import load_task
from steergauge.engine.edits import Edit
from steergauge.executors.runner import Runner
from steergauge.executors.unit import Unit
from steergauge.stats.matching import Goal, Solution, solve_all
from steergauge.studies.matched.grid import Tile
from steergauge.studies.matched.units import Choose, Diverge, Generate, Perturb, Transcript
from steergauge.studies.recovery.conditions import Condition
from steergauge.studies.recovery.design import Design
from steergauge.studies.recovery.generation import batches, draw_for
from steergauge.studies.recovery.settings import Matching

_AIM = 0.1
"""The share of the tolerance that the solver may use up. The rest is for the change of text."""


@dataclass(frozen=True, eq=False)
class Scatter(Tile[Any]):
    """A tile whose every row has its own point: those that a condition's test outputs are steered to."""

    doses: Sequence[Any]
    """Draws."""
    seed: int

    def edits(self) -> list[Edit | None]:
        return [edit for draw in self.doses for edit in draw.edits(self.seed, len(self.items))]


@dataclass(frozen=True, eq=False)
class Match:
    chosen: Condition
    target: float
    solution: Solution

    @property
    def condition(self) -> Condition:
        return _at(self.chosen, self.solution.strength, self.target)


def _at(chosen: Condition, alpha: float, target: float | None = None) -> Condition:
    assert chosen.steering is not None
    return Condition(chosen.cell, "matched", replace(chosen.steering, alpha=alpha), target=target)


@dataclass(frozen=True)
class Matcher:
    design: Design
    settings: Matching
    runner: Runner

    def solve(self, tested: Sequence[Condition]) -> list[Match]:
        """α for each target, at the layer and rank that validation chose. No test prompt is read."""
        chosen = [c for c in tested if c.chosen and c.steering and self.settings.covers(c.cell.method)]
        if not chosen:
            return []
        tolerance, start = self.settings.tolerance, min(self.settings.perturbations)
        goals = [
            Goal(condition, target, tolerance * target, start, limit=1.0, aim=_AIM * tolerance * target)
            for condition in chosen
            for target in self.settings.perturbations
        ]
        texts = list(islice(cycle(self._transcripts()), self.design.study.test.outputs))
        unit = partial(Perturb, self.design.model, last_layer=False)

        def measure(probes: list[tuple[Condition, float]]) -> list[float]:
            sizes = self._each("Matching perturbation", unit, [_at(*probe) for probe in probes], texts)
            return [size["deepest"].mean() for size in sizes]

        solutions = solve_all(goals, measure, known={condition: {0.0: 0.0} for condition in chosen})
        return [Match(goal.curve, goal.target, found) for goal, found in zip(goals, solutions, strict=True)]

    def utility(self, conditions: Sequence[Condition]) -> pd.DataFrame:
        """The `utility` table: each cloze item under each condition, with a fresh point an item."""
        study, model = self.design.study, self.design.model
        if not conditions or self.settings.items == 0:
            return as_table("utility", [])
        task = load_task("cloze", limit=self.settings.items, seed=study.seed)
        (unsteered,) = self.runner.run(
            "Cloze, unsteered", [Choose(model, Tile([None], task.items), task.chat)]
        )
        right = self._each("Cloze", partial(Choose, model, chat=task.chat), conditions, task.items)
        prompts = [item.prompt for item in task.items]
        diverged = self._each("Cloze, KL", partial(Diverge, model, chat=task.chat), conditions, prompts)
        tables = [
            kl.assign(condition_id=c.id, item=kl.index, cloze=own["score"], unsteered=unsteered["score"])
            for c, own, kl in zip(conditions, right, diverged, strict=True)
        ]
        return as_table("utility", pd.concat(tables, ignore_index=True))

    def _transcripts(self) -> list[Transcript]:
        """The validation prompts with their unsteered replies: one text, on which every edit is measured."""
        study = self.design.study
        prompts = study.validation.prompts
        unit = Generate(self.design.model, Tile([None], prompts), study.max_new_tokens, chat=True)
        (replies,) = self.runner.run("Generating text to measure on", [unit])
        return [
            Transcript(p, tuple(map(int, ids))) for p, ids in zip(prompts, replies["token_ids"], strict=True)
        ]

    def _each(
        self,
        label: str,
        unit: Callable[[Scatter], Unit[pd.DataFrame]],
        conditions: Sequence[Condition],
        items: Sequence[Any],
    ) -> Iterator[pd.DataFrame]:
        """For each condition, a row an item."""
        study, size = self.design.study, len(items)
        groups = batches(conditions, max(1, study.batch_size // size))
        draws = [[draw_for(self.design, c, study.test) for c in group] for group in groups]
        for table in self.runner.run(label, [unit(Scatter(some, items, study.seed)) for some in draws]):
            yield from (table[at : at + size].reset_index(drop=True) for at in range(0, len(table), size))


def match_table(matches: Sequence[Match]) -> pd.DataFrame:
    rows = [
        asdict(match.chosen.cell)
        | {"target": match.target, "alpha": match.solution.strength, "calibrated": match.solution.value}
        | {"condition_id": match.condition.id if match.solution.solved else None}
        | {"reason": match.solution.reason}
        for match in matches
    ]
    return as_table("matches", rows)
