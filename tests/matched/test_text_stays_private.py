"""Only a private table can hold a matched study's prompts and replies."""

import pytest
from planted import small_study

from steergauge.matched import schema
from steergauge.matched.analysis.audit import LABELS


@pytest.mark.parametrize("column", ["prompt", "response", "token_ids"])
def test_an_exported_table_cannot_be_given_a_column_for_text(column):
    with pytest.raises(ValueError, match=f"cannot hold {column}"):
        schema.MatchedTable("notes", {column: "string"})


def test_every_exported_table_is_under_that_rule():
    assert {(type(t), t.private) for t in (*schema.PUBLIC_TABLES, LABELS)} == {(schema.MatchedTable, False)}


def test_text_is_refused_by_a_public_table_and_goes_to_the_owner_only_folder(tmp_path):
    folder = small_study().write(tmp_path / "run")
    with pytest.raises(ValueError, match="no column response"):
        schema.EXAMPLES.write(folder, schema.EXAMPLES.read(folder).assign(response="secret"))
    assert schema.TEXT.is_in(folder)
    assert not (folder.path / "text.parquet").exists()
