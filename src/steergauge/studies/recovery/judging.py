"""Judge stored outputs. These are units of their own, so that a new judge generates nothing again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import pandas as pd

from steergauge.analysis.recovery.schema import rating_table
from steergauge.executors.runner import Runner
from steergauge.executors.unit import Unit
from steergauge.judges.catalog import is_hosted
from steergauge.judges.protocol import Exchange, Judge, Rating
from steergauge.store.keys import fingerprint
from steergauge.studies.recovery.conditions import Condition
from steergauge.studies.recovery.design import Design
from steergauge.studies.recovery.generation import generate

ROWS_IN_MEMORY = 50_000


@dataclass(frozen=True, eq=False)
class Rate(Unit[pd.DataFrame]):
    judge: Judge[Rating] = field(compare=False)
    judge_key: str
    """Stands for the judge, which holds a whole concept and is slow to hash."""
    prompts: list[str]
    responses: list[str]

    @property
    def size(self) -> float:
        return len(self.responses)

    @property
    def local(self) -> bool:
        return is_hosted(self.judge)

    def is_final(self, result: pd.DataFrame) -> bool:
        return bool(result["reason"].isna().all())

    def run(self) -> pd.DataFrame:
        return rating_table(self.judge.judge(list(map(Exchange, self.prompts, self.responses))))


def generate_and_judge(
    design: Design, runner: Runner, conditions: Sequence[Condition], samples: range | None = None
) -> Iterator[tuple[Sequence[Condition], pd.DataFrame]]:
    """Batches of conditions, which are all of one concept and phase, with their rows of `examples`.

    All is generated before anything is judged, so the subject and the judge need not fit in memory together.
    """
    if not conditions:
        return
    study, concept, phase = design.study, conditions[0].cell.concept, conditions[0].phase
    prompts = study.validation if phase == "validation" else study.test
    judge = design.judges[concept]
    key = fingerprint(judge)
    generated = generate(design, conditions, prompts, samples or range(prompts.samples), runner)
    while batches := list(islice(generated, 1 + ROWS_IN_MEMORY // max(study.batch_size, prompts.outputs))):
        units = [Rate(judge, key, rows["prompt"].tolist(), rows["response"].tolist()) for _, rows in batches]
        rated = runner.run(f"Judging {concept}, {phase}", units)
        study.judge.check_failures(judge.name, (why for table in rated for why in table["reason"]))
        for (batch, rows), ratings in zip(batches, rated, strict=True):
            yield batch, pd.concat([rows, ratings], axis=1).assign(judge=judge.name)
