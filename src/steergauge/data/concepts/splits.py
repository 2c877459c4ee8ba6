"""Which instances a method is fitted on, and which are held out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from random import Random

HELD_OUT_SHARE = 0.25
_FEW_CHOICES = 5000


@dataclass(frozen=True)
class Instance:
    """One member of a concept."""

    name: str
    """Lower case and singular, as judges report it."""
    category: str | None = None
    spelling: str | None = None
    """Only where it differs from the name: "Monday"."""
    article: str = ""
    """For names that need one, with its space: "the " before Netherlands."""

    @property
    def text(self) -> str:
        """The name as it is written in a sentence."""
        return self.spelling or self.name


@dataclass(frozen=True)
class Split:
    """Instance names, each side in the concept's order."""

    kind: str
    seed: int
    train: tuple[str, ...]
    held_out: tuple[str, ...]


def split(instances: Sequence[Instance], kind: str, seed: int, *, keep_ends: bool) -> Split:
    """Hold out a quarter of the categories, of each category's entities, or of the values.

    `keep_ends` keeps the first and last values, since an open spline cannot reach beyond its ends.
    """
    names = [instance.name for instance in instances]
    members: dict[str, list[str]] = {}
    for instance in instances:
        members.setdefault(instance.category or "", []).append(instance.name)

    if kind == "category":
        held = {name for category in _hold_out(list(members), seed) for name in members[category]}
    elif kind == "entity":
        held = {name for group in members.values() for name in _hold_out(group, seed)}
    elif kind == "value":
        held = set(_hold_out(names[1:-1] if keep_ends else names, seed))
    else:
        held = set()
    return Split(kind, seed, tuple(n for n in names if n not in held), tuple(n for n in names if n in held))


def _hold_out(items: list[str], seed: int) -> Sequence[str]:
    count = min(max(1, round(HELD_OUT_SHARE * len(items))), max(0, len(items) - 1))
    if math.comb(len(items), count) > _FEW_CHOICES:
        return Random(f"{seed} {items}").sample(items, count)
    # Ten independent draws of two days out of seven would nearly always repeat one, and a repeated split
    # narrows an interval without adding evidence. So seeds walk through one shuffled list of all choices.
    choices = list(combinations(items, count))
    Random(str(items)).shuffle(choices)
    return choices[seed % len(choices)]
