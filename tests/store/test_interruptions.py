"""Whatever stops a study, it loses no finished work and ends with the same tables."""

import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest
from small_study import results, units, write_study

from steergauge.engine.spec import ModelSpec
from steergauge.errors import missing_extra
from steergauge.store.folder import RunFolder


@pytest.fixture(scope="module")
def study(tiny_folder, tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), tiny_folder)


@pytest.fixture(scope="module")
def whole(study):
    from steergauge import run_study

    return run_study(study, study.with_name("whole")).path


def resumes(cli, study, run, whole):
    done = units(run)
    assert cli("run", study, "--out", run)[0] == 0
    assert done.items() <= units(run).items()
    assert results(run) == results(whole)
    assert not list(run.rglob("*.partial"))


def heed_ctrl_c():
    """A shell's background job ignores SIGINT, and its children would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_signals_at_random_moments(cli, study, whole, tmp_path):
    run, rng, done = tmp_path / "run", random.Random(0), {}
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        command = [sys.executable, "-m", "steergauge", "run", study, "--out", run]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c) as process:
            while len(units(run)) < len(done) + 5 and process.poll() is None:
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.01))
            process.send_signal(stop)
            assert "Traceback" not in process.communicate()[1]
        assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[stop]
        assert done.items() < units(run).items()
        done = units(run)
    resumes(cli, study, run, whole)


@pytest.mark.parametrize("writes", [3, 44])
def test_a_full_disk(cli, study, whole, tmp_path, monkeypatch, writes):
    count = itertools.count()

    def fsync(descriptor):
        if next(count) >= writes:
            os.ftruncate(descriptor, 3)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fsync)
        status, table, message = cli("run", study, "--out", tmp_path)
    assert (status, table, "No space left" in message) == (1, "", True)
    resumes(cli, study, tmp_path, whole)


def test_a_second_process_is_turned_away(cli, study, whole):
    before = results(whole)
    with RunFolder(whole).writing():
        status, _, message = cli("run", study, "--out", whole, "--set", "seed=1")
    assert (status, "Another process" in message) == (2, True)
    assert results(whole) == before


def test_a_changed_study_reuses_what_still_applies(cli, study, whole, tmp_path, monkeypatch):
    cli("run", study, "--out", tmp_path, "--set", "methods=[pca]", "--set", "max_new_tokens=5")
    cli("run", study, "--out", tmp_path, "--set", "methods=[pca]")
    reusable = {path.name for path in units(tmp_path)} & {path.name for path in units(whole)}
    message = cli("run", study, "--out", tmp_path)[2]
    assert f"Ran {len(units(whole)) - len(reusable)} units of work, and reused {len(reusable)}." in message
    assert 0 < len(reusable) < len(units(whole))
    assert results(tmp_path) == results(whole)
    monkeypatch.delattr(ModelSpec, "load")
    assert "Ran 0 units" in cli("run", tmp_path / "study.yaml", "--out", tmp_path)[2]


@pytest.fixture
def finished(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


def visible(run):
    return {path: path.read_bytes() for path in run.rglob("*.*") if "private" not in path.parts}


def test_a_failed_rerun_leaves_the_results_and_their_study(cli, study, finished, tmp_path):
    (tmp_path / "bad.py").write_text("def m(context, rank):\n    raise RuntimeError\n")
    before = visible(finished)
    assert cli("run", study, "--out", finished, "--set", f"methods=[pca, '{tmp_path}/bad.py:m']")[0] == 2
    assert visible(finished) == before


def test_results_can_be_reported_during_a_rerun(cli, finished):
    with RunFolder(finished).writing():
        status, table, message = cli("report", finished)
    assert (status, "pca" in table, "left as they are" in message) == (0, True, True)


def test_another_study_sets_the_earlier_results_aside(cli, study, whole, finished):
    message = cli("run", study, "--out", finished, "--set", "methods=[unsteered]")[2]
    assert f"earlier results are in {finished / 'earlier' / '1'}" in message
    earlier = RunFolder.open(finished / "earlier" / "1")
    assert results(earlier.path) == results(whole) and earlier.study == RunFolder(whole).study
    assert list(earlier.path.rglob("*.safetensors")) and not list(finished.glob("geometries/*/*/*"))


def test_a_cut_manifest_is_rebuilt_from_the_folders_own_study_with_its_comments(cli, whole, finished):
    (finished / "manifest.json").write_text('{"format_')
    own = finished / "study.yaml"
    own.write_text(mine := "# Why I ran this\n" + own.read_text())
    assert f"`steergauge run {own} --out {finished}`" in cli("report", finished)[2]
    assert "Ran 0 units" in cli("run", own, "--out", finished)[2]
    assert own.read_text() == mine and results(finished) == results(whole)
    assert RunFolder.open(finished).manifest["kind"] == "recovery" and not (finished / "earlier").exists()


def test_a_study_refused_before_its_first_unit_leaves_no_folder(cli, study, tmp_path, monkeypatch):
    def load(_):
        raise missing_extra("4-bit loading", "quant")

    monkeypatch.setattr(ModelSpec, "load", load)
    assert cli("run", study, "--out", tmp_path / "run")[0] == 2 and not (tmp_path / "run").exists()
