import pandas as pd
import pytest
from planted import SECRET, small_study
from planted_recovery import recovery_run

from steergauge import open_run
from steergauge.matched.audit_sheet import read_sheet, write_sheet
from steergauge.report.matched import build


def contents(path):
    """Each file as text; Parquet is compressed, so its bytes would hide a word."""
    return {
        str(file.relative_to(path)): pd.read_parquet(file).to_csv()
        if file.suffix == ".parquet"
        else file.read_text()
        for file in path.rglob("*")
        if file.is_file() and file.name != ".lock"
    }


def test_an_export_holds_no_text_and_rebuilds_the_same_tables(tmp_path, cli):
    folder, out = small_study(show_text=True).write(tmp_path / "run"), tmp_path / "new" / "shared"
    sheet = folder.path / "sheet.csv"
    write_sheet(folder, sheet, 3, seed=0)
    pd.read_csv(sheet).assign(coherent="yes", shows_behaviour="no").to_csv(sheet)
    read_sheet(folder, sheet, SECRET, replace=False)
    folder.read_table("examples").assign(note=SECRET).to_parquet(folder.table_path("examples"))
    terminal = build(folder)
    original = contents(folder.path)
    assert SECRET in original["report.html"]

    assert cli("export", folder.path, "--out", out)[:2] == (0, f"{out}\n")
    exported = contents(out)
    assert not [name for name, text in exported.items() if SECRET in text]
    assert "19 replies were labelled" in exported["report.html"]
    tables = [name for name in exported if name.endswith(".csv")]
    assert "summary.csv" in tables and all(exported[name] == original[name] for name in tables)

    for name in [*tables, "report.html"]:
        (out / name).unlink()
    assert cli("report", out)[:2] == (0, terminal + "\n")
    assert contents(out) == exported and contents(folder.path) == original
    code, _, error = cli("audit", "sample", out, "--out", tmp_path / "sheet.csv")
    assert code == 2 and "holds no replies" in error


@pytest.mark.parametrize("name", ["run", "run/manifest.json", "."])
def test_an_export_overwrites_nothing(tmp_path, cli, name):
    folder = small_study().write(tmp_path / "run")
    before = contents(tmp_path)
    code, _, error = cli("export", folder.path, "--out", tmp_path / name)
    assert code == 2 and "overwrites nothing" in error and contents(tmp_path) == before


def test_a_failed_export_leaves_nothing_behind(tmp_path, cli):
    folder = small_study().write(tmp_path / "run")
    (folder.path / "matches.parquet").write_text("damaged")
    code, _, error = cli("export", folder.path, "--out", tmp_path / "shared")
    assert code == 2 and "matches.parquet" in error
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_recovery_export_is_the_run_without_its_private_work(tmp_path, cli):
    folder, out = recovery_run(tmp_path / "run"), tmp_path / "empty"
    out.mkdir()
    folder.write_text("private/units/unit", SECRET)
    assert cli("report", folder.path)[0] == cli("export", folder.path, "--out", out)[0] == 0
    original, exported = contents(folder.path), contents(out)
    assert original.keys() - exported.keys() == {"private/units/unit"}
    assert [name for name in exported if exported[name] != original[name]] == ["manifest.json"]


def test_what_the_engine_did_otherwise_than_planned_is_on_the_page(tmp_path):
    folder = recovery_run(tmp_path / "run")
    folder.update_manifest(incidents=["The plain path was taken."])
    assert "The plain path was taken." in open_run(folder.path).warnings
