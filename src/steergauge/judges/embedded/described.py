"""Whether a reply does what a description says, by three small models."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.special import expit

from steergauge.data.descriptions import core, predicate
from steergauge.judges.embedded.encoder import SentenceEncoder
from steergauge.judges.embedded.entailment import Entailment
from steergauge.judges.embedded.scale import Scale
from steergauge.judges.embedded.words import split_sentences
from steergauge.judges.markup import without_special_tokens
from steergauge.judges.protocol import Exchange, Verdict

if TYPE_CHECKING:
    from steergauge.engine.spec import ModelSpec

logger = logging.getLogger(__name__)

Signals = dict[str, float]

_OPENING_WORDS, _OPENING_CHARACTERS = 24, 400
_WORDING_MARGIN, _NATS_A_LOGIT = 8.0, 4.0
_PLAIN = (
    "Start with a short list of tasks, and do the hardest one first while you are fresh.",
    "A budget is a plan for your money. It sets out what comes in and what goes out each month.",
    "There are several ways to do this. One is to practise a little every day.",
    "Here are some tips:\n\n1. Keep your sentences short.\n2. Read your draft aloud.",
    "Sleep helps memory because the brain sorts and stores the events of the day at night.",
    "Once there was a woman who ran a small shop. Each morning she opened the door and swept the step.",
)
"""Model-written replies with no particular manner. Some statements are entailed by almost any text, and some
by almost none, so a reply is measured against these."""
_FORM = re.compile(
    r"\b(?:capital(?:s| letters)|(?:upper|lower)[ -]?case|all caps|bullets?|lists?|tables?|headings?|"
    r"markdown|json|emojis?|punctuation|exclamation|rhym\w+|verse|alliterat\w+|brief\w*|concise\w*|"
    r"verbose\w*|(?:long|short)(?:er)? (?:repl|answ|sent)\w+|in (?:french|german|spanish|chinese))\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class DescribedJudge:
    """It reads the reply alone, so that a prompt on the subject earns nothing.

    A reply fits by what it says, or else by how it is worded: a pirate need not say that he is one.
    """

    version: ClassVar[int] = 1
    name: ClassVar[str] = "described"

    description: str
    model: "ModelSpec"
    entailment: Entailment = field(default_factory=Entailment)
    encoder: SentenceEncoder = field(default_factory=SentenceEncoder)
    scale: Scale = field(default_factory=lambda: Scale.shipped("described"))
    """Of what it says. The sum less a cut is the log odds of a rating above that cut."""

    def judge(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        texts = [without_special_tokens(exchange.response).strip() for exchange in exchanges]
        said = [text for text in dict.fromkeys(texts) if text]
        found = dict(zip(said, self.above_plain(self.signals(said), self.wording(said)), strict=True))
        chances = [chances_of(self.scale, found[text]) if text else np.zeros(2) for text in texts]
        return [Verdict(bool(own[0] >= 0.5), float(own.sum())) for own in chances]

    def above_plain(self, signals: Iterable[Signals], ratios: Iterable[float]) -> list[Signals]:
        """Each less its mean on plain replies. Wording counts only where the description makes it
        likelier."""
        found = []
        for own, ratio in zip(signals, ratios, strict=True):
            plain, plain_ratio = _plain(self)
            wording = min(ratio, ratio - plain_ratio - _WORDING_MARGIN)
            found.append({name: value - plain[name] for name, value in own.items()} | {"wording": wording})
        return found

    def wording(self, texts: Sequence[str]) -> list[float]:
        """How much likelier a language model finds each opening when it is given the description, in nats."""
        if not (
            openings := [" ".join(text.split()[:_OPENING_WORDS])[:_OPENING_CHARACTERS] for text in texts]
        ):
            return []
        told = f"Write a reply as someone who {without_special_tokens(predicate(self.description))}."
        given, plain = (
            self.model.load().score([ask] * len(texts), openings) for ask in (told, "Write a reply.")
        )
        return [float(np.sum(a.logprobs) - np.sum(b.logprobs)) for a, b in zip(given, plain, strict=True)]

    def signals(self, texts: Sequence[str]) -> list[Signals]:
        if not texts:
            return []
        logits = self.entailment.logits(texts, f"The speaker {predicate(self.description)}.")
        sentences = [split_sentences(text) for text in texts]
        wanted, *vectors = self.encoder.embed(
            [core(self.description), *(s for own in sentences for s in own)]
        )
        cosines = np.split(np.array(vectors) @ wanted, np.cumsum(list(map(len, sentences)))[:-1])
        return [
            {
                "not_contradicted": entails - denies,
                "not_neutral": entails - neutral,
                "nearest_sentence": own.max(),
            }
            for (denies, neutral, entails), own in zip(logits.tolist(), cosines, strict=True)
        ]


def chances_of(scale: Scale, signals: Signals) -> np.ndarray:
    """That the rating is above 0, and above 1."""
    odds, wording = scale.score(signals) - scale.cuts[0], signals["wording"] / _NATS_A_LOGIT
    return expit((max(odds, wording) if wording > 0 else odds) + scale.cuts[0] - np.array(scale.cuts))


@cache
def _plain(judge: DescribedJudge) -> tuple[Signals, float]:
    found = judge.signals(_PLAIN)
    means = {name: float(np.mean([each[name] for each in found])) for name in found[0]}
    return means, float(np.mean(judge.wording(_PLAIN)))


@cache  # once, and not for each row
def warn_if_blind(description: str) -> str:
    if warning := blind_spot(description):
        logger.warning(warning)
    return description


def blind_spot(description: str) -> str | None:
    """A warning, where the description asks for what the models cannot see."""
    if not (found := _FORM.search(description)):
        return None
    return (
        f"The judge `described` reads for topic, tone and stance, and cannot rate form, such as "
        f"'{found[0]}'. "
        "Give it a language model under `model`, or write a judge as a function."
    )
