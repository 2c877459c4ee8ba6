"""Generate under each condition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np
import pandas as pd

from steergauge.engine.edits import Add, Edit, Interpolate
from steergauge.executors.runner import Runner
from steergauge.geometry import Geometry
from steergauge.pipeline.batches import Draw
from steergauge.pipeline.generate import GenerateSampled
from steergauge.recovery.conditions import Condition
from steergauge.recovery.design import Design
from steergauge.recovery.settings import Prompts


@dataclass(frozen=True, eq=False)
class EditSampler:
    """Draws one edit a generation. Units carry it and not its points, which would fill memory."""

    key_name = "Sampler"

    geometry: Geometry
    sigma: float
    layer: int
    alpha: float
    add: bool

    def edits(self, count: int, rng: np.random.Generator) -> list[Edit]:
        points = self.geometry.sample(count, rng, self.sigma)
        # Equal points share one edit, so that the engine reads their common prefix once.
        distinct = {point.tobytes(): point for point in points}
        edits = {key: self._edit(point) for key, point in distinct.items()}
        return [edits[point.tobytes()] for point in points]

    def _edit(self, point: np.ndarray) -> Edit:
        if self.add:
            return Add([self.layer], point, self.alpha, scale=float(np.linalg.norm(point)))
        return Interpolate(self.layer, point, self.alpha)


def generate(
    design: Design, conditions: Sequence[Condition], prompts: Prompts, samples: range, runner: Runner
) -> Iterator[tuple[Sequence[Condition], pd.DataFrame]]:
    """Each batch of conditions with its outputs, read from disk once all are generated."""
    study = design.study
    groups = list(batches(conditions, max(1, study.batch_size // (len(prompts.prompts) * len(samples)))))
    window = None if len(samples) == prompts.samples else (samples.start, samples.stop)
    unit = partial(GenerateSampled, design.model, max_new_tokens=study.max_new_tokens)
    draws = (tuple(replace(draw_for(design, c, prompts), window=window) for c in group) for group in groups)
    units = [unit(some, study.temperature, study.seed, study.batch_size) for some in draws]
    label = f"Generating {conditions[0].cell.concept}, {conditions[0].phase}"
    for batch, outputs in zip(groups, runner.stream(label, units), strict=True):
        yield batch, pd.concat([_rows(batch, prompts, samples), outputs], axis=1)


def batches(conditions: Sequence[Condition], size: int) -> Iterator[Sequence[Condition]]:
    """A batch keeps to one method and concept, so that adding another changes no stored number."""
    for _, members in groupby(conditions, lambda condition: condition.cell.contest):
        group = list(members)
        yield from (group[start : start + size] for start in range(0, len(group), size))


def draw_for(design: Design, condition: Condition, prompts: Prompts) -> Draw:
    """Names neither the concept nor the kind of split, so a baseline that ignores them is generated once."""
    cell, steering = condition.cell, condition.steering
    how = design.methods[cell.method].steering
    texts = (
        map(design.concepts[cell.concept].request, prompts.prompts) if how == "prompt" else prompts.prompts
    )
    sampler = None
    if steering is not None:
        fitted = steering.fitted
        sampler = EditSampler(fitted.geometry, fitted.sigma, fitted.slot.layer, steering.alpha, how == "add")
    phase = "validation" if condition.phase == "validation" else "test"
    return Draw(tuple(texts), prompts.samples, f"{phase} {cell.split}", sampler)


def _rows(conditions: Sequence[Condition], prompts: Prompts, samples: range) -> pd.DataFrame:
    """They hold the prompt without the baseline's request, so every method is judged on the same one."""
    rows = [
        (name, number, sample, prompt)
        for name in (condition.id for condition in conditions)
        for number, prompt in enumerate(prompts.prompts)
        for sample in samples
    ]
    return pd.DataFrame(rows, columns=["condition_id", "prompt_id", "sample", "prompt"])
