"""Responses that show the concept, for methods that train through the model."""

from collections.abc import Sequence
from itertools import cycle
from random import Random
from typing import NamedTuple

from steergauge.data.concepts.packaged import parse_rows, read_text
from steergauge.data.concepts.splits import Instance

PAIRS = 72
"""As in AxBench. The other half of each pair is the model's own reply."""


class Demonstration(NamedTuple):
    instruction: str
    response: str


def demonstrate(instances: Sequence[Instance], frames: Sequence[str], seed: int) -> tuple[Demonstration, ...]:
    """Answer everyday questions in sentences that name an instance."""
    rng = Random(seed)
    questions = parse_rows(read_text("questions.psv"))
    draws = zip(
        range(PAIRS),
        cycle(rng.sample(questions, len(questions))),
        cycle(rng.sample(instances, len(instances))),
    )
    rows = []
    for _, question, instance in draws:
        instruction, answer = question["instruction"], question["answer"]
        named = rng.choice(frames).format(name=instance.text, the=instance.article, answer=answer)
        rows.append(Demonstration(instruction, named))
    return tuple(rows)
