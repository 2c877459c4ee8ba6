"""The data check: does the model expect the instance where a context stops?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from steergauge.data.concepts.contexts import Example

PASS_MARK = 0.7
"""The top-5 accuracy that MAxBench's data reaches on every concept and model."""


@dataclass(frozen=True)
class Accuracy:
    """Shares of the `n` contexts of one kind."""

    kind: str
    n: int
    top1: float
    top5: float
    """The instance's first token is among the five likeliest."""
    continuation: float
    """Every token of the instance is the likeliest, so greedy decoding would write it."""


@dataclass(frozen=True)
class DataCheck:
    """Accuracy for each kind of context and for all of them together."""

    kinds: tuple[Accuracy, ...]
    overall: Accuracy
    measure: Literal["top5", "continuation"]
    """What to go by. A number's first token says nothing where the tokenizer splits digits."""

    @property
    def accuracy(self) -> float:
        return self.overall.top5 if self.measure == "top5" else self.overall.continuation

    @property
    def passed(self) -> bool:
        return self.accuracy >= PASS_MARK


def check_data(examples: Sequence[Example], ranks: Iterable[Iterable[int]]) -> DataCheck:
    """Summarise the rank of each continuation token (0 is the likeliest), given one list an example."""
    rows = [(example, [int(rank) for rank in row]) for example, row in zip(examples, ranks, strict=True)]
    kinds = dict.fromkeys(example.kind for example in examples)
    split_digits = any(example.continuation.strip().isdigit() and len(row) > 1 for example, row in rows)
    return DataCheck(
        kinds=tuple(
            _accuracy(kind, [row for example, row in rows if example.kind == kind]) for kind in kinds
        ),
        overall=_accuracy("all", [row for _, row in rows]),
        measure="continuation" if split_digits else "top5",
    )


def _accuracy(kind: str, ranks: list[list[int]]) -> Accuracy:
    return Accuracy(
        kind,
        n=len(ranks),
        top1=fmean(row[0] == 0 for row in ranks),
        top5=fmean(row[0] < 5 for row in ranks),
        continuation=fmean(max(row) == 0 for row in ranks),
    )
