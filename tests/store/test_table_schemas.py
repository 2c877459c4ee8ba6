import pandas as pd
import pytest

from steergauge.errors import UserError
from steergauge.store.folder import RunFolder
from steergauge.store.tables import TableSchema

TABLE = TableSchema("t", {"name": "string", "chosen": "bool", "rank": "Int64", "tags": "list"}, ["rank"])
ROW = {"name": "a", "chosen": False, "tags": ["x"]}


@pytest.mark.parametrize("form", [list, pd.DataFrame])
@pytest.mark.parametrize(
    ("row", "cause"), [(ROW | {"extra": 1}, "no column extra"), ({"name": "a", "tags": []}, "lack chosen")]
)
def test_writing_refuses_an_unknown_or_lacking_column(form, row, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        TABLE.write(RunFolder(tmp_path), form([row]))
    assert not list(tmp_path.iterdir())


def test_one_row_that_lacks_a_column_is_not_filled_in():
    with pytest.raises(ValueError, match="lack chosen"):
        TABLE.frame([ROW, {"name": "b", "tags": []}])


def test_pieces_come_back_in_order_and_in_their_types(tmp_path):
    with TABLE.writing(RunFolder(tmp_path)) as append:
        append([ROW | {"tags": None}])
        append([ROW | {"name": "b", "rank": 3}])
    table = pd.read_parquet(tmp_path / "t.parquet")
    assert table["name"].tolist() == ["a", "b"]
    assert table["rank"].tolist() == [pd.NA, 3]
    assert table["tags"][0] is None


def test_reading_drops_an_added_column_and_names_a_lost_one(tmp_path):
    folder = RunFolder(tmp_path)
    pd.DataFrame([ROW | {"note": "private"}]).to_parquet(folder.table_path("t"))
    assert list(TABLE.read(folder)) == list(TABLE.columns)
    pd.DataFrame([{"name": "a"}]).to_parquet(folder.table_path("t"))
    with pytest.raises(UserError, match="lack chosen"):
        TABLE.read(folder)
