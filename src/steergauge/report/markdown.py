"""A page's table as Markdown, with the same rounding as on the page. Text stays text."""

import re

from steergauge.report.parts import Table


def to_markdown(table: Table) -> str:
    """A GitHub-flavoured table, between its title and its caption."""
    columns = table.shown()
    rows = [
        [_markdown(column.heading) for column in columns],
        ["--:" if table.is_numeric(column) else "---" for column in columns],
        *([f"{_markdown(cell.text)} {cell.interval}".strip() for cell in row] for row in table.cells()),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    title = table.title and f"**{_markdown(table.title)}**"
    return "\n\n".join(filter(None, [title, grid, _markdown(table.caption)])) + "\n"


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(text))


def _one_line(text: str) -> str:
    """A line break would end the row."""
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
