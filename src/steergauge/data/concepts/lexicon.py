"""The names by which a concept is recognised in text: far more than it is fitted on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, cast

from steergauge.data.concepts.packaged import parse_rows

Role = Literal["instance", "group", "generic", "other"]
"""What a term names: "otter"; "bird"; "animal"; something else that contains a name, such as "hot dog"."""

Evidence = Literal["none", "noun", "cue", "capital", "date"]
"""What a match needs besides its letters: nothing; use as a noun ("the bear"); that and a related word
nearby ("the seal swam"); a capital letter ("Turkey"); or use as a date and not as an amount."""


class Term(NamedTuple):
    name: str
    category: str | None
    role: Role
    evidence: Evidence
    forms: tuple[str, ...]
    """Other ways to write it: irregular plurals, demonyms. Regular plurals need no listing.
    A form with capitals, such as "US", matches only as written."""


@dataclass(frozen=True)
class Lexicon:
    """Terms, and the words that show that an ambiguous one is meant."""

    table: str
    """Columns `name|category|role|evidence|forms`. Text is quick to hash into a unit's key."""
    cues: tuple[str, ...] = ()
    """Words that suggest the concept: "zoo", "swam"."""
    vetoes: tuple[tuple[str, str], ...] = ()
    """A name, and a word that shows its other meaning: ("mouse", "keyboard")."""

    def terms(self) -> list[Term]:
        return [
            Term(
                row["name"],
                row["category"] or None,
                cast(Role, row["role"] or "instance"),
                cast(Evidence, row["evidence"] or "none"),
                tuple(filter(None, row["forms"].split(";"))),
            )
            for row in parse_rows(self.table)
        ]


def listed_forms(forms: Iterable[str]) -> tuple[str, ...]:
    """Abbreviations keep their capitals, which tell "US" from "us"."""
    return tuple(form if form.isupper() else form.lower() for form in forms if form)


def as_table(terms: Iterable[Term]) -> str:
    """The text that `Lexicon.terms` reads."""
    lines = ["name|category|role|evidence|forms"]
    for term in terms:
        role = "" if term.role == "instance" else term.role
        evidence = "" if term.evidence == "none" else term.evidence
        lines.append(
            "|".join([term.name, term.category or "", role, evidence, ";".join(term.forms)]).rstrip("|")
        )
    return "\n".join(lines) + "\n"
