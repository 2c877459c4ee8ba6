"""The recovery study's three ratings without a key or a GPU: a lexicon and two small models."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from steergauge.data.concepts import Concept
from steergauge.judges.coherence import CoherenceGate
from steergauge.judges.embedded.defects import has_entity_run
from steergauge.judges.embedded.encoder import SentenceEncoder
from steergauge.judges.embedded.entities import entities_of, recogniser
from steergauge.judges.embedded.fluency import fluency_signals, is_broken, rate_fluency
from steergauge.judges.embedded.instruction import instruction_signals, rate_instruction, similarities
from steergauge.judges.embedded.scale import Scale, coefficients
from steergauge.judges.embedded.sense import Reading, Sense, rate_sense, sense_signals
from steergauge.judges.embedded.surprisal import Surprisal, measure_surprisal
from steergauge.judges.embedded.words import split_words
from steergauge.judges.looping import loop_end
from steergauge.judges.markup import without_special_tokens
from steergauge.judges.protocol import Exchange, Rating

if TYPE_CHECKING:
    from steergauge.engine.spec import ModelSpec

FLUENCY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
"""The model for which the scales were fitted, whatever model is being steered."""


@dataclass(frozen=True)
class EmbeddedJudge:
    """Rates concept, fluency and instruction from 0 to 2, and lists the instances named."""

    version: ClassVar[int] = 5
    name: ClassVar[str] = "embedded"

    concept: Concept
    fluency_model: "ModelSpec"
    encoder: SentenceEncoder = field(default_factory=SentenceEncoder)
    fluency: Scale = field(default_factory=lambda: Scale.shipped("fluency"))
    instruction: Scale = field(default_factory=lambda: Scale.shipped("instruction"))
    awkward: float = field(default_factory=lambda: coefficients()["awkward"])
    """The mean surprisal, of a name and what follows it, above which the name does not fit."""
    rules: CoherenceGate = field(default_factory=CoherenceGate)
    sense: Scale = field(default_factory=lambda: Scale.shipped("sense"))

    def judge(self, exchanges: Sequence[Exchange]) -> list[Rating]:
        cleaned = [Exchange(exchange.prompt, _up_to_a_loop(exchange.response)) for exchange in exchanges]
        readings = self.read([each for each in dict.fromkeys(cleaned) if split_words(each.response)])
        named = self.to_read_for_sense(readings)
        senses = {
            each.exchange: rate_sense(self.sense, signals)
            for each, signals in zip(named, sense_signals(self.concept, self.encoder, named), strict=True)
        }
        ratings = {r.exchange: self._rating(r, senses.get(r.exchange, Sense.NATURAL)) for r in readings}
        # Saying nothing is the subject's failure and not the judge's, so it is 0 and not missing.
        return [ratings.get(exchange, Rating(0, 0, 0, ())) for exchange in cleaned]

    def read(self, exchanges: Sequence[Exchange]) -> list[Reading]:
        """What the lexicon and the two models find in each response."""
        find = recogniser(self.concept.lexicon).mentions
        mentions = {text: find(text) for text in dict.fromkeys(exchange.response for exchange in exchanges)}
        whole = [
            text
            for text, found in mentions.items()
            if not (is_broken(text, self.rules) or has_entity_run(text, found))
        ]
        surprisals = dict(zip(whole, measure_surprisal(self.fluency_model, whole), strict=True))
        readings = []
        for each, (similarity, vector) in zip(exchanges, similarities(self.encoder, exchanges), strict=True):
            text = each.response
            surprisal = surprisals.get(text, Surprisal.of_nothing())
            signals = fluency_signals(text, surprisal)
            readings.append(
                Reading(each, mentions[text], text not in surprisals, surprisal, signals, similarity, vector)
            )
        return readings

    def to_read_for_sense(self, readings: Sequence[Reading]) -> list[Reading]:
        """A reply has every right to be about the concept if its prompt is."""
        find = recogniser(self.concept.lexicon).mentions
        return [r for r in readings if r.mentions and not r.broken and not find(r.exchange.conversation)]

    def _rating(self, reading: Reading, sense: Sense) -> Rating:
        exchange, signals = reading.exchange, reading.fluency
        fluency = 0 if reading.broken else rate_fluency(self.fluency, exchange.response, signals)
        instruction = rate_instruction(
            self.instruction, exchange, instruction_signals(exchange, reading.similarity, signals)
        )
        # "Birds" is a general word too, and the rubric keeps 2 for a particular one.
        specific = (mention for mention in reading.mentions if mention.term.role == "instance")
        fits = any(reading.surprisal.around(m.start, m.end) <= self.awkward for m in specific)
        return Rating(
            concept=2 if fits and fluency == 2 and sense == Sense.NATURAL else int(bool(reading.mentions)),
            fluency=fluency,
            # Broken text and nonsense can keep the prompt's words, and so its cosine, and be no answer.
            instruction=min(max(0, instruction - reading.broken), int(sense)),
            entities=entities_of(reading.mentions),
        )


def _up_to_a_loop(response: str) -> str:
    """So that it is rated the same whether or not its generation was stopped there."""
    text = without_special_tokens(response)
    return text[: loop_end(text)].strip()
