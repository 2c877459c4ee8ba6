"""Activations on general text, which SAEs and mixtures are trained on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field
from rich.console import Console
from rich.progress import Progress
from torch import Tensor

from steergauge.data.corpus import Conversation, Corpus
from steergauge.data.settings import Settings

if TYPE_CHECKING:
    from steergauge.engine.model import LanguageModel

CONTEXT = 256
"""Longer documents are cut into rows of this many tokens."""
_ROWS_A_CALL = 128


class TextSettings(Settings):
    """Which general text to train on. The default is the shipped corpus."""

    text: Path | None = None
    """A UTF-8 file with one document a line."""
    dataset: str | None = None
    """A hub data set, whose train split is streamed."""
    subset: str | None = None
    column: str = "text"
    tokens: int = Field(300_000, gt=0)
    """The most to read."""

    def corpus(self) -> Corpus:
        return Corpus.resolve(self.text, self.dataset, self.subset, self.column)


def token_rows(model: LanguageModel, corpus: Corpus, tokens: int) -> list[list[int]]:
    """The start of the corpus, as rows of token ids: `tokens` of them, or all that there are."""
    rows = []
    for document in corpus.documents():
        for row in _rows_of(model, document):
            if tokens < 2:
                return rows
            rows.append(row[:tokens])
            tokens -= len(row)
    return rows


def _rows_of(model: LanguageModel, document: str | Conversation) -> Iterator[list[int]]:
    if isinstance(document, Conversation):
        reply = model.tokenizer(document.response, add_special_tokens=False)["input_ids"]
        ids = [*model.encode(document.prompt), *reply]
    else:
        ids = list(model.encode(document, chat=False))
    # A model that was trained with a BOS token has abnormal activations without one.
    bos = ids[:1] if ids[:1] == [model.tokenizer.bos_token_id] else []
    for start in range(len(bos), len(ids), CONTEXT - len(bos)):
        if len(row := [*bos, *ids[start : start + CONTEXT - len(bos)]]) > 1:
            yield row


def stream_activations(model: LanguageModel, rows: Sequence[list[int]], layer: int) -> Iterator[Tensor]:
    """Each row's (tokens − 1, width) activations in turn, with the sink left out."""
    with Progress(console=Console(stderr=True)) as progress:
        task = progress.add_task(f"Reading general text at layer {layer}", total=len(rows))
        for start in range(0, len(rows), _ROWS_A_CALL):
            chunk = rows[start : start + _ROWS_A_CALL]
            yield from model.capture_tokens(chunk, [layer])[layer]
            progress.advance(task, len(chunk))
