"""The one reader of users' tables: CSV, TSV, JSON, JSON Lines and Parquet, with every cell as text."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from steergauge.errors import UserError

MAX_BYTES = 200_000_000
MAX_ROWS = 1_000_000

_HEADER_SEARCH_ROWS = 20
_DELIMITERS = (",", ";", "\t")
_SUFFIXES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet")

_Records = dict[int, dict[str, str]]
"""Cells by column name, by row number."""


def column_name(header: str) -> str:
    """How a header is spelled once read: " Prompt ID " is `prompt_id`."""
    return re.sub(r"[\s_-]+", "_", header.strip()).lower()


def read_table(path: Path | str, required: Sequence[str] = ()) -> pd.DataFrame:
    """Every cell as text, an absent one as "". Columns are named by `column_name`.

    The index is the number to quote in a message: the row as a spreadsheet shows it for CSV and TSV,
    the line for JSON Lines, and the position from 1 otherwise.
    """
    path, names = Path(path), [column_name(name) for name in required]
    try:
        records = _read_records(path, names)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}. Check the path.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel).") from None
    if not records:
        raise UserError(f"{path} has no rows of data. Add at least one.")
    _check_rows(path, len(records))
    table = pd.DataFrame(list(records.values()), index=pd.Index(list(records), name="row"), dtype=object)
    _check_columns(path, list(table.columns), names)
    for name in names:
        if len(absent := table.index[table[name].isna()]):
            raise UserError(f"{path}, row {absent[0]} has no '{name}'. Give every row one, even if empty.")
    return table.fillna("").astype(str)


def _read_records(path: Path, required: list[str]) -> _Records:
    size, suffix = path.stat().st_size, path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise UserError(
            f"Cannot tell what kind of table {path} is. Save it as one of {', '.join(_SUFFIXES)}."
        )
    _check_size(path, size)
    if suffix == ".parquet":
        return _parquet(path)
    text = path.read_text(encoding="utf-8-sig")
    if suffix in (".csv", ".tsv"):
        return _delimited(path, text, required)
    if suffix == ".json":
        rows = _json(path, text, first_line=1)
        if not isinstance(rows, list):
            raise UserError(f"{path} is not a JSON list. Write one list, with an object for each row.")
        return {number: _record(path, number, row) for number, row in enumerate(rows, 1)}
    # Not splitlines(), which also breaks at characters that JSON strings may hold.
    lines = enumerate(text.split("\n"), 1)
    return {n: _record(path, n, _json(path, line, first_line=n)) for n, line in lines if line.strip()}


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{path} holds {size // 10**6} MB, and the limit is {MAX_BYTES // 10**6}. Split it.")


def _check_rows(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise UserError(f"{path} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Split it.")


def _check_columns(path: Path, found: Sequence[str], required: Sequence[str]) -> None:
    for name in required:
        if name not in found:
            nearest = get_close_matches(name, [other for other in found if other not in required], n=1)
            cure = f"Rename '{nearest[0]}' if that is it." if nearest else "Add it, or rename one."
            listed = ", ".join(other[:40] for other in found[:20] if other) or "none"
            raise UserError(f"{path} has no column '{name}'. Its columns are: {listed}. {cure}")


def _check_distinct(path: Path, names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise UserError(f"{path} has more than one column named '{repeated[0]}'. Rename or remove one.")


def _parquet(path: Path) -> _Records:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(path)
        _check_rows(path, file.metadata.num_rows)
        _check_size(path, sum(file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups)))
        rows = file.read().to_pylist()
    except pyarrow.ArrowException as error:
        raise UserError(f"{path} is not a readable Parquet file ({error}). Write it again.") from None
    return {number: _record(path, number, row) for number, row in enumerate(rows, 1)}


def _json(path: Path, text: str, first_line: int) -> Any:
    try:
        # Numbers stay as they were written, so that 1.10 and a long id survive.
        return json.loads(text, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UserError(
            f"{path}, line {line}, column {error.colno}: not JSON ({error.msg}). Mend it there. "
            "A .jsonl file holds one object a line and nothing else, and a .json file holds one list."
        ) from None
    except RecursionError:
        raise UserError(f"{path}, line {first_line} is nested too deeply. Write flat rows.") from None


def _record(path: Path, number: int, row: Any) -> dict[str, str]:
    if not isinstance(row, dict):
        raise UserError(f'{path}, row {number} is not an object. Write each row as {{"column": "value"}}.')
    record = {column_name(key): _text(value) for key, value in row.items()}
    if len(record) < len(row):
        _check_distinct(path, [column_name(key) for key in row])
    return record


def _text(value: Any) -> str:
    if value is None or value != value:  # NaN
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _delimited(path: Path, text: str, required: list[str]) -> _Records:
    csv.field_size_limit(MAX_BYTES)
    if text.lstrip().startswith("```"):  # pasted from a chat: the opening fence passes for a title
        text = text.rstrip().removesuffix("```")
    delimiter, header_row, names = _find_header(text, required)
    _check_distinct(path, names)
    if names:
        _check_columns(path, names, required)
    records = {}
    for number, cells in islice(_rows(path, text, delimiter), header_row, None):
        # In a table of one column, a quoted empty cell is a row: an empty reply, say.
        if not any(cell.strip() for cell in cells) and not len(cells) == len(names) == 1:
            continue
        # A ragged row is what an unquoted separator or line break looks like: reading on would cut text.
        if any(cell.strip() for cell in cells[len(names) :]) or set(names[len(cells) :]) & set(required):
            raise UserError(
                f"{path}, row {number} has {len(cells)} cells and the header has {len(names)}. Put double "
                f"quotes around text that holds {delimiter!r} or a line break, and remove any notes."
            )
        if [column_name(cell) for cell in cells[: len(names)]] == names:
            raise UserError(f"{path}, row {number} repeats the header. Remove it.")
        records[number] = {name: cell for name, cell in zip(names, cells, strict=False) if name}
    return records


def _find_header(text: str, required: list[str]) -> tuple[str, int, list[str]]:
    """The delimiter, row number and names of the first row with most required names, then most names."""
    best: tuple[str, int, list[str]] = (",", 0, [])
    best_fit = (0, False, 0)
    for delimiter in _DELIMITERS:
        rows = islice(csv.reader(io.StringIO(text), delimiter=delimiter), _HEADER_SEARCH_ROWS)
        for number, cells in enumerate(rows, 1):
            names = [column_name(cell) for cell in cells]
            named, found = sum(map(bool, names)), len(set(required) & set(names))
            # With no name to go by, a title is told from a header only by having a single cell.
            fit = (found, named > 1, named if found else min(named, 1))
            if fit > best_fit or (fit == best_fit and number < best[1]):
                best, best_fit = (delimiter, number, names), fit
    return best


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True), 1):
            yield number, cells
    except csv.Error as error:
        raise UserError(
            f"{path}, row {number + 1} has a stray double quote ({error}). "
            "Put quotes around the whole cell, and double any inside it."
        ) from None
