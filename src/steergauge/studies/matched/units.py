"""The units that put edits to the model, and the one that judges what comes back."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Generic, TypeVar

import pandas as pd
import torch

from steergauge.data.utility import Item
from steergauge.engine.spec import ModelSpec
from steergauge.executors.unit import Unit
from steergauge.judges.catalog import is_hosted
from steergauge.judges.protocol import Exchange, Judge, Verdict
from steergauge.studies.matched.grid import Tile

Row = TypeVar("Row", str, Item, "Transcript")

VERDICT_COLUMNS = {"verdict": "boolean", "reason": "string", "tokens": "int64"}


@dataclass(frozen=True)
class Transcript:
    """A prompt and its unsteered reply: the text on which every edit is measured."""

    prompt: str
    reply: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class _OnTile(Unit[pd.DataFrame], Generic[Row]):
    model: ModelSpec
    tile: Tile[Row]

    @property
    def size(self) -> float:
        return len(self.tile)


@dataclass(frozen=True, eq=False)
class Generate(_OnTile[str]):
    max_new_tokens: int
    chat: bool

    def run(self) -> pd.DataFrame:
        outputs = self.model.load().generate(
            self.tile.rows(),
            self.tile.edits(),
            max_new_tokens=self.max_new_tokens,
            temperature=0.0,
            chat=self.chat,
            batch_size=len(self.tile),
            measure=False,
        )
        return pd.DataFrame([(o.text, o.token_ids) for o in outputs], columns=["response", "token_ids"])


@dataclass(frozen=True, eq=False)
class Perturb(_OnTile[Transcript]):
    last_layer: bool

    def run(self) -> pd.DataFrame:
        rows = self.tile.rows()
        sizes = self.model.load().perturbation(
            [row.prompt for row in rows],
            [row.reply for row in rows],
            self.tile.edits(),
            last_layer=self.last_layer,
            batch_size=len(rows),
        )
        return pd.DataFrame(map(asdict, sizes))


@dataclass(frozen=True, eq=False)
class Choose(_OnTile[Item]):
    """Whether the right option is the likeliest."""

    chat: bool

    def run(self) -> pd.DataFrame:
        rows = self.tile.rows()
        logprobs = self.model.load().score_options(
            [row.prompt for row in rows],
            [row.options for row in rows],
            self.tile.edits(),
            chat=self.chat,
            batch_size=len(rows),
        )
        chosen = zip(logprobs, rows, strict=True)
        return pd.DataFrame({"score": [float(options.argmax() == row.correct) for options, row in chosen]})


@dataclass(frozen=True, eq=False)
class Diverge(_OnTile[str]):
    """KL(unsteered ‖ edited) at the token after each prompt."""

    chat: bool

    def run(self) -> pd.DataFrame:
        prompts = list(self.tile.items)
        rows, edits = prompts + self.tile.rows(), [None] * len(prompts) + self.tile.edits()
        logprobs = self.model.load().next_token_logprobs(rows, edits, chat=self.chat, batch_size=len(rows))
        unsteered, *edited = logprobs.split(len(prompts))
        divergences = [(unsteered.exp() * (unsteered - each)).sum(dim=-1) for each in edited]
        return pd.DataFrame({"kl": torch.cat(divergences).clamp(min=0).double().numpy()})


@dataclass(frozen=True, eq=False)
class Rule(Unit[pd.DataFrame]):
    judge: Judge[Verdict]
    exchanges: Sequence[Exchange]

    @property
    def size(self) -> float:
        return len(self.exchanges)

    @property
    def local(self) -> bool:
        return is_hosted(self.judge)

    def run(self) -> pd.DataFrame:
        rows = [(each.value, each.reason, each.tokens) for each in self.judge.judge(self.exchanges)]
        return pd.DataFrame(rows, columns=list(VERDICT_COLUMNS)).astype(VERDICT_COLUMNS)

    def is_final(self, result: pd.DataFrame) -> bool:
        return bool(result["verdict"].notna().all())
