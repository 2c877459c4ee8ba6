"""General text, for training SAEs and mixtures: the shipped corpus, a text file or a hub data set."""

import json
import lzma
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from steergauge.errors import UserError, unknown_name

CORPUS_FILE = Path(__file__).with_name("corpus.json.xz")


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

    @classmethod
    def resolve(
        cls, text: Path | None, dataset: str | None, subset: str | None = None, column: str = "text"
    ) -> "Corpus":
        """The shipped corpus, unless a file or a data set is named."""
        if text and dataset:
            raise UserError("Both 'text' and 'dataset' are given. Train on one of them.")
        if dataset:
            return cls(dataset=dataset, revision=_revision(dataset), subset=subset, column=column)
        if text and not text.expanduser().is_file():
            raise UserError(f"There is no text file at {text}. Give a UTF-8 file with one document a line.")
        return cls(file=text.expanduser() if text else CORPUS_FILE)

    def __str__(self) -> str:
        return "the shipped corpus" if self.file == CORPUS_FILE else str(self.dataset or self.file)

    def documents(self) -> Iterator[str | Conversation]:
        """In the source's own order, read only as far as the caller goes."""
        if self.file == CORPUS_FILE:
            return iter(shipped_conversations())
        texts = _lines(self.file) if self.file else self._rows()
        return (text.strip() for text in texts if text.strip())

    def _rows(self) -> Iterator[str]:
        from datasets import load_dataset

        try:
            rows = load_dataset(
                self.dataset, self.subset, split="train", revision=self.revision, streaming=True
            )
        except (OSError, RuntimeError, ValueError) as error:
            raise UserError(f"Cannot stream the train split of {self.dataset}: {error}") from error
        for row in rows:
            if self.column not in row:
                raise unknown_name(f"column of {self.dataset}", self.column, row)
            if not isinstance(row[self.column], str | None):
                raise UserError(f"Column '{self.column}' of {self.dataset} is not text. Name one that is.")
            yield row[self.column] or ""


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig") as lines:
            yield from lines
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, with one document a line.") from error


def _revision(dataset: str) -> str | None:
    from huggingface_hub import dataset_info

    try:
        return dataset_info(dataset).sha
    except Exception as error:  # the hub client's failures share no narrower base class
        raise UserError(
            f"Cannot find the data set {dataset} on the hub ({error}). "
            "Check its name and your connection, or train on a text file."
        ) from error
