"""The built-in concepts. Each is a YAML file of wordings, a table of instances and a lexicon."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import yaml

from steergauge.data.concepts.concept import Concept
from steergauge.data.concepts.contexts import Row, Templates, fill, with_neighbours
from steergauge.data.concepts.lexicon import Lexicon
from steergauge.data.concepts.packaged import parse_rows, read_text
from steergauge.data.concepts.splits import Instance
from steergauge.errors import UserError, unknown_name

CONCEPTS = ("animals", "plants", "vehicles", "countries", "days", "years", "random")


def load_concept(name: str | Path) -> Concept:
    """A built-in concept by one of the names in `CONCEPTS`, or a user's by the path of its table."""
    if name in CONCEPTS:
        return _built_in(name)
    if not Path(name).suffix:
        raise UserError(f"{unknown_name('concept', str(name), CONCEPTS)} Or name a table, such as tools.csv.")
    from steergauge.data.concepts.own import read_concept  # pandas is slow to import

    return read_concept(Path(name).expanduser())


@cache
def _built_in(name: str) -> Concept:
    spec = yaml.safe_load(read_text(f"{name}.yaml"))
    templates = [Templates(kind, **group) for kind, group in spec["contexts"].items()]
    rows = _rows(name, cyclic=spec["structure"] == "cyclic")
    vetoes = spec.get("vetoes", {})
    ordered = spec["structure"] in ("cyclic", "ordered")
    return Concept(
        name=name,
        phrase=spec["phrase"].format(names=", ".join(sorted(row["name"] for row in rows))),
        structure=spec["structure"],
        complete=spec["complete"],
        instances=tuple(map(_instance, rows)),
        lexicon=Lexicon(
            read_text(f"lexicons/{name}.psv"),
            cues=tuple(spec.get("cues", "").split()),
            vetoes=tuple((term, word) for term, words in vetoes.items() for word in words.split()),
        ),
        positive_examples=tuple(example for row in rows for example in fill(templates, row)),
        negative_contexts=_month_contexts(templates) if ordered else _contexts(templates, _rows("others")),
        response_frames=tuple(spec["responses"]),
    )


def _rows(table: str, *, cyclic: bool = False) -> list[Row]:
    rows = parse_rows(read_text(f"{table}.psv"))
    spaced = [{**row, "the": "the " if row.get("the") else ""} for row in rows]
    return with_neighbours(spaced, cyclic=cyclic)


def _instance(row: Row) -> Instance:
    name = row["name"].lower()
    return Instance(name, row.get("category"), None if name == row["name"] else row["name"], row["the"])


def _contexts(templates: list[Templates], rows: list[Row]) -> tuple[str, ...]:
    return tuple(example.context for row in rows for example in fill(templates, row))


def _month_contexts(templates: list[Templates]) -> tuple[str, ...]:
    """Negatives for ordered concepts. There are only twelve months, so each takes every wording."""
    return _contexts([replace(group, each=None) for group in templates], _rows("months", cyclic=True))
