"""What the lexicons need of WordNet's database. NLTK's reader wants files that Debian's package omits."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

ANIMAL, FOOD, PERSON, PLANT = 5, 13, 18, 20
"""Numbers of WordNet's lexicographer files."""


@dataclass(frozen=True)
class Synset:
    topic: int
    lemmas: tuple[str, ...]
    hyponyms: tuple[str, ...]
    usages: tuple[str, ...]


class WordNet:
    """Noun synsets by offset, each word's senses from the commonest down, and counts in tagged text."""

    def __init__(self, folder: Path) -> None:
        self.synsets = {row[0]: _synset(row) for row in _rows(folder / "data.noun")}
        self.senses = {_spaced(row[0]): row[-int(row[2]) :] for row in _rows(folder / "index.noun")}
        self.other_words = {
            _spaced(row[0]) for part in ("verb", "adj", "adv") for row in _rows(folder / f"index.{part}")
        }
        self.plurals: dict[str, list[str]] = defaultdict(list)
        for plural, singular, *_ in _rows(folder / "noun.exc"):
            self.plurals[_spaced(singular)].append(_spaced(plural))
        self.noun_uses: Counter[str] = Counter()
        self.other_uses: Counter[str] = Counter()
        for key, _, count in _rows(folder / "cntlist.rev"):
            word, sense = key.split("%")
            (self.noun_uses if sense.startswith("1") else self.other_uses)[_spaced(word)] += int(count)

    def below(self, sense: str) -> set[str]:
        """A sense, written "word" or "word 2", and everything that is a kind of it."""
        word, _, number = sense.rpartition(" ") if sense[-1].isdigit() else (sense, "", "1")
        return self.descendants(self.senses[word][int(number) - 1])

    def descendants(self, offset: str) -> set[str]:
        return {offset}.union(*map(self.descendants, self.synsets[offset].hyponyms))


def _rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines() if not line.startswith(" ")]


def _spaced(lemma: str) -> str:
    return lemma.replace("_", " ")


def _synset(row: list[str]) -> Synset:
    end = 4 + 2 * int(row[3], 16)
    pointers = [(row[at], row[at + 1]) for at in range(end + 1, end + 1 + 4 * int(row[end]), 4)]
    return Synset(
        topic=int(row[1]),
        lemmas=tuple(map(_spaced, row[4:end:2])),
        hyponyms=tuple(target for symbol, target in pointers if symbol == "~"),
        usages=tuple(target for symbol, target in pointers if symbol == ";u"),
    )
