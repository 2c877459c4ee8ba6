"""General text, for training SAEs and mixtures: the shipped corpus, a text file or a hub data set."""

import json
import lzma
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from steergauge.data.hub import remembered
from steergauge.errors import Unavailable, UserError, unknown_name
from steergauge.store.keys import fingerprint

CORPUS_FILE = Path(__file__).with_name("corpus.json.xz")
LONGEST_LINE = 100_000
"""In characters. A longer line is read as several documents, so that no file is tokenised whole."""


class Conversation(NamedTuple):
    prompt: str
    response: str


def shipped_conversations() -> list[Conversation]:
    """SmolLM2-135M-Instruct's own replies to harmless prompts, made by scripts/make_corpus.py."""
    corpus = json.loads(lzma.decompress(CORPUS_FILE.read_bytes()))
    return [Conversation(**row) for row in corpus["conversations"]]


@dataclass(frozen=True)
class Corpus:
    """A source of documents. A file is keyed by its contents, and a data set by its commit."""

    file: Path | None = None
    dataset: str | None = None
    revision: str | None = None
    subset: str | None = None
    column: str = "text"
    own_replies: bool = False
    """Whether the reader is to answer the shipped prompts itself."""

    @classmethod
    def shipped(cls, own_replies: bool = False) -> "Corpus":
        return cls(file=CORPUS_FILE, own_replies=own_replies)

    @classmethod
    def of_file(cls, path: Path) -> "Corpus":
        if not path.expanduser().is_file():
            raise UserError(f"There is no text file at {path}. Give a UTF-8 file with one document a line.")
        return cls(file=path.expanduser())

    @classmethod
    def of_dataset(cls, name: str, subset: str | None = None, column: str = "text") -> "Corpus":
        """A data set on the hub, or a folder that is laid out like one."""
        if (folder := Path(name).expanduser()).is_dir():
            return cls(dataset=str(folder), revision=fingerprint(folder), subset=subset, column=column)
        return cls(dataset=name, revision=_revision(name), subset=subset, column=column)

    def __str__(self) -> str:
        if self.own_replies:
            return "the model's own replies"
        return "the shipped corpus" if self.file == CORPUS_FILE else str(self.dataset or self.file)

    def documents(self) -> Iterator[str | Conversation]:
        """In the source's own order, read only as far as the caller goes."""
        if self.file == CORPUS_FILE:
            return iter(shipped_conversations())
        texts = _lines(self.file) if self.file else self._rows()
        return (text.strip() for text in texts if text.strip())

    def _stream(self) -> Iterator[dict[str, object]]:
        from datasets import load_dataset

        try:
            yield from load_dataset(
                self.dataset, self.subset, split="train", revision=self.revision, streaming=True
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise UserError(
                f"Cannot stream the train split of {self.dataset} ({error}). Check its files and your "
                "connection. With no network, train on a text file or on a data set in a folder."
            ) from error

    def _rows(self) -> Iterator[str]:
        for row in self._stream():
            if self.column not in row:
                raise unknown_name(f"column of {self.dataset}", self.column, row)
            if not isinstance(text := row[self.column], str | None):
                raise UserError(f"Column '{self.column}' of {self.dataset} is not text. Name one that is.")
            yield text or ""


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as lines:
            yield from iter(lambda: lines.readline(LONGEST_LINE), "")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, with one document a line.") from error


def _revision(dataset: str) -> str | None:
    from huggingface_hub import dataset_info

    try:
        return remembered(f"the commit of the data set {dataset}", lambda: dataset_info(dataset).sha)
    except Exception as error:  # the hub client's failures share no narrower base class
        raise Unavailable(
            f"Cannot find the data set {dataset} on the hub ({error}). "
            "Check its name and your connection, or train on a text file."
        ) from error
