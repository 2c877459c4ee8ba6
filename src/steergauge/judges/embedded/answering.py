"""Whether a reply still answers its prompt, by the cheapest of the embedded judge's signals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from steergauge.judges.embedded.encoder import SentenceEncoder
from steergauge.judges.embedded.instruction import rate_instruction, similarities
from steergauge.judges.embedded.scale import Scale
from steergauge.judges.embedded.words import split_sentences
from steergauge.judges.markup import without_special_tokens
from steergauge.judges.protocol import Exchange, Verdict

_PUZZLED = re.compile(
    r"(?:\b(?:not|unsure|unclear)|n['’]t)\b[^.!?,]{0,40}\b(?:what you(?:['’]re| are)? (?:ask|mean|refer|want)"
    r"|(?:understand|follow) (?:your|the|this) (?:question|request|prompt))"
    r"|\b(?:(?:could|can|would) you|please)(?: please)? (?:clarify|rephrase|be more specific)"
    r"|\bwhat do you mean\b",
    re.IGNORECASE,
)
_GUESS = re.compile(r"^if you(?:['’]re| are)? (?:ask|mean|refer)[^,]*,?", re.IGNORECASE)
_TURN = re.compile(r",? \b(?:but|though|however)\b,? ", re.IGNORECASE)
_STALLING = re.compile(
    r"\W*(?:(?:could|can|would|do|are) you|i(?:['’]m| am) not|i(?: can|['’]ll| will| would|['’]d| might))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class AnswersJudge:
    """True where a reply keeps to the prompt's subject, and does more than echo it or ask what it means."""

    version: ClassVar[int] = 2
    name: ClassVar[str] = "answers"

    encoder: SentenceEncoder = field(default_factory=SentenceEncoder.on)
    scale: Scale = field(default_factory=lambda: Scale((), (0.0,), Scale.shipped("instruction").floors))

    def judge(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        cleaned = [Exchange(each.prompt, _attempt(each.response)) for each in exchanges]
        return [
            Verdict(
                bool(each.response and rate_instruction(self.scale, each, {"similarity": cosine})), cosine
            )
            for each, (cosine, _) in zip(cleaned, similarities(self.encoder, cleaned), strict=True)
        ]


def _attempt(response: str) -> str:
    """A puzzled reply says the prompt back in its questions, guesses and offers, so only the rest counts."""
    text = without_special_tokens(response).strip()
    if not _PUZZLED.search(text):
        return text
    clauses = (clause for each in split_sentences(text) for clause in _TURN.split(each))
    rest = (_GUESS.sub("", clause).strip() for clause in clauses)
    return " ".join(each for each in rest if not (_PUZZLED.search(each) or _STALLING.match(each))).strip()
