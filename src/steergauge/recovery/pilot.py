"""`plan --pilot`: how wide a study's intervals would be, from where a smaller run's variance lay."""

from collections.abc import Iterator

import pandas as pd

from steergauge.errors import UserError
from steergauge.recovery.analysis.example_scores import ExampleScores
from steergauge.recovery.analysis.noise import crossed
from steergauge.recovery.blocks import search_rounds
from steergauge.recovery.schema import CELL, Run, reported
from steergauge.recovery.settings import Study
from steergauge.report.parts import Column, Table, Text
from steergauge.stats.reruns import Variance
from steergauge.store.folder import RunFolder

_KEYS = ("splits", "test.prompts", "test.samples", "validation.samples")


def forecast(study: Study, pilot: RunFolder) -> Iterator[Table | Text]:
    before = Study.model_validate(pilot.study)
    if min(before.splits, before.test.count, study.splits) < 2:
        raise UserError(
            f"{pilot.path} and the study need two splits and two test prompts or more. Raise those."
        )
    scored = reported(ExampleScores.of(Run.read(pilot), over_prompts=True).scored)
    doubled = [_doubled(study, key) for key in _KEYS]
    rows = []
    for cell, conditions in scored.groupby(CELL, sort=False):
        if len((values := crossed(conditions, "maxbench")).known) > 1 and values.variance().total:
            widths = (_scaled(values.variance(), before, each).half_width for each in (study, *doubled))
            rows.append((*cell, conditions["maxbench"].mean(), *widths))
    if not rows:
        raise UserError(
            f"No score varies in {pilot.path}, so it says nothing of widths. Run a pilot that steers."
        )
    table = pd.DataFrame(rows, columns=[*CELL, "pilot", "planned", *_KEYS])
    columns = [
        Column("concept"),
        Column("split_kind", "split"),
        Column("method"),
        Column("pilot", "pilot's score"),
    ]
    columns += [Column("planned", "as planned", ".3f"), *(Column(key, f"2 × {key}", ".3f") for key in _KEYS)]
    yield Table(table, columns, "The expected half-width of maxbench's 95% interval")
    best = min(_KEYS, key=lambda key: table[key].mean())
    yield Text(
        f"Raise {best} first: doubling it takes the mean half-width from {table['planned'].mean():.3f} to "
        f"{table[best].mean():.3f}. These are rough, as a small pilot knows its variances poorly, and they "
        "suppose the same model, layer and judge."
    )
    if not study.over_prompts:
        yield Text(
            "This study's intervals hold for its own prompts alone. `prompts_vary: true` allows for others."
        )


def _doubled(study: Study, key: str) -> Study:
    phase, _, size = key.rpartition(".")
    if not phase:
        return study.model_copy(update={key: 2 * study.splits})
    own = study.of_phase(phase)
    twice = 2 * (own.count if size == "prompts" else own.samples)
    return study.model_copy(update={phase: own.model_copy(update={size: twice})})


def _scaled(found: Variance, before: Study, study: Study) -> Variance:
    splits, prompts = before.splits / study.splits, before.test.count / study.test.count
    sampling = found.sampling * splits * before.test.outputs / study.test.outputs
    tuning = found.tuning * _tuning_outputs(before) / _tuning_outputs(study)
    by_split, by_prompt = found.splits * splits + sampling, found.prompts * prompts + sampling
    if not study.over_prompts:
        return Variance.of(by_split, 0.0, 0.0, tuning, study.splits, 1)
    return Variance.of(by_split, by_prompt, sampling, tuning, study.splits, study.test.count)


def _tuning_outputs(study: Study) -> int:
    if study.alphas == "auto":
        return sum(map(len, search_rounds(study, range(study.splits))))
    return study.splits * study.validation.outputs
