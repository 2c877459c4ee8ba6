"""Numbers and yes-or-no labels from the text cells that `read_table` gives. An empty cell is missing."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from steergauge.errors import UserError

TRUTHS = dict.fromkeys(["true", "yes", "y", "1", "1.0"], True) | dict.fromkeys(
    ["false", "no", "n", "0", "0.0"], False
)

_MISSING = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_truths(path: Path, cells: pd.Series, words: Mapping[str, bool] = TRUTHS) -> list[bool | None]:
    values = []
    for row, cell in cells.items():
        text = cell.strip().lower()
        if text not in words and text not in _MISSING:
            raise UserError(f"{_where(path, row, cells)}. Write true or false, or leave it empty.")
        values.append(words.get(text))
    return values


def read_numbers(path: Path, cells: pd.Series) -> pd.Series:
    """True and false count as 1 and 0. A comma is a decimal mark only where the column shows that it is."""
    texts = [cell.strip().lower().replace("−", "-") for cell in cells]
    if not any("." in text for text in texts) and any(
        "," in text and not _MAY_BE_THOUSANDS.fullmatch(text) for text in texts
    ):
        texts = [text.replace(",", ".") for text in texts]
    values = []
    for row, text in zip(cells.index, texts, strict=True):
        if text in TRUTHS or text in _MISSING:
            values.append(float(TRUTHS.get(text, math.nan)))
        elif _NUMBER.fullmatch(text) and math.isfinite(float(text)):
            values.append(float(text))
        else:
            raise UserError(
                f"{_where(path, row, cells)}. Write a finite number such as 1234.5, with no unit or "
                "thousands separator, or true or false."
            )
    return pd.Series(values, index=cells.index, dtype=float)


def _where(path: Path, row: object, cells: pd.Series) -> str:
    return f"{path}, row {row}: `{cells.name}` is {cells[row][:40]!r}"
