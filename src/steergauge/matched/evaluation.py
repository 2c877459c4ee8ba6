"""Run conditions on the test prompts and on the utility tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from steergauge.judges.catalog import verdict_judge
from steergauge.judges.protocol import Exchange
from steergauge.matched.conditions import Condition
from steergauge.matched.design import TaskSample
from steergauge.matched.evaluator import Evaluator
from steergauge.matched.judges import on_target
from steergauge.matched.screening import Screening
from steergauge.matched.splits import Prompt, hashed
from steergauge.pipeline.batches import EditAtStrength, run_grid
from steergauge.pipeline.generate import GenerateGreedy
from steergauge.pipeline.measure import MeasureKL, ScoreOptions


@dataclass(frozen=True)
class Stage:
    """Conditions that have one direction and one set of prompts, and need one SAE."""

    what: str
    conditions: Sequence[Condition]
    prompts: Sequence[Prompt]


def examples(evaluator: Evaluator, stage: Stage, screening: Screening) -> pd.DataFrame:
    """One row for each condition and prompt, with its text and perturbation, and no verdict yet."""
    what, conditions, prompts = stage.what, stage.conditions, stage.prompts
    edits = [condition.edit for condition in conditions]
    table = evaluator.replies(what, edits, prompts)
    reply_tokens = table.pop("token_ids").map(len)
    return table.join(evaluator.sizes(what, edits, screening.transcripts(prompts), last_layer=True)).assign(
        condition=_names(conditions, len(prompts)),
        prompt_id=[prompt.id for prompt in prompts] * len(conditions),
        cluster=[prompt.cluster for prompt in prompts] * len(conditions),
        reply_tokens=reply_tokens,
    )


def judged(evaluator: Evaluator, examples: Sequence[tuple[Stage, pd.DataFrame]]) -> list[pd.DataFrame]:
    """One judge at a time, since a process holds one model and a judge's replaces the last."""
    tables = [evaluator.judged(stage.what, table) for stage, table in examples]
    for (stage, _), table in zip(examples, tables, strict=True):
        table["shown_second"] = evaluator.shown(stage.what, evaluator.design.judges.second, table)
        direction = stage.conditions[0].direction
        table["target"] = on_target(table["coherent"], table["shown_primary"], direction)
        table["target_second"] = on_target(table["coherent"], table["shown_second"], direction)
    return tables


def utility(
    evaluator: Evaluator, what: str, conditions: Sequence[Condition], sample: TaskSample
) -> pd.DataFrame:
    """One row for each condition and item, with its text where the task generates any."""
    task, model, runner = sample.task, evaluator.design.model, evaluator.runner
    edits, prompts = [condition.edit for condition in conditions], [item.prompt for item in task.items]
    what = f"{what}, {task.name}"
    if task.scoring == "choice":
        table = run_grid(
            runner, what, partial(ScoreOptions, model, chat=task.chat), edits, task.items, sample.batch_size
        )
    else:
        table = _generated_scores(evaluator, what, edits, sample)
    if evaluator.design.study.utility[task.name].kl:
        unit = partial(MeasureKL, model, chat=task.chat)
        table = table.join(run_grid(runner, f"{what}: KL", unit, edits, prompts, sample.batch_size))
    return table.assign(
        condition=_names(conditions, len(prompts)),
        task=task.name,
        prompt_id=list(map(hashed, prompts)) * len(conditions),
    )


def _generated_scores(
    evaluator: Evaluator, what: str, edits: Sequence[EditAtStrength | None], sample: TaskSample
) -> pd.DataFrame:
    task = sample.task
    unit = partial(
        GenerateGreedy, evaluator.design.model, max_new_tokens=sample.max_new_tokens, chat=task.chat
    )
    prompts = [item.prompt for item in task.items]
    table = run_grid(evaluator.runner, f"{what}: generating", unit, edits, prompts, sample.batch_size)
    table = table.assign(prompt=prompts * len(edits), response=table["response"].map(task.cut))
    answers = [item.answer for item in task.items] * len(edits)
    exchanges = list(map(Exchange, table["prompt"], table["response"], answers))
    if task.scoring == "number":
        good = evaluator.verdicts(what, verdict_judge("gsm8k"), exchanges)
    else:
        # Over-refusal is asked of the refusal judge, whatever behaviour the study is about.
        declined = evaluator.verdicts(what, verdict_judge("refusal"), exchanges)
        good = evaluator.verdicts(what, evaluator.design.judges.gate, exchanges) & ~declined
    return table.drop(columns="token_ids").assign(score=good.astype(float))


def _names(conditions: Sequence[Condition], rows_each: int) -> np.ndarray:
    return np.repeat([condition.name for condition in conditions], rows_each)
