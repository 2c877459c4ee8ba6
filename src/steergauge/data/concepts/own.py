"""A concept from a user's table."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

import yaml

from steergauge.data.concepts.concept import Concept, Structure
from steergauge.data.concepts.contexts import REPEAT, Example, Row, Templates, choose, with_neighbours
from steergauge.data.concepts.lexicon import Evidence, Lexicon, Term, as_table, listed_forms
from steergauge.data.concepts.packaged import parse_rows, read_text
from steergauge.data.concepts.splits import Instance
from steergauge.data.concepts.table import ConceptTable, Entry, names, read_concept_table

_MOST_NAMES_IN_PROMPT = 100


def read_concept(path: Path) -> Concept:
    """The concept holds all that the file says, so stored results follow its contents."""
    table = read_concept_table(path)
    fitted = [entry for entry in table.entries if entry.fit]
    instances = [_instance(entry) for entry in fitted]
    structure = _structure(table, fitted)
    spec = yaml.safe_load(read_text("own.yaml"))
    templates = [Templates(kind, **group) for kind, group in spec["contexts"].items()]
    rows: list[Row] = [{"name": instance.text, "the": instance.article} for instance in instances]
    if structure in ("cyclic", "ordered"):
        rows = with_neighbours(rows, cyclic=table.cyclic)
    return Concept(
        name=path.stem,
        phrase=table.phrase or _listing(instances),
        structure=structure,
        complete=table.complete,
        instances=tuple(instances),
        lexicon=Lexicon(as_table(map(_term, table.entries))),
        positive_examples=tuple(
            Example(context, f" {entry.spelling}", entry.spelling.lower(), entry.category, kind)
            for entry, row in zip(fitted, rows, strict=True)
            for kind, context in _own_contexts(entry) or _built_in_contexts(templates, row)
        ),
        negative_contexts=_negatives(templates, table.entries),
        response_frames=tuple(spec["responses"]),
    )


def _instance(entry: Entry) -> Instance:
    """A capital or a digit marks a name that takes no article."""
    article = "the " if entry.spelling[0].islower() else ""
    return Instance(entry.spelling.lower(), entry.category, entry.spelling, article)


def _term(entry: Entry) -> Term:
    needed: Evidence = "noun" if entry.spelling[0].islower() else "capital"
    evidence = needed if entry.ambiguous else "none"
    return Term(entry.spelling.lower(), entry.category, "instance", evidence, listed_forms(entry.forms))


def _structure(table: ConceptTable, fitted: Sequence[Entry]) -> Structure:
    if fitted[0].order is not None:
        return "cyclic" if table.cyclic else "ordered"
    return "hierarchy" if len({entry.category for entry in fitted}) > 1 else "flat"


def _listing(instances: Sequence[Instance]) -> str:
    shown = Random(0).sample(instances, min(len(instances), _MOST_NAMES_IN_PROMPT))
    return f"one of these ({', '.join(instance.text for instance in shown)})"


def _own_contexts(entry: Entry) -> list[tuple[str, str]]:
    return [(REPEAT if names(context, entry.spelling) else "own", context) for context in entry.contexts]


def _built_in_contexts(templates: Sequence[Templates], row: Row) -> list[tuple[str, str]]:
    return [(group.kind, context) for group in templates for context in choose(group, row)]


def _negatives(templates: Sequence[Templates], entries: Sequence[Entry]) -> tuple[str, ...]:
    """Everyday nouns in the built-in wordings, less any that belong to this concept."""
    taken = {spelling.lower() for entry in entries for spelling in (entry.spelling, *entry.forms)}
    nouns = [row["name"] for row in parse_rows(read_text("others.psv")) if row["name"] not in taken]
    return tuple(
        context
        for noun in nouns
        for _, context in _built_in_contexts(templates, {"name": noun, "the": "the "})
    )
