"""Solve, on the calibration prompts, for the strength at which each baseline matches each reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from steergauge.analysis.matched.schema import MatchKind
from steergauge.stats.matching import Goal, Solution, solve_all
from steergauge.studies.matched.bench import Bench
from steergauge.studies.matched.conditions import Condition
from steergauge.studies.matched.doses import Dose
from steergauge.studies.matched.methods import Method, Methods
from steergauge.studies.matched.panel import on_target

QUANTITY = {"perturbation": "perturbation", "target": "target rate"}

# The share of the tolerance that the solver may use up. The rest is for the change of prompts.
_AIM = {"perturbation": 0.2, "target": 0.5}
_FIRST_PERTURBATION = 0.2


@dataclass(frozen=True)
class Match:
    kind: MatchKind
    reference: Condition
    method: Method
    wanted: float
    solution: Solution

    @property
    def name(self) -> str:
        return f"{self.method.name} at the {QUANTITY[self.kind]} of {self.reference.name}"

    def condition(self) -> Condition:
        strength = self.solution.strength
        return Condition(self.name, "matched", self.method, Dose(self.method.steering, strength), strength)


@dataclass(frozen=True)
class Matcher:
    bench: Bench
    methods: Methods
    kind: MatchKind

    def solve(self, references: Sequence[Condition]) -> list[Match]:
        settings = self.bench.design.study.matching
        baselines = settings.perturbation if self.kind == "perturbation" else settings.target
        if not baselines:
            return []
        values = self._measure([reference.dose for reference in references])
        pairs = [
            (reference, method, float(value))
            for reference, value in zip(references, values, strict=True)
            for method in self._baselines(baselines, reference)
        ]
        refused = {pair: solution for pair in pairs if (solution := self._nothing_to_match(pair[2]))}
        goals = {pair: self._goal(*pair[1:]) for pair in pairs if pair not in refused}
        solutions = solve_all(
            list(goals.values()),
            lambda probes: self._measure([Dose(method.steering, at) for method, at in probes]),
            # With no edit nothing moves, and prescreening chose prompts that all show the behaviour.
            known={method: {0.0: 0.0} for _, method, _ in pairs},
            rounds=settings.rounds,
        )
        found = refused | dict(zip(goals, solutions, strict=True))
        return [Match(self.kind, *pair, found[pair]) for pair in pairs]

    def _nothing_to_match(self, wanted: float) -> Solution | None:
        if math.isnan(wanted):
            return Solution(math.nan, math.nan, "The judge gave no verdict on the reference's replies.")
        # A baseline could "match" this by doing nothing, and would then win for its small perturbation.
        if self.kind == "target" and wanted <= self.bench.design.study.matching.target_tolerance:
            reason = f"The reference's target rate, {wanted:.3g}, is within the tolerance of no edit at all."
            return Solution(math.nan, math.nan, reason)
        return None

    def _baselines(self, names: Sequence[str], reference: Condition) -> list[Method]:
        assert reference.method is not None
        others = (name for name in names if name != reference.method.name)
        return [method for name in others if (method := self.methods.adjustable(name, reference.method.k))]

    def _goal(self, method: Method, wanted: float) -> Goal[Method]:
        design = self.bench.design
        settings = design.study.matching
        if self.kind == "perturbation":
            tolerance, guess = settings.tolerance * wanted, wanted
        else:
            tolerance, guess = settings.target_tolerance, _FIRST_PERTURBATION
        if own := design.study.edits.get(method.name):
            start, limit = own.start, own.limit
        else:
            # Pushes at many layers add up to no more than about their sum. Starting low matters, since
            # past the point where text breaks the target rate is 0, as it is for too weak an edit.
            layers = design.model.layers if method.layer is None else 1
            start, limit = guess / layers, settings.limit
        return Goal(method, wanted, tolerance, start, limit, aim=_AIM[self.kind] * tolerance)

    def _measure(self, doses: Sequence[Dose | None]) -> list[float]:
        prompts = self.methods.split.calibration.shown
        what = f"{self.methods.label}, matching {QUANTITY[self.kind]}"
        if self.kind == "perturbation":
            texts = self.methods.screening.transcripts(prompts)
            last_layer = self.bench.design.study.matching.measure == "last_layer"
            values = self.bench.sizes(what, doses, texts, last_layer=last_layer)["perturbation"]
        else:
            replies = self.bench.judged(what, self.bench.replies(what, doses, prompts))
            values = on_target(replies["coherent"], replies["shown_primary"], "removal")
        by_dose = pd.Series(values, dtype=float).groupby(np.arange(len(values)) // len(prompts))
        return by_dose.mean().tolist()
