"""The units that measure what an edit costs: its perturbation, right answers, and KL."""

from dataclasses import asdict, dataclass, field
from typing import Generic, TypeVar

import pandas as pd
import torch

from steergauge.data.chats import Prompt
from steergauge.data.utility import Item
from steergauge.engine.spec import ModelSpec
from steergauge.executors.unit import Unit
from steergauge.pipeline.batches import EditBatch

Row = TypeVar("Row", str, Item, "Transcript")


@dataclass(frozen=True)
class Transcript:
    """A prompt and its unsteered reply: the text on which every edit is measured."""

    prompt: Prompt
    reply: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _OnBatch(Unit[pd.DataFrame], Generic[Row]):
    model: ModelSpec
    batch: EditBatch[Row] = field(metadata={"key_name": "tile"})

    @property
    def size(self) -> float:
        return len(self.batch)


@dataclass(frozen=True, eq=False)
class MeasurePerturbation(_OnBatch[Transcript]):
    key_name = "Perturb"

    last_layer: bool

    def run(self) -> pd.DataFrame:
        rows = self.batch.rows()
        sizes = self.model.load().perturbation(
            [row.prompt for row in rows],
            [row.reply for row in rows],
            self.batch.edits(),
            last_layer=self.last_layer,
            batch_size=len(rows),
        )
        return pd.DataFrame(map(asdict, sizes))


@dataclass(frozen=True, eq=False)
class ScoreOptions(_OnBatch[Item]):
    """Whether the right option is the likeliest."""

    key_name = "Choose"

    chat: bool

    def run(self) -> pd.DataFrame:
        rows = self.batch.rows()
        logprobs = self.model.load().score_options(
            [row.prompt for row in rows],
            [row.options for row in rows],
            self.batch.edits(),
            chat=self.chat,
            batch_size=len(rows),
        )
        chosen = zip(logprobs, rows, strict=True)
        return pd.DataFrame({"score": [float(options.argmax() == row.correct) for options, row in chosen]})


@dataclass(frozen=True, eq=False)
class MeasureKL(_OnBatch[str]):
    """KL(unsteered ‖ edited) at the token after each prompt."""

    key_name = "Diverge"

    chat: bool

    def run(self) -> pd.DataFrame:
        prompts = list(self.batch.items)
        rows, edits = prompts + self.batch.rows(), [None] * len(prompts) + self.batch.edits()
        logprobs = self.model.load().next_token_logprobs(rows, edits, chat=self.chat, batch_size=len(rows))
        unsteered, *edited = logprobs.split(len(prompts))
        divergences = [(unsteered.exp() * (unsteered - each)).sum(dim=-1) for each in edited]
        return pd.DataFrame({"kl": torch.cat(divergences).clamp(min=0).double().numpy()})
