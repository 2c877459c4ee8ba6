"""The data files that ship with the package."""

import csv
from importlib.resources import files


def read_text(name: str) -> str:
    return (files("steergauge.data.concepts") / "files" / name).read_text(encoding="utf-8")


def parse_rows(table: str) -> list[dict[str, str]]:
    """Rows of a table separated by `|`, which leaves commas and quotes to the prose. `#` opens a comment."""
    lines = (line for line in table.splitlines() if not line.startswith("#"))
    return list(csv.DictReader(lines, delimiter="|", quoting=csv.QUOTE_NONE, restval=""))
