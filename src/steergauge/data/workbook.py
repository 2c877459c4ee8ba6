"""The cells of an Excel workbook, as the text that a CSV file would hold."""

import warnings
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from steergauge.errors import UserError

Grid = list[list[str | None]]
"""A sheet's rows. None stands for a formula that was never calculated."""

_UNREADABLE = (BadZipFile, KeyError, SyntaxError, TypeError, ValueError)


def unpacked_size(path: Path) -> int:
    try:
        with ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    except BadZipFile as error:
        raise _unreadable(path, error) from None


def visible_sheets(path: Path) -> dict[str, Grid]:
    from openpyxl import load_workbook

    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about styles and validation, which are not read
            closing(load_workbook(path, read_only=True, data_only=True)) as values,
            closing(load_workbook(path, read_only=True)) as formulas,
        ):
            shown = [sheet for sheet in values.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _grid(sheet, formulas[sheet.title]) for sheet in shown}
    except _UNREADABLE as error:
        raise _unreadable(path, error) from None


def _grid(values: Any, formulas: Any) -> Grid:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some programs record a wrong size, and rows past it would be dropped
    return [list(map(_text, *row)) for row in zip(values.rows, formulas.rows, strict=True)]


def _text(cell: Any, formula: Any) -> str | None:
    value = cell.value
    if value is None:
        return None if formula.data_type == "f" and cell.data_type == "n" else ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).replace("_x000D_", "")  # how Excel keeps a carriage return


def _unreadable(path: Path, error: Exception) -> UserError:
    return UserError(f"{path} is not a readable workbook ({error}). Save it as .xlsx, with no password.")
