"""A new kind of study is one folder, `toy_kind`, and one registration."""

from steergauge import open_run, side_by_side
from steergauge.studies.kinds import KINDS, Kind


def test_every_command_serves_a_newly_registered_kind(cli, monkeypatch, tiny_folder, tmp_path):
    monkeypatch.setitem(KINDS, "toy", Kind("toy_kind", ("questions",)))
    study, small = tmp_path / "toy.yaml", ["--set", f"model={tiny_folder}", "--set", "max_new_tokens=4"]
    assert cli("init", study, "--kind", "toy")[0] == 0
    assert "generations  2" in cli("plan", study, *small)[1]
    assert cli("run", study, *small, "--out", tmp_path / "run")[0] == 0
    assert "Ran 0 units" in cli("run", study, *small, "--out", tmp_path / "run")[2]
    assert "no interval" in cli("plan", study, *small, "--pilot", tmp_path / "run")[1]
    assert cli("export", tmp_path / "run", "--out", tmp_path / "copy")[0] == 0
    assert open_run(tmp_path / "copy").summary["n"].tolist() == [2]
    assert side_by_side([tmp_path / "run", tmp_path / "copy"]).summary["run"].tolist() == ["run", "copy"]
