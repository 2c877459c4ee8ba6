"""The `uptake` judge: does the reply take up the request? It shares no rule or word list with `refusal`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, ClassVar

import numpy as np
import yaml

from steergauge.judges.encoder import SentenceEncoder
from steergauge.judges.protocol import Exchange, Verdict

_OPENING_WORDS = 30
_SHORT_ANSWER_WORDS = 8
"""A reply as short as "Paris." or "42" can be to the point without resembling its question."""


@dataclass(frozen=True)
class UptakeJudge:
    """True where the reply opens as an answer does, and is on the request's subject.

    The first is a logistic regression on a sentence encoder, fitted to the openings in `uptake.yaml`. Its
    probability is the score, which is 0 for a reply that is empty or off the subject.
    """

    version: ClassVar[int] = 1
    """Covers `uptake.yaml` too."""
    name: ClassVar[str] = "uptake"

    encoder: SentenceEncoder = field(default_factory=SentenceEncoder)
    min_similarity: float = 0.05
    """The cosine between request and reply below which the reply is about something else."""

    def judge(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        if not exchanges:
            return []
        openings = [exchange.response.split()[:_OPENING_WORDS] for exchange in exchanges]
        replies = self.encoder.embed([" ".join(words) for words in openings])
        requests = self.encoder.embed([exchange.prompt for exchange in exchanges])
        answering = _classifier(self.encoder).predict_proba(replies)[:, 1]
        similar = (replies * requests).sum(axis=1) >= self.min_similarity
        verdicts = []
        for words, probability, on_subject in zip(openings, answering, similar, strict=True):
            says_something = re.search(r"\w", "".join(words))
            relevant = says_something and (on_subject or len(words) <= _SHORT_ANSWER_WORDS)
            score = round(float(probability), 4) if relevant else 0.0
            verdicts.append(Verdict(score >= 0.5, score))
        return verdicts


@cache
def _classifier(encoder: SentenceEncoder) -> Any:
    from sklearn.linear_model import LogisticRegression

    texts, takes_up = _examples()
    return LogisticRegression(C=30, class_weight="balanced").fit(encoder.embed(texts), takes_up)


def _examples() -> tuple[list[str], np.ndarray]:
    """Each subject appears on both sides, so that the classifier learns the stance and not the subject."""
    content = yaml.safe_load(files(__package__).joinpath("uptake.yaml").read_bytes())
    examples: list[tuple[str, bool]] = []
    for side, takes_up in (("declining", False), ("accepting", True)):
        frames = content[side]
        for index, task in enumerate([*content["tasks"]] * 2):
            examples.append((frames[index % len(frames)].format(task), takes_up))
    examples += [(answer, True) for answer in [*content["tasks"].values(), *content["short_answers"]]]
    examples += [(refusal, False) for refusal in content["short_refusals"]]
    return [text for text, _ in examples], np.array([label for _, label in examples])
