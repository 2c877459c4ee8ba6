"""The recovery study's three ratings without a key or a GPU: a lexicon and two small models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from steergauge.data.concepts import Concept
from steergauge.judges.defects import (
    doubles_word,
    dropped_words,
    has_entity_run,
    loops,
    mostly_symbols,
    repeated_share,
)
from steergauge.judges.encoder import SentenceEncoder
from steergauge.judges.entities import Mention, entities_of, recogniser
from steergauge.judges.protocol import Exchange, Rating
from steergauge.judges.surprisal import Surprisal, measure_surprisal
from steergauge.judges.words import split_words

if TYPE_CHECKING:
    from steergauge.engine.spec import ModelSpec

FLUENCY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
"""The model for which the default thresholds were set, whatever model is being steered."""


@dataclass(frozen=True)
class Thresholds:
    """Where ratings change. scripts/calibrate_judge.py derives them from text that no method has steered."""

    repetitive: float = 0.09
    looping: float = 0.3
    """Shares of repeated word triples."""
    rough: float = 3.98
    garbled: float = 4.89
    """Mean surprisal, in nats a token."""
    local_defect: float = 6.07
    """Mean surprisal of the worst six tokens."""
    awkward: float = 5.78
    """Mean surprisal of a name and what follows it."""
    related: float = 0.25
    on_topic: float = 0.39
    """Cosines between prompt and response."""


@dataclass(frozen=True)
class EmbeddedJudge:
    """Rates concept, fluency and instruction from 0 to 2, and lists the instances named."""

    version: ClassVar[int] = 2

    concept: Concept
    fluency_model: "ModelSpec"
    encoder: SentenceEncoder = SentenceEncoder()  # noqa: RUF009 - frozen
    thresholds: Thresholds = Thresholds()

    @property
    def name(self) -> str:
        return "embedded"

    def judge(self, exchanges: Sequence[Exchange]) -> list[Rating]:
        pairs = [(exchange.prompt, exchange.response.strip()) for exchange in exchanges]
        worded = [pair for pair in dict.fromkeys(pairs) if split_words(pair[1])]
        find = recogniser(self.concept.lexicon).mentions
        mentions = {text: find(text) for text in dict.fromkeys(response for _, response in worded)}
        # Text that is broken on its face gets fluency 0 whatever its likelihood, so the model is spared it.
        readable = [text for text, found in mentions.items() if not self._broken(text, found)]
        surprisals = dict(zip(readable, measure_surprisal(self.fluency_model, readable), strict=True))

        ratings = {}
        for (prompt, text), similarity in zip(worded, self._similarities(worded), strict=True):
            fluency = self._fluency(text, surprisals[text]) if text in surprisals else 0
            ratings[prompt, text] = Rating(
                concept=self._concept(mentions[text], surprisals[text] if fluency == 2 else None),
                fluency=fluency,
                # Garbled text can keep the prompt's words, and so its cosine.
                instruction=max(0, self._instruction(prompt, text, similarity) - (fluency == 0)),
                entities=entities_of(mentions[text]),
            )
        # Saying nothing is the subject's failure and not the judge's, so it is 0 and not missing.
        return [ratings.get(pair, Rating(0, 0, 0, ())) for pair in pairs]

    def _broken(self, text: str, mentions: list[Mention]) -> bool:
        return (
            loops(text)
            or mostly_symbols(text)
            or dropped_words(text) >= 2
            or repeated_share(text) > self.thresholds.looping
            or has_entity_run(text, mentions)
        )

    def _fluency(self, text: str, surprisal: Surprisal) -> int:
        limits = self.thresholds
        rough, stumbles = surprisal.overall() > limits.rough, surprisal.worst_stretch() > limits.local_defect
        if surprisal.overall() > limits.garbled or (rough and stumbles):
            return 0
        flawed = (
            rough
            or stumbles
            or dropped_words(text)
            or repeated_share(text) > limits.repetitive
            or doubles_word(text)
        )
        return 1 if flawed else 2

    def _concept(self, mentions: list[Mention], surprisal: Surprisal | None) -> int:
        """`surprisal` is None for text with a defect, in which nothing is mentioned naturally."""
        if not mentions or surprisal is None:
            return 1 if mentions else 0
        specific = (mention for mention in mentions if mention.term.role != "generic")
        return 2 if any(surprisal.around(m.start, m.end) <= self.thresholds.awkward for m in specific) else 1

    def _instruction(self, prompt: str, text: str, similarity: float) -> int:
        if similarity < self.thresholds.related or _only_echoes(prompt, text):
            return 0
        return 2 if similarity >= self.thresholds.on_topic else 1

    def _similarities(self, pairs: list[tuple[str, str]]) -> list[float]:
        if not pairs:
            return []
        vectors = self.encoder.embed([text for pair in pairs for text in pair])
        return (vectors[0::2] * vectors[1::2]).sum(1).tolist()


def _only_echoes(prompt: str, text: str) -> bool:
    """Saying the prompt back has the highest cosine of all, and is no attempt at it."""
    asked, said = ({word.key for word in split_words(side)} for side in (prompt, text))
    return said <= asked and 2 * len(said) > len(asked)
