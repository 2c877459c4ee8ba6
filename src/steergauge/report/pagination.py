"""Cutting a table into pieces that each fit a page, at a size that can be read.

Widths are in characters and heights in lines. They are estimates, and LaTeX scales down what still overruns.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from steergauge.report.latex_text import one_line, width
from steergauge.report.parts import Table

PAGE_WIDTH = 98
PAGE_LINES = 34

_GAP = 2
_NUMBER_WIDTH = 0.85
"""Of each character, since points, commas and brackets are narrow."""
_PROSE = 32
"""A column with a longer text is wrapped."""
_NARROWEST_PROSE = 18
_HEADING = 11
"""A heading is wrapped to its column's width, or to this."""
_ROW_LINES = 14
"""A taller row goes on in the next, where a page may end."""
_RULE_LINES = 2


@dataclass(frozen=True)
class Strip:
    """One column, as text."""

    heading: str
    texts: Sequence[str]
    numeric: bool

    @cached_property
    def longest(self) -> int:
        longest = max(map(width, self.texts), default=0)
        return math.ceil(_NUMBER_WIDTH * longest) if self.numeric else longest

    def heading_lines(self, room: int) -> list[str]:
        return textwrap.wrap(self.heading, max(room, _HEADING), break_long_words=False) or [""]

    @property
    def wraps(self) -> bool:
        return not self.numeric and self.longest > _PROSE

    @property
    def least_width(self) -> int:
        own = _NARROWEST_PROSE if self.wraps else self.longest
        return max(own, *map(width, self.heading_lines(own))) + _GAP


@dataclass(frozen=True)
class Grid:
    """Some of a table's rows and columns."""

    columns: Sequence[Strip]
    widths: Sequence[int]
    rows: Sequence[Sequence[str]]

    @property
    def headings(self) -> list[list[str]]:
        """The lines of each."""
        return [c.heading_lines(w) for c, w in zip(self.columns, self.widths, strict=True)]

    @property
    def width(self) -> int:
        return sum(self.widths) + _GAP * len(self.widths)

    @property
    def lines(self) -> int:
        return _RULE_LINES + max(map(len, self.headings)) + sum(map(self.lines_of, self.rows))

    def lines_of(self, row: Sequence[str]) -> int:
        return max(map(len, map(_wrapped, row, self.wrapped_at)))

    @cached_property
    def wrapped_at(self) -> list[int]:
        """Each column's width, or 0 if it is not wrapped."""
        return [room * column.wraps for column, room in zip(self.columns, self.widths, strict=True)]


def paginate(table: Table) -> list[list[Grid]]:
    """The grids of each page. Every cell is in one of them."""
    pages: list[list[Grid]] = []
    for grid in (grid for panel in _panels(_strips(table)) for grid in _grids(panel)):
        if pages and sum(each.lines for each in (*pages[-1], grid)) <= PAGE_LINES:
            pages[-1].append(grid)
        else:
            pages.append([grid])
    return pages


def _strips(table: Table) -> list[Strip]:
    cells, strips = table.cells(), []
    for index, column in enumerate(table.shown()):
        own = [row[index] for row in cells]
        texts = [
            one_line(cell.text) if cell.number is None else _signed(f"{cell.text} {cell.interval}".strip())
            for cell in own
        ]
        strips.append(Strip(one_line(column.heading), texts, table.is_numeric(column)))
    return strips


def _signed(number: str) -> str:
    return number.replace("-", "−")


def _panels(columns: list[Strip]) -> list[list[Strip]]:
    """A table that is too wide goes on below, and repeats the columns that tell its rows apart."""
    if _room(columns) >= 0:
        return [columns]
    keys, rest = _keys(columns)
    # As few as will do, and then as even as they can be.
    fewest = len(_packed(rest, _room(keys)))
    panels = next(p for room in range(_room(keys) + 1) if len(p := _packed(rest, room)) == fewest)
    return [[*keys, *panel] for panel in panels]


def _packed(columns: list[Strip], room: int) -> list[list[Strip]]:
    panels: list[list[Strip]] = [[]]
    for column in columns:
        if panels[-1] and sum(each.least_width for each in (*panels[-1], column)) > room:
            panels.append([])
        panels[-1].append(column)
    return panels


def _room(columns: Sequence[Strip]) -> int:
    return PAGE_WIDTH - sum(column.least_width for column in columns)


def _keys(columns: list[Strip]) -> tuple[list[Strip], list[Strip]]:
    """The first columns, where a few narrow ones are enough, and otherwise the row's number."""
    count = len(columns[0].texts)
    for end in range(1, len(columns)):
        if _room(keys := columns[:end]) < 0.4 * PAGE_WIDTH:
            break
        if len(set(zip(*(key.texts for key in keys), strict=True))) == count:
            return keys, columns[end:]
    return [Strip("row", [str(row + 1) for row in range(count)], numeric=True)], columns


def _grids(columns: list[Strip]) -> Iterator[Grid]:
    widths = _widths(columns)
    rows: list[Sequence[str]] = []
    empty = Grid(columns, widths, [])
    lines = empty.lines
    for whole in zip(*(column.texts for column in columns), strict=True):
        for row in zip_longest(*map(_pieces, whole, empty.wrapped_at), fillvalue=""):
            if rows and lines + empty.lines_of(row) > PAGE_LINES:
                yield Grid(columns, widths, rows)
                rows, lines = [], empty.lines
            rows.append(row)
            lines += empty.lines_of(row)
    yield Grid(columns, widths, rows)


def _widths(columns: list[Strip]) -> list[int]:
    """What room is left goes to the wrapped columns, by how much text each has."""
    needs = [max(column.longest - _NARROWEST_PROSE, 0) ** 0.75 * column.wraps for column in columns]
    spare = max(_room(columns), 0) / (sum(needs) or 1)
    least = [column.least_width - _GAP for column in columns]
    return [
        max(own, min(column.longest, own + int(spare * need)))
        for column, own, need in zip(columns, least, needs, strict=True)
    ]


def _pieces(text: str, room: int) -> list[str]:
    lines = _wrapped(text, room)
    return ["".join(lines[start : start + _ROW_LINES]) for start in range(0, len(lines), _ROW_LINES)]


def _wrapped(text: str, room: int) -> list[str]:
    """As `textwrap` would, were every character equally wide. The lines keep their spaces."""
    if not room:
        return [text]
    lines, used = [""], 0
    for word in text.replace(" ", " \n").split("\n"):
        for piece in [word] if width(word.rstrip(" ")) <= room else word:
            if used and used + width(piece.rstrip(" ")) > room:
                lines.append("")
                used = 0
            lines[-1] += piece
            used += width(piece)
    return lines
