"""Text as a list of words that remember where they stand, and a guess at which of them are nouns."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


DETERMINERS = _set("a an the my your his her its our their every each another some any no this these those")
_BEFORE_NOUN = DETERMINERS | _set(
    "of with for about from by on at in like as than many several few two three four five six ten "
    "big small little large tiny giant huge great old young baby wild new brown black white grey gray "
    "red blue green yellow pink purple golden cute hungry friendly fresh tall favorite favourite"
)
_BEFORE_PLURAL = _set(
    "and or but are were see saw seen love loves loved watch watched have has had include includes including "
    "grow grew feed fed because when where while if how why"
)
_BEFORE_VERB = _set(
    "to can could will would shall should may might must do does did not t ll d cannot never just please "
    "i you we they he she it who that which"
)
_ADJECTIVE_ENDINGS = ("ful", "ous", "ive", "ish", "less", "ic")


class Word(NamedTuple):
    key: str
    """Lower case, without accents."""
    start: int
    end: int
    gap: str
    """What stands between this word and the one before."""


@lru_cache(maxsize=1024)  # several rules read each text
def split_words(text: str) -> Sequence[Word]:
    """Runs of letters and digits. Apostrophes and hyphens divide them, so "lion's" holds "lion"."""
    words: list[Word] = []
    for match in re.finditer(r"[^\W_]+", text):
        key = match.group().lower()
        if not key.isascii():
            key = "".join(c for c in unicodedata.normalize("NFKD", key) if not unicodedata.combining(c))
        words.append(
            Word(key, match.start(), match.end(), text[words[-1].end if words else 0 : match.start()])
        )
    return tuple(words)


def split_sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+|\n+", text)


def word_before(words: Sequence[Word], index: int) -> str:
    """The previous word of the same clause, or "" at the start of one."""
    if index <= 0 or words[index].gap.strip(" *_-'’\"“"):
        return ""
    return words[index - 1].key


def used_as_verb(words: Sequence[Word], index: int) -> bool:
    """Only the sure cases: "can fly", "we duck"."""
    return word_before(words, index) in _BEFORE_VERB


def used_as_name(text: str, words: Sequence[Word], index: int) -> bool:
    """Capitalised within a sentence, with no article: "my friend Robin", "from Turkey"."""
    before = word_before(words, index)
    return (
        bool(before) and before not in DETERMINERS and text[words[index].start : words[index].end].istitle()
    )


def used_as_noun(words: Sequence[Word], index: int, *, plural: bool) -> bool:
    """Tell "a sleepy bear" and "bears eat" from "cannot bear" and "she bears", by the two words before."""
    before = word_before(words, index)
    earlier = word_before(words, index - 1) if before else ""
    if before in _BEFORE_NOUN or before.endswith(_ADJECTIVE_ENDINGS) or len(words) == 1:
        return True
    if before == "s":  # a possessive
        return earlier != "let"
    if plural:
        return not before or before in _BEFORE_PLURAL
    # In "the birds fly", the determiner belongs to the plural subject.
    return earlier in DETERMINERS and before not in {*_BEFORE_VERB, "and", "or"} and not before.endswith("s")
