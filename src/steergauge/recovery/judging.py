"""Generate under each condition, and judge the outputs."""

from collections.abc import Iterator, Sequence
from itertools import islice

import pandas as pd

from steergauge.executors.runner import Runner
from steergauge.pipeline.judge import JudgeRatings
from steergauge.recovery.conditions import Condition
from steergauge.recovery.design import Design
from steergauge.recovery.generation import generate
from steergauge.store.keys import fingerprint

ROWS_IN_MEMORY = 50_000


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
        units = [
            JudgeRatings(judge, key, rows["prompt"].tolist(), rows["response"].tolist())
            for _, rows in batches
        ]
        rated = runner.run(f"Judging {concept}, {phase}", units)
        study.judge.check_failures(judge.name, (why for table in rated for why in table["reason"]))
        for (batch, rows), ratings in zip(batches, rated, strict=True):
            yield batch, pd.concat([rows, ratings], axis=1).assign(judge=judge.name)
