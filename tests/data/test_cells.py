import math

import pandas as pd
import pytest

from steergauge.data.cells import read_numbers, read_truths
from steergauge.errors import UserError


def column(*cells):
    return pd.Series(cells, index=range(2, 2 + len(cells)), name="x")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([" 0.5", "−2", "1E-3", "+.5"], [0.5, -2, 0.001, 0.5]),
        (["TRUE", "no", "", "#N/A"], [1, 0, math.nan, math.nan]),
        (["1,250", "0,5", "3"], [1.25, 0.5, 3]),
    ],
)
def test_numbers_are_read_as_spreadsheets_write_them(cells, expected):
    assert list(read_numbers("f.csv", column(*cells))) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    "cells", [["3", "1,250"], ["0.5", "0,5"], ["1", "50%"], ["1", "inf"], ["1", "1e999"], ["1", "1_0"]]
)
def test_an_ambiguous_or_infinite_number_is_refused_by_row(cells):
    with pytest.raises(UserError, match=f"row 3: `x` is '{cells[1]}'"):
        read_numbers("f.csv", column(*cells))


def test_an_empty_label_is_missing_and_an_unknown_one_is_refused():
    assert read_truths("f.csv", column("Yes ", "0", "")) == [True, False, None]
    with pytest.raises(UserError, match="row 2: `x` is 'maybe'"):
        read_truths("f.csv", column("maybe"))
