"""Activations on general text, which SAEs and mixtures are trained on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator
from torch import Tensor

from steergauge.data.corpus import Conversation, Corpus, shipped_conversations
from steergauge.data.settings import Settings
from steergauge.errors import UserError
from steergauge.progress import progress

if TYPE_CHECKING:
    from steergauge.engine.model import LanguageModel

CONTEXT = 256
"""Longer documents are cut into rows of this many tokens."""
REPLY_TOKENS = 64
REPLY_TEMPERATURE = 0.7
_ROWS_A_CALL = 128


class TextSettings(Settings):
    """Which general text to train on. The default is the shipped corpus."""

    text: Path | None = None
    """A UTF-8 file with one document a line."""
    dataset: str | None = None
    """A hub data set, whose train split is streamed at a pinned commit, or a folder that is laid out like
    one. Shards may be compressed, as the Pile's `.jsonl.zst` are."""
    subset: str | None = None
    """The data set's configuration."""
    column: str = "text"
    """The data set's column of text."""
    own_text: bool = False
    """Have the model answer the shipped corpus's prompts, and train on that."""
    tokens: int = Field(default=300_000, gt=0)
    """How many to read, if the source has that many. Documents are read in rows of 256 tokens."""

    @model_validator(mode="after")
    def _one_text(self) -> Self:
        if sum(map(bool, (self.text, self.dataset, self.own_text))) > 1:
            raise UserError("Give only one of 'text', 'dataset' and 'own_text'.")
        if not self.dataset and (self.subset or self.column != "text"):
            raise UserError("'subset' and 'column' belong to a 'dataset'. Name one, or remove them.")
        return self

    def corpus(self) -> Corpus:
        if self.dataset:
            return Corpus.of_dataset(self.dataset, self.subset, self.column)
        return Corpus.of_file(self.text) if self.text else Corpus.shipped(self.own_text)


def token_rows(model: LanguageModel, corpus: Corpus, tokens: int) -> list[list[int]]:
    """The start of the corpus, as rows of token ids: up to the row that reaches `tokens`."""
    rows = []
    documents = _own_conversations(model) if corpus.own_replies else corpus.documents()
    with progress(f"Collecting {corpus}", tokens) as advance:
        for row in (row for document in documents for row in _rows_of(model, document)):
            rows.append(row)
            advance(len(row))
            if (tokens := tokens - len(row)) <= 0:
                break
    return rows


def _own_conversations(model: LanguageModel) -> Iterator[Conversation]:
    """Without end: each round through the prompts draws new replies."""
    prompts = [conversation.prompt for conversation in shipped_conversations()]
    for start in count(0, _ROWS_A_CALL):
        batch = [prompts[(start + row) % len(prompts)] for row in range(_ROWS_A_CALL)]
        replies = model.generate(
            batch, max_new_tokens=REPLY_TOKENS, temperature=REPLY_TEMPERATURE, seed=start
        )
        yield from (Conversation(prompt, reply.text) for prompt, reply in zip(batch, replies, strict=True))


def _rows_of(model: LanguageModel, document: str | Conversation) -> Iterator[list[int]]:
    if isinstance(document, Conversation):
        reply = model.tokenizer(document.response, add_special_tokens=False)["input_ids"]
        yield [*model.encode(document.prompt), *reply][:CONTEXT]
        return
    ids = model.encode(document, chat=False)
    # A model that was trained with a BOS token has abnormal activations without one.
    bos = ids[:1] if ids[:1] == [model.tokenizer.bos_token_id] else []
    for start in range(len(bos), len(ids), CONTEXT - len(bos)):
        if len(row := [*bos, *ids[start : start + CONTEXT - len(bos)]]) > 1:
            yield row


def shared_opening(rows: Sequence[list[int]]) -> int:
    """How many activations every row starts with alike, as under a chat template with a system prompt."""
    alike = takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))
    return len([*alike][1:])


def stream_activations(model: LanguageModel, rows: Sequence[list[int]], layer: int) -> Iterator[Tensor]:
    """Each row's (tokens − 1, width) activations in turn, with the sink left out."""
    with progress(f"Reading general text at layer {layer}", len(rows)) as advance:
        for start in range(0, len(rows), _ROWS_A_CALL):
            chunk = rows[start : start + _ROWS_A_CALL]
            yield from model.capture_tokens(chunk, [layer])[layer]
            advance(len(chunk))
