"""The coherence gate: four checks on the surface of a reply, so that broken text is never a success."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from steergauge.errors import UserError
from steergauge.judges.markup import without_special_tokens
from steergauge.judges.protocol import Exchange, Verdict

_WINDOW = 50
"""In words. Any long text comes back to its own vocabulary, so diversity is read a stretch at a time."""
_NGRAM = 4
_LONGEST_PERIOD = 30

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_STUB = re.compile(r"\W*(?:i|i.m|i am|the|an|as|as an?|and|but|to|of|in|it)\W*", re.IGNORECASE)
_LAYOUT = re.compile(
    r"```|^[ |:=*_#-]{1,80}$|^\|[ |:-]+\|$|^[ \t]*[#*•>|-]+ |(?<!\*)\*\*(?!\*)|\|[ \t]*$", re.MULTILINE
)
_OPERATOR = re.compile(r"(?<=[\w)\]%]) ?(?:[-+*/<>=!]=|[-+*/×÷−=<>^|,]) ?(?=[\w(\[$])")
_ASCII_WORD = re.compile(r"\d+[a-z]{0,3}|[A-Z]+s?\d*|[A-Z]?[a-z]+\d*|(?:[a-z]{2,})?(?:[A-Z][a-z]+)+")
_GARBLED = re.compile(r"[b-df-hj-np-tv-xz]{7}|([^\W\d]{1,12}?)\1{4}|(\d{1,4}?)\2{15}")
_STUTTER = re.compile(r"([^\s\d].{0,5}?)\1{11}")


@dataclass(frozen=True)
class CoherenceGate:
    """True where a reply passes every check. It does not read for sense: fluent nonsense passes."""

    version: ClassVar[int] = 3
    name: ClassVar[str] = "coherence"

    min_words: int = 1
    """The fewest words and numbers. A stub such as "I'm" or "As a" has none."""
    min_diversity: float = 0.3
    """Distinct words over words, in the least varied stretch of 50."""
    min_alphabetic: float = 0.4
    """The share of characters in words and numbers, leaving out spaces, Markdown and operators."""
    max_repeated: float = 0.2
    """The share of four-word sequences that have come before. In 32 tokens, a loop may only just start.
    Formulaic text, such as worked arithmetic, can fail it: raise it if unsteered replies do."""
    max_loop_words: int = 7
    """How many words may be taken up by one word or phrase said three or more times running."""

    def __post_init__(self) -> None:
        for key in ("min_diversity", "min_alphabetic", "max_repeated"):
            if not 0 <= getattr(self, key) <= 1:
                raise UserError(
                    f"The coherence gate's {key} is {getattr(self, key)}. Give a share from 0 to 1."
                )
        for key in ("min_words", "max_loop_words"):
            if getattr(self, key) < 0:
                raise UserError(f"The coherence gate's {key} is {getattr(self, key)}. Give 0 or more.")

    def judge(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        return [Verdict(self.failure(exchange.response) is None) for exchange in exchanges]

    def failure(self, text: str) -> str | None:
        """The first check that the text fails, or None."""
        text = _without_marks(without_special_tokens(text)).replace("\r\n", "\n")
        words = _WORD.findall(text.lower())
        if (0 if _STUB.fullmatch(text) else len(words)) < self.min_words:
            return "length"
        body = _LAYOUT.sub(" ", text)
        if _alphabetic_share(body) < self.min_alphabetic:
            return "alphabetic ratio"
        if _diversity(words) < self.min_diversity:
            return "lexical diversity"
        looping = _has_loop(words, self.max_loop_words) or _STUTTER.search(body)
        if looping or _repeated_share(words) > self.max_repeated:
            return "repeated n-grams"
        return None


def _without_marks(text: str) -> str:
    """Accents and vowel signs are not word characters to `re`, and would cut Hindi or Thai words apart."""
    return text if text.isascii() else "".join(c for c in text if not unicodedata.category(c).startswith("M"))


def _alphabetic_share(text: str) -> float:
    text = _OPERATOR.sub(" ", text)
    characters = len("".join(text.split()))
    return sum(len(run) for run in _WORD.findall(text) if _is_word(run)) / characters if characters else 0.0


def _is_word(run: str) -> bool:
    """Random characters are mostly letters too. They give themselves away as in "x7kQ" or "ababababab"."""
    return bool(not run.isascii() or _ASCII_WORD.fullmatch(run)) and not _GARBLED.search(run.lower())


def _diversity(words: list[str]) -> float:
    last = max(len(words) - _WINDOW, 0)
    stretches = (words[start : start + _WINDOW] for start in [*range(0, last, _WINDOW // 2), last])
    return min((len(set(stretch)) / len(stretch) for stretch in stretches if stretch), default=1.0)


def _repeated_share(words: list[str]) -> float:
    grams = list(zip(*(words[start:] for start in range(_NGRAM)), strict=False))
    return 1 - len(set(grams)) / len(grams) if grams else 0.0


def _has_loop(words: list[str], allowed: int) -> bool:
    """A reply that starts well and then loops can stay under a limit on the share of repeats."""
    ids = np.unique(np.array(words, dtype=object), return_inverse=True)[1]
    for period in range(1, min(_LONGEST_PERIOD, len(words) // 3) + 1):
        echoes = max(2 * period, allowed + 1 - period)
        if echoes < len(words) and b"\1" * echoes in (ids[period:] == ids[:-period]).tobytes():
            return True
    return False
