"""Templates and a table of facts become contexts that stop just before an instance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from string import Formatter

REPEAT = "repeat"
"""The kind of context that has already named the instance, and so measures copying."""

Row = Mapping[str, str]


@dataclass(frozen=True)
class Example:
    """A plain-text context. The activation is read at its last token."""

    context: str
    continuation: str
    """The instance as written, with its leading space."""
    instance: str
    category: str | None
    kind: str


@dataclass(frozen=True)
class Templates:
    """The wordings of one kind of context. Their fields are the columns of the concept's table."""

    kind: str
    texts: Sequence[str]
    each: int | None = None
    """How many of them an instance gets; all by default."""


def with_neighbours(rows: Sequence[Row], *, cyclic: bool) -> list[Row]:
    """Add the fields `before1` to `before3` and `after1` to `after3`, where such values exist."""
    steps = {f"{side}{n}": sign * n for side, sign in (("before", -1), ("after", 1)) for n in (1, 2, 3)}

    def neighbours(index: int) -> Row:
        return {
            field: rows[(index + step) % len(rows)]["name"]
            for field, step in steps.items()
            if cyclic or 0 <= index + step < len(rows)
        }

    return [{**row, **neighbours(index)} for index, row in enumerate(rows)]


def fill(templates: Sequence[Templates], row: Row) -> list[Example]:
    """One instance's examples, of which at most half repeat its name."""
    contexts = {group.kind: choose(group, row) for group in templates}
    repeats = contexts.pop(REPEAT, [])
    contexts[REPEAT] = repeats[: sum(map(len, contexts.values()))]
    return [
        Example(context, f" {row['name']}", row["name"].lower(), row.get("category"), kind)
        for kind, chosen in contexts.items()
        for context in chosen
    ]


def choose(templates: Templates, row: Row) -> list[str]:
    """The wordings that `row` can fill, filled."""
    # `{the}` is the one field that may be empty: most names take no article.
    fields = {"the": "", **{column: value for column, value in row.items() if value}}
    usable = [text for text in templates.texts if _fields(text) <= fields.keys()]
    # Drawn for each instance, so that no wording goes with one category.
    Random(f"{templates.kind} {row['name']}").shuffle(usable)
    filled = [text.format_map(fields).rstrip() for text in usable[: templates.each]]
    return [context[0].upper() + context[1:] for context in filled]


def _fields(text: str) -> set[str]:
    return {field for _, field, _, _ in Formatter().parse(text) if field}
