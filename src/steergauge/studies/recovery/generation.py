"""Generate under each condition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np
import pandas as pd

from steergauge.engine.edits import Add, Edit, Interpolate
from steergauge.engine.spec import ModelSpec
from steergauge.executors.runner import Runner
from steergauge.executors.unit import Unit
from steergauge.geometry import Geometry
from steergauge.store.keys import KEYED_IF_SET, fingerprint
from steergauge.studies.recovery.conditions import Condition
from steergauge.studies.recovery.design import Design
from steergauge.studies.recovery.settings import Prompts


@dataclass(frozen=True, eq=False)
class Sampler:
    """Draws one edit a generation. Units carry it and not its points, which would fill memory."""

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


@dataclass(frozen=True, eq=False)
class Draw:
    """One condition's rows: each prompt, `samples` times."""

    prompts: tuple[str, ...]
    samples: int
    stream: str
    """Names the random numbers. Every method and α on a split has the same, which pairs their outputs."""
    sampler: Sampler | None
    window: tuple[int, int] | None = field(default=None, metadata=KEYED_IF_SET)
    """The start and end of the samples to generate now, in a race. They are as they would be among all."""

    def rows(self) -> list[tuple[str, int]]:
        """Each row's prompt, and its number among all the condition's rows."""
        samples = range(*self.window or (self.samples,))
        return [(text, index * self.samples + s) for index, text in enumerate(self.prompts) for s in samples]

    def edits(self, seed: int, count: int) -> Sequence[Edit | None]:
        if self.sampler is None:
            return [None] * count
        return self.sampler.edits(count, np.random.default_rng(int(fingerprint((seed, self.stream)), 16)))


@dataclass(frozen=True, eq=False)
class Generate(Unit[pd.DataFrame]):
    model: ModelSpec
    draws: tuple[Draw, ...]
    max_new_tokens: int
    temperature: float
    seed: int
    batch_size: int

    @property
    def size(self) -> float:
        return sum(len(draw.rows()) for draw in self.draws)

    def run(self) -> pd.DataFrame:
        outputs = self.model.load().generate(
            [prompt for draw in self.draws for prompt, _ in draw.rows()],
            [edit for draw in self.draws for edit in self._edits(draw)],
            keys=[f"{draw.stream} {row}" for draw in self.draws for _, row in draw.rows()],
            max_new_tokens=self.max_new_tokens,
            temperature=self.temperature,
            seed=self.seed,
            batch_size=self.batch_size,
        )
        return pd.DataFrame([(o.text, o.perturbation) for o in outputs], columns=["response", "perturbation"])

    def _edits(self, draw: Draw) -> Sequence[Edit | None]:
        edits = draw.edits(self.seed, len(draw.prompts) * draw.samples)
        return [edits[row] for _, row in draw.rows()]


def generate(
    design: Design, conditions: Sequence[Condition], prompts: Prompts, samples: range, runner: Runner
) -> Iterator[tuple[Sequence[Condition], pd.DataFrame]]:
    """Each batch of conditions with its outputs, read from disk once all are generated."""
    study = design.study
    groups = list(batches(conditions, max(1, study.batch_size // (len(prompts.prompts) * len(samples)))))
    window = None if len(samples) == prompts.samples else (samples.start, samples.stop)
    decoding = (study.max_new_tokens, study.temperature, study.seed, study.batch_size)
    units = [
        Generate(
            design.model, tuple(replace(draw_for(design, c, prompts), window=window) for c in g), *decoding
        )
        for g in groups
    ]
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
        sampler = Sampler(fitted.geometry, fitted.sigma, fitted.slot.layer, steering.alpha, how == "add")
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
