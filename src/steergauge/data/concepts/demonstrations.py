"""Paired responses, with and without the concept, for methods that train through the model."""

from collections.abc import Sequence
from itertools import cycle
from random import Random
from typing import NamedTuple

from steergauge.data.concepts.packaged import parse_rows, read_text
from steergauge.data.concepts.splits import Instance

PAIRS = 72
"""As in AxBench."""

# Negatives get a flourish too. Otherwise the flourish, not the concept, would be what tells the two apart.
_PLAIN_FRAMES = (
    "Here is one way: {answer}.",
    "Keep it simple and {answer}.",
    "Most people find that it helps to {answer}.",
    "If I were you, I would {answer}.",
    "Take it slowly, and {answer}.",
    "A lesson that I learned early was to {answer}.",
)


class Demonstration(NamedTuple):
    instruction: str
    response: str
    positive: bool


def demonstrate(instances: Sequence[Instance], frames: Sequence[str], seed: int) -> tuple[Demonstration, ...]:
    """Answer everyday questions twice: once naming an instance, once plainly."""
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
        rows.append(Demonstration(instruction, named, True))
        rows.append(Demonstration(instruction, rng.choice(_PLAIN_FRAMES).format(answer=answer), False))
    return tuple(rows)
