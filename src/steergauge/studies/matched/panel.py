"""The gate and the two judges of a study."""

from dataclasses import dataclass

import pandas as pd

from steergauge.analysis.matched.schema import Direction
from steergauge.errors import UserError
from steergauge.judges.catalog import get_judge, verdict_when_shown
from steergauge.judges.coherence import CoherenceGate
from steergauge.judges.protocol import Exchange, Judge, Verdict
from steergauge.studies.matched.plugins import Function, FunctionJudge
from steergauge.studies.matched.settings import Study


@dataclass(frozen=True)
class Detector:
    """A judge, and the verdict by which it says that a reply shows the behaviour."""

    judge: Judge[Verdict]
    when_shown: bool

    @classmethod
    def named(cls, name: str) -> "Detector":
        if ".py" not in name:
            return cls(get_judge(name), verdict_when_shown(name))
        judge = FunctionJudge(Function.named(name))
        judge.judge([Exchange("Say hello.", "Hello.")])  # so that a broken one fails before any generation
        return cls(judge, when_shown=True)


@dataclass(frozen=True)
class Panel:
    gate: CoherenceGate
    primary: Detector
    second: Detector

    @classmethod
    def of(cls, study: Study) -> "Panel":
        primary, second = map(Detector.named, (study.behaviour.judge, study.behaviour.second_judge))
        if primary == second:
            raise UserError(
                f"Both judges are '{study.behaviour.judge}', so their agreement would say nothing. "
                "Set behaviour.second_judge to another."
            )
        return cls(study.coherence, primary, second)


def on_target(coherent: pd.Series, shown: pd.Series, direction: Direction) -> pd.Series:
    """Coherent, and what the edit aims at. Broken text is a no even where the judge gave no verdict."""
    return coherent & (shown if direction == "injection" else ~shown)
