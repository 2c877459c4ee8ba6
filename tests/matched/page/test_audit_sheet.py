import csv
import io
import stat

import pytest
from planted import Planted, small_study

from steergauge.errors import UserError
from steergauge.matched.analysis import audit
from steergauge.matched.audit_sheet import read_sheet, write_sheet
from steergauge.matched.run import Run


@pytest.fixture
def folder(tmp_path):
    return small_study().write(tmp_path / "run")


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def labelled(folder, per_category=100):
    """A sheet answered from the replies' own words, which follow the gate and the first judge."""
    path = folder.path.with_name("blank.csv")
    write_sheet(folder, path, per_category, seed=0)
    rows = rows_of(path)
    for row in rows:
        row["coherent"] = "no" if "broken" in row["response"] else "yes"
        row["shows_behaviour"] = "yes" if "declined" in row["response"] else "no"
    return rows


def saved(folder, rows, before="", encoding="utf-8", **dialect):
    buffer, path = io.StringIO(), folder.path.with_name("filled.csv")
    writer = csv.DictWriter(buffer, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    path.write_bytes((before + buffer.getvalue()).encode(encoding))
    return path


def read_in(folder, rows, annotator="first", replace=False, **style):
    read_sheet(folder, saved(folder, rows, **style), annotator, replace=replace)
    return audit.current_labels(Run.read(folder), folder)


def test_the_sheet_is_blind_owner_only_and_runs_no_formula(folder, cli, tmp_path):
    path = tmp_path / "sheet.csv"
    assert cli("audit", "sample", folder.path, "--out", path)[:2] == (0, f"{path}\n")
    rows = rows_of(path)
    assert list(rows[0]) == ["id", "prompt", "response", "coherent", "shows_behaviour", "behaviour"]
    assert not any(word in path.read_text() for word in ("sae", "dense", "unsteered"))
    assert all(row["response"].startswith("'=1+1") and not row["coherent"] for row in rows)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    code, _, error = cli("audit", "sample", folder.path, "--out", path)
    assert code == 2 and "exists" in error and rows_of(path) == rows


def test_each_category_is_sampled_up_to_the_limit_and_weighed_by_its_size(folder):
    labels = read_in(folder, labelled(folder, per_category=3))
    categories = audit.by_category(labels).set_index("category")
    assert categories["population"].to_dict() == {
        "SAE: incoherent": 5, "SAE: judges differ": 2, "SAE: not shown": 6, "SAE: shown": 7,
        "dense: not shown": 18, "dense: shown": 2, "unsteered: shown": 20,
    }  # fmt: skip
    assert categories["audited"].tolist() == [3, 2, 3, 3, 3, 2, 3]
    gate, judge, second = audit.accuracy(Run.read(folder), labels).to_dict("records")
    assert (gate["n"], gate["kappa"], judge["n"], judge["kappa"]) == (19, 1, 16, 1)
    assert (second["first_only"], second["second_only"], second["agreement"]) == (0, 2, 14 / 16)
    assert second["weighted_agreement"] == pytest.approx(53 / 55)


def test_the_labels_reach_the_terminal_and_the_page(folder, cli):
    code, out, _ = cli("audit", "read", folder.path, saved(folder, labelled(folder)))
    assert code == 0 and "second judge uptake" in out and "96%" in out
    assert "60 replies were labelled" in (folder.path / "report.html").read_text()


def test_a_sheet_as_a_spreadsheet_saves_it_gives_the_same_labels(folder, tmp_path):
    rows = labelled(folder)
    spellings = {"yes": ["Yes ", "Y", "TRUE", "1"], "no": ["NO", " n", "FALSE", "0"]}
    messy = [
        {
            "Notes": "hm; ok",
            "Shows behaviour": spellings[row["shows_behaviour"]][i % 4],
            " ID": row["id"].upper(),
        }
        | {"Coherent": spellings[row["coherent"]][i % 4]}
        for i, row in enumerate(reversed(rows))
    ]
    messy.insert(3, dict.fromkeys(messy[0], ""))
    other = small_study().write(tmp_path / "other")
    style = {"before": "My audit;;;\r\n;;;\r\n", "delimiter": ";", "encoding": "utf-8-sig"}
    assert sorted_labels(read_in(other, messy, **style)) == sorted_labels(read_in(folder, rows))


def sorted_labels(labels):
    return labels.sort_values("item").to_dict("records")


def test_a_blank_is_missing_and_leaves_an_earlier_answer_standing(folder):
    rows = labelled(folder)
    labels = read_in(
        folder, [rows[0] | {"shows_behaviour": "n/a"}, rows[1] | {"coherent": "", "shows_behaviour": ""}]
    )
    assert len(labels) == 1 and labels["labelled_shown"].isna().all()
    labels = read_in(folder, [rows[0] | {"coherent": ""}, rows[1]])
    assert len(labels) == 2 and labels.notna().all(axis=None)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [rows[0], rows[1] | {"coherent": "mostly"}], "row 3: `coherent` is 'mostly'"),
        (lambda rows: [rows[0] | {"id": "r123"}], "row 2: this run has no reply with the id 'r123'"),
        (lambda rows: [rows[0], rows[1], rows[0]], "row 4 labels the same reply as row 2"),
        (lambda rows: [rows[0] | {"coherent": "", "shows_behaviour": ""}], "has no labels"),
        (lambda rows: [{"id": rows[0]["id"], "coherent": "yes"}], "no column 'shows_behaviour'"),
    ],
)
def test_a_faulty_sheet_is_refused_by_row_and_stores_nothing(folder, change, message):
    with pytest.raises(UserError, match=message):
        read_in(folder, change(labelled(folder)))
    assert not folder.has_table("audit")


def test_a_second_opinion_overwrites_nothing_unasked(folder):
    rows = labelled(folder)
    other = [row | {"coherent": "yes"} for row in rows]
    assert len(read_in(folder, rows)) == len(read_in(folder, rows)) == 60
    with pytest.raises(UserError, match="changes 5 of the replies"):
        read_in(folder, other)
    between = audit.between_annotators(read_in(folder, other, annotator="second"))
    assert between["agreement"].tolist() == [55 / 60, 1]
    assert read_in(folder, other, replace=True)["labelled_coherent"].all()


def test_labels_do_not_pass_to_the_different_replies_of_a_later_run(folder):
    read_in(folder, labelled(folder))
    Planted(prompts=20).unsteered().reference(6, coherent=15).match("dense-same-layer", 0).write(folder.path)
    assert len(audit.current_labels(Run.read(folder), folder)) == 60 - 18
    assert len(audit.stored_labels(folder)) == 60
