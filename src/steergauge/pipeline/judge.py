"""The unit that judges stored text. It is apart from generating, so that a new judge reuses old text."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from steergauge.executors.unit import Unit
from steergauge.judges.catalog import is_hosted
from steergauge.judges.protocol import Exchange, Judge, Rating, Verdict
from steergauge.pipeline.verdicts import rating_table, verdict_table


class JudgeUnit(Unit[pd.DataFrame]):
    table: ClassVar[Callable[..., pd.DataFrame]]
    """Of the results, with the columns `reason`, which every missing verdict has, and `tokens`."""

    judge: Judge[Any]

    @abstractmethod
    def asked(self) -> Sequence[Exchange]: ...

    @property
    def size(self) -> float:
        return len(self.asked())

    @property
    def local(self) -> bool:
        return is_hosted(self.judge)

    def run(self) -> pd.DataFrame:
        return type(self).table(self.judge.judge(self.asked()))

    def is_final(self, result: pd.DataFrame) -> bool:
        return bool(result["reason"].isna().all())


@dataclass(frozen=True, eq=False)
class JudgeVerdicts(JudgeUnit):
    key_name, table = "Rule", verdict_table

    judge: Judge[Verdict]
    exchanges: Sequence[Exchange]

    def asked(self) -> Sequence[Exchange]:
        return self.exchanges


@dataclass(frozen=True, eq=False)
class JudgeRatings(JudgeUnit):
    key_name, table = "Rate", rating_table

    judge: Judge[Rating] = field(compare=False)
    judge_key: str
    """Stands for the judge, which holds a whole concept and is slow to hash."""
    prompts: list[str]
    responses: list[str]

    def asked(self) -> Sequence[Exchange]:
        return list(map(Exchange, self.prompts, self.responses))
