"""`run`, `plan` and `report`, as a user calls them."""

import json
import re
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from small_study import write_study

from steergauge import run_study
from steergauge.engine.spec import ModelSpec
from steergauge.studies.files import built_in_studies, load_study


@pytest.fixture
def study(tiny_folder, tmp_path):
    return write_study(tmp_path, tiny_folder)


def test_a_run_prints_its_table_and_report_rebuilds_it(cli, study, tmp_path):
    run = tmp_path / "run"
    status, table, _ = cli("run", study, "--out", run)
    assert (status, "diffmean-r1" in table) == (0, True)
    (run / "report.html").unlink()
    assert cli("report", run)[:2] == (0, table)
    assert (run / "report.html").is_file()
    manifest = json.loads((run / "manifest.json").read_text())
    assert manifest["format_version"] == 1
    assert manifest["model"]["revision"] == load_study(study).model_spec().revision
    assert {"torch", "transformers", "steergauge"} <= manifest["versions"].keys()


@pytest.mark.parametrize("one_screen", [True, False])
def test_an_early_warning_is_repeated_only_where_it_was_not_seen(
    cli, study, tmp_path, monkeypatch, one_screen
):
    monkeypatch.setattr("os.path.sameopenfile", lambda *_: one_screen)
    _, out, err = cli("run", study, "--out", tmp_path / "run")
    assert (err.count("The data check is below"), out.count("The data check is below")) == (1, not one_screen)
    assert ("More were given above" in out) == one_screen
    assert "diffmean-r1" in out


def test_a_loaded_model_gives_what_its_checkpoint_does(study, tiny_lm, tmp_path):
    settings = yaml.safe_load(study.read_text())
    del settings["model"]
    loaded = run_study(settings, tmp_path / "loaded", model=tiny_lm, methods=["pca"])
    named = run_study(study, tmp_path / "named", methods=["pca"])
    assert loaded.summary["method"].tolist() == ["pca"]
    pd.testing.assert_frame_equal(loaded.stored("examples"), named.stored("examples"))


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("metods=[pca]", ["metods", "Did you mean 'methods'"]),
        ("test.sample=2", ["'test'", "Did you mean 'samples'"]),
        ("methods=[pca, pcaa]", ["pcaa", "Did you mean 'pca'"]),
        ("concepts=[day]", ["Did you mean 'days'"]),
        ("layer=4", ["Layer 4", "from 0 to 3"]),
        ("splits=many", ["'splits'", "integer", "'many'"]),
        ("model=./no/such/folder", ["./no/such/folder", "Check the spelling"]),
        ("model=", ["'model'"]),
        ("kind=recover", ["kind: recovery"]),
        ("layer.at=2", ["'layer' has no keys"]),
        ("methods=[pca", ["not valid YAML"]),
        ("methods", ["KEY=VALUE"]),
    ],
)
def test_a_mistake_exits_2_with_its_cure_before_any_work(cli, study, tmp_path, override, words):
    status, out, message = cli("run", study, "--out", tmp_path / "run", "--set", override)
    assert (status, out) == (2, "")
    assert [word for word in words if word not in message] == []
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "holds no settings"),
        (b"concepts: [days]\nmethods: [pca]\n", "'model' is missing"),
        (b"model: a\nconcepts: [days]\nmodel: b\n", "'model' is given twice"),
        (b"model: a\n\tlayer: 3\n", "line 2"),
        (b"# caf\xe9\nmodel: a\n", "UTF-8"),
        (b"#" * (2**20 + 1), "1 MiB limit"),
    ],
    ids=range(6),
)
def test_a_broken_study_file_is_named(cli, study, content, words):
    study.write_bytes(content)
    status, _, message = cli("plan", study)
    assert status == 2
    assert words in message
    assert str(study) in message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_study_file_saved_on_windows_is_the_same_study(study, encoding):
    clean = load_study(study)
    study.write_text(study.read_text(), encoding=encoding, newline="\r\n")
    assert load_study(study) == clean


def test_a_misspelt_built_in_study_is_pointed_at(cli):
    assert "Did you mean 'recovery-demo'" in cli("plan", "recovery_demo")[2]


@pytest.mark.parametrize("name", built_in_studies())
def test_a_built_in_study_survives_being_written_out(name, tmp_path):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(load_study(name).model_dump(mode="json")))
    assert load_study(tmp_path / "study.yaml") == load_study(name)


def test_plan_counts_the_work_without_weights(cli, study, monkeypatch):
    monkeypatch.delattr(ModelSpec, "load")
    status, out, _ = cli("plan", study, "--set", "methods=[pca]", "--set", "test.samples=5")
    generations = 2 * (2 * 4 + 2 * 5)  # splits × (two α on validation, and one on test)
    assert status == 0
    assert f"generations  {generations}\nnew tokens   {6 * generations}\n" in out


def test_a_folder_of_another_kind_of_study_is_left_alone(cli, study, tmp_path):
    manifest = tmp_path / "run" / "manifest.json"
    manifest.parent.mkdir()
    manifest.write_text('{"format_version": 1, "kind": "matched"}')
    status, _, message = cli("run", study, "--out", manifest.parent)
    assert (status, "holds a matched study" in message) == (2, True)
    assert list(manifest.parent.iterdir()) == [manifest]


def test_help_and_reports_do_not_import_torch():
    modules = "steergauge.cli, steergauge.studies.running, steergauge.report.recovery"
    code = f"import sys, {modules}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"


def test_plan_can_time_the_run(cli, tiny_folder, tmp_path):
    code, printed, _ = cli("plan", write_study(tmp_path, tiny_folder), "--time")
    assert code == 0
    assert re.search(r"time +about \d:\d\d:\d\d in one process .*generating .*judging", printed)
