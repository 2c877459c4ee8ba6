"""Spell the names that a model or a user's function extracts as the concept's own data does."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from steergauge.data.concepts import Concept, Lexicon
from steergauge.data.concepts.lexicon import Term
from steergauge.judges.protocol import Entity


def canonical_entities(concept: Concept, named: Iterable[Sequence[Any]]) -> tuple[Entity, ...]:
    """From pairs of a name and a category. An instance is found to be seen or unseen by this spelling."""
    categories = {category.lower(): category for category in concept.categories}
    entities: dict[str, Entity] = {}
    for written, given in named:
        name, category = " ".join(written.lower().split()), categories.get(str(given).lower())
        spellings = _spellings(concept.lexicon)
        if term := spellings.get(name) or spellings.get(_without_article(name)):
            if term.role == "instance":  # "bird" and "animal" are not instances
                entities[term.name] = Entity(term.name, term.category or category)
        elif any(map(str.isalnum, name)) and not concept.complete:
            entities[name] = Entity(name, category)
    return tuple(entities.values())


def _without_article(name: str) -> str:
    first, _, rest = name.partition(" ")
    return rest if first in ("a", "an", "the") else name


@lru_cache(maxsize=16)
def _spellings(lexicon: Lexicon) -> dict[str, Term]:
    terms = lexicon.terms()
    guessed = {
        plural: term
        for term in terms
        for plural in (f"{term.name}s", f"{term.name}es", f"{term.name.removesuffix('y')}ies")
    }
    return guessed | {f.lower(): t for t in terms for f in t.forms} | {term.name: term for term in terms}
