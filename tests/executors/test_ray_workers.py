"""Real Ray clusters, on loopback."""

import json
import sys
from functools import partial
from types import SimpleNamespace

import pytest
from small_study import results, write_study

from steergauge import UserError, run_study
from steergauge.engine import incidents
from steergauge.engine.spec import ModelSpec
from steergauge.executors.cluster import ray_workers, start_on_loopback
from steergauge.plugins import Function


def test_two_workers_give_one_processs_table_though_one_is_killed(cli, tiny_folder, tmp_path):
    study = write_study(tmp_path, tiny_folder)
    alone = cli("run", study, "--out", tmp_path / "alone")
    (tmp_path / "trap").touch()
    shared = cli("run", study, "--out", tmp_path / "shared", "--workers", 2)
    assert (tmp_path / "sprung").exists()
    assert shared[:2] == (0, alone[1]), shared[2]
    assert results(tmp_path / "shared") == results(tmp_path / "alone")
    assert len(json.loads((tmp_path / "shared" / "manifest.json").read_text())["workers"]) == 2


def test_a_joined_cluster_is_sent_files_and_reports_a_users_mistake(tiny_folder, tmp_path):
    import ray

    (file := tmp_path / "mine.py").write_text("def run():\n    return 7\ndef fail():\n    return 1 / 0\n")
    units = {name: SimpleNamespace(run=Function.named(f"{file}:{name}")) for name in ("run", "fail")}
    start_on_loopback(ray)
    try:
        with ray_workers(ModelSpec.resolve(tiny_folder), 1, None) as workers:
            workers._sender.pack(units["run"])
            file.rename(tmp_path / "gone")
            file.write_text("# another machine's file of the same name")
            assert dict(workers.run({"key": units["run"]})) == {"key": 7}
            with incidents.listening((met := []).append):
                dict(workers.run({"key": SimpleNamespace(run=partial(incidents.report, "Halved."))}))
            assert met == ["Halved."]
            with pytest.raises(UserError, match=r"^mine.py:fail raised ZeroDivisionError.* line 4"):
                dict(workers.run({"key": units["fail"]}))
        assert ray.is_initialized()
    finally:
        ray.shutdown()


def test_without_ray_the_install_command_is_named(cli, tiny_folder, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    status, _, message = cli(
        "run", write_study(tmp_path, tiny_folder), "--out", tmp_path / "a", "--workers", 2
    )
    assert (status, "[ray]" in message, (tmp_path / "a").exists()) == (2, True, False)


def test_a_loaded_model_cannot_go_to_workers(tiny_lm, tmp_path):
    with pytest.raises(UserError, match="load the model themselves"):
        run_study("recovery-demo", tmp_path, model=tiny_lm, workers=2)
