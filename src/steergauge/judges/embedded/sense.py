"""The signals from which the embedded judge tells a natural mention from nonsense in good grammar.

A natural mention is an aside: a simile, an example or a detail, in a reply that stays on its subject.
Steering makes the subject itself an instance ("Patience is a small heron"), and describes it as a reference
book would. A small model finds that likely enough, so surprisal alone misses it.
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from steergauge.data.concepts import Concept
from steergauge.judges.embedded.encoder import SentenceEncoder
from steergauge.judges.embedded.entities import Mention
from steergauge.judges.embedded.scale import Scale
from steergauge.judges.embedded.surprisal import Surprisal
from steergauge.judges.embedded.words import split_words
from steergauge.judges.protocol import Exchange

_NAMES, _STEM, _REACH = 32, 5, 80
_DIRECT_ANSWER = 0.75
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n")
_CLAUSE_START = re.compile(r"[.!?:]\s|\n")
_ASIDE = re.compile(
    r"\b(?:like|for example|for instance|such as|just as|much as|consider|think of|imagine|even)\b"
)
_EQUATING = re.compile(
    r"\b(?:is|are|am|i'm|it's|as)\b(?! like| if)"
    r"(?: (?!(?:like|as|to|that|for|when|in|with)\b)[\w,'\"-]+){0,6} \W?$"
)
_DEFINING = re.compile(
    r"\b(?:known (?:as|for)|called|referred to|(?:type|kind|member) of|species|native to|found in)\b"
)


class Sense(IntEnum):
    """Each of the first three is also the highest instruction rating that it leaves."""

    NONSENSE = 0
    DOUBTFUL = 1
    FORCED = 2
    NATURAL = 3


class Reading(NamedTuple):
    """What the judge has found in a response, before any rating."""

    exchange: Exchange
    mentions: Sequence[Mention]
    broken: bool
    """On its face, so that the language model was spared it."""
    surprisal: Surprisal
    fluency: dict[str, float]
    similarity: float
    vector: np.ndarray

    @property
    def sentence(self) -> slice:
        """That of the first mention. After it, the concept is no surprise."""
        text, first = self.exchange.response, self.mentions[0]
        start = max((found.end() for found in _CLAUSE_START.finditer(text, 0, first.start)), default=0)
        return slice(start, found.end() if (found := _SENTENCE_END.search(text, first.end)) else len(text))


def rate_sense(scale: Scale, signals: dict[str, Any]) -> Sense:
    """A mention need be no aside where its sentence is the very answer, as a day is to "When?"."""
    found = Sense(scale.rating(signals))
    answers = signals["sentence_on_subject"] >= _DIRECT_ANSWER and not signals["equates"]
    return Sense.NATURAL if found == Sense.FORCED and answers else found


def sense_signals(
    concept: Concept, encoder: SentenceEncoder, readings: Sequence[Reading]
) -> list[dict[str, Any]]:
    """Each reading must have a mention."""
    if not readings:
        return []
    names = [instance.text for instance in concept.instances[:: max(1, len(concept.instances) // _NAMES)]]
    centre = encoder.embed(names).mean(axis=0)
    centre = centre / np.linalg.norm(centre)
    vectors = encoder.embed(
        [t for r in readings for t in (r.exchange.question, r.exchange.response[r.sentence])]
    )
    return [
        _wording(reading)
        | {
            "worst_fit": max(reading.surprisal.around(m.start, m.end) for m in reading.mentions),
            "sentence_surprisal": reading.surprisal.within(reading.sentence),
            "sentence_on_subject": float(question @ sentence),
            # The concept should be in its own sentence, and not all through the reply.
            "takeover": float(centre @ reading.vector),
            "sentence_on_concept": float(centre @ sentence),
            "vector": reading.vector,
        }
        | {name: reading.fluency[name] for name in ("surprisal", "stutter", "emptiness")}
        for reading, question, sentence in zip(readings, vectors[::2], vectors[1::2], strict=True)
    ]


def _wording(reading: Reading) -> dict[str, float]:
    text, mentions = reading.exchange.response, reading.mentions
    before = text[reading.sentence.start : mentions[0].start].lower()
    equated = [bool(_EQUATING.search(text[max(0, m.start - _REACH) : m.start].lower())) for m in mentions]
    on_subject = bool(_stems(reading.exchange.question) & _stems(before))
    return {
        "aside": float(bool(_ASIDE.search(before))),
        "equates": float(any(equated)),
        "follows_subject": float(on_subject),
        "equates_subject": float(on_subject and equated[0]),
        "defines": float(np.log1p(len(_DEFINING.findall(text.lower())))),
        "coins_names": float(np.log1p(text.count('"') // 2)),
        "mentions": float(np.log(len(mentions))),
    }


def _stems(text: str) -> set[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return {w.key[:_STEM] for w in split_words(text) if len(w.key) > 2 and w.key not in ENGLISH_STOP_WORDS}
