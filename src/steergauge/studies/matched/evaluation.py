"""Run conditions on the test prompts and on the utility tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from steergauge.judges.catalog import get_judge
from steergauge.judges.protocol import Exchange
from steergauge.studies.matched.bench import Bench
from steergauge.studies.matched.conditions import Condition
from steergauge.studies.matched.design import Exam
from steergauge.studies.matched.doses import Dose
from steergauge.studies.matched.grid import run_grid
from steergauge.studies.matched.panel import on_target
from steergauge.studies.matched.screening import Screening
from steergauge.studies.matched.splits import Prompt, hashed
from steergauge.studies.matched.units import Choose, Diverge, Generate


@dataclass(frozen=True)
class Stage:
    """Conditions that have one direction and one set of prompts, and need one SAE."""

    what: str
    conditions: Sequence[Condition]
    prompts: Sequence[Prompt]


def examples(bench: Bench, stage: Stage, screening: Screening) -> pd.DataFrame:
    """One row for each condition and prompt, with its text and perturbation, and no verdict yet."""
    what, conditions, prompts = stage.what, stage.conditions, stage.prompts
    doses = [condition.dose for condition in conditions]
    table = bench.replies(what, doses, prompts)
    reply_tokens = table.pop("token_ids").map(len)
    return table.join(bench.sizes(what, doses, screening.transcripts(prompts), last_layer=True)).assign(
        condition=_names(conditions, len(prompts)),
        prompt_id=[prompt.id for prompt in prompts] * len(conditions),
        cluster=[prompt.cluster for prompt in prompts] * len(conditions),
        reply_tokens=reply_tokens,
    )


def judged(bench: Bench, examples: Sequence[tuple[Stage, pd.DataFrame]]) -> list[pd.DataFrame]:
    """One judge at a time, since a process holds one model and a judge's replaces the last."""
    tables = [bench.judged(stage.what, table) for stage, table in examples]
    for (stage, _), table in zip(examples, tables, strict=True):
        table["shown_second"] = bench.shown(stage.what, bench.design.panel.second, table)
        direction = stage.conditions[0].direction
        table["target"] = on_target(table["coherent"], table["shown_primary"], direction)
        table["target_second"] = on_target(table["coherent"], table["shown_second"], direction)
    return tables


def utility(bench: Bench, what: str, conditions: Sequence[Condition], exam: Exam) -> pd.DataFrame:
    """One row for each condition and item, with its text where the task generates any."""
    task, model, runner = exam.task, bench.design.model, bench.runner
    doses, prompts = [condition.dose for condition in conditions], [item.prompt for item in task.items]
    what = f"{what}, {task.name}"
    if task.scoring == "choice":
        table = run_grid(
            runner, what, partial(Choose, model, chat=task.chat), doses, task.items, exam.batch_size
        )
    else:
        table = _generated_scores(bench, what, doses, exam)
    if bench.design.study.utility[task.name].kl:
        unit = partial(Diverge, model, chat=task.chat)
        table = table.join(run_grid(runner, f"{what}: KL", unit, doses, prompts, exam.batch_size))
    return table.assign(
        condition=_names(conditions, len(prompts)),
        task=task.name,
        prompt_id=list(map(hashed, prompts)) * len(conditions),
    )


def _generated_scores(bench: Bench, what: str, doses: Sequence[Dose | None], exam: Exam) -> pd.DataFrame:
    task = exam.task
    unit = partial(Generate, bench.design.model, max_new_tokens=exam.max_new_tokens, chat=task.chat)
    prompts = [item.prompt for item in task.items]
    table = run_grid(bench.runner, f"{what}: generating", unit, doses, prompts, exam.batch_size)
    table = table.assign(prompt=prompts * len(doses), response=table["response"].map(task.cut))
    answers = [item.answer for item in task.items] * len(doses)
    exchanges = list(map(Exchange, table["prompt"], table["response"], answers))
    if task.scoring == "number":
        good = bench.verdicts(what, get_judge("gsm8k"), exchanges)
    else:
        # Over-refusal is asked of the refusal judge, whatever behaviour the study is about.
        declined = bench.verdicts(what, get_judge("refusal"), exchanges)
        good = bench.verdicts(what, bench.design.panel.gate, exchanges) & ~declined
    return table.drop(columns="token_ids").assign(score=good.astype(float))


def _names(conditions: Sequence[Condition], rows_each: int) -> np.ndarray:
    return np.repeat([condition.name for condition in conditions], rows_each)
