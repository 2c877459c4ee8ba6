"""Results replace earlier ones whole or not at all, wherever a rerun stops."""

import itertools
import os
import shutil

import pytest

from steergauge import UserError
from steergauge.store.folder import RunFolder
from steergauge.store.staging import Staging
from steergauge.studies.rerunning import resolved, tops_up

USERS = {"notes.txt": "mine", "tables/mine.csv": "mine", "audit.parquet": "labels"}


def files(version):
    shared = ["summary.csv", "tables/both.csv", "private/text.parquet"]
    own = [f"tables/{version}.csv", f"{version}.parquet", f"geometries/days/0/{version}.safetensors"]
    return dict.fromkeys(shared + own, version)


def run(path, version, *, keep=False, fits=False):
    folder = RunFolder(path)
    staging = Staging(folder)
    with folder.writing(), staging.running({"name": version}, {"kind": "any"}, ["audit"]) as staged:
        for name, text in files(version).items():
            staged.write_text(name, text)
        staged.update_manifest(finished=True, version=version)
        if keep:
            staging.keep_earlier_results()
        staging.swap_in(edited_study_fits=fits)


def held(path):
    names = {file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()}
    return {name: (path / name).read_text() for name in names & {*files("old"), *files("new"), *USERS}}


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    run(tmp_path / "run", "old")
    for name, text in USERS.items():
        (tmp_path / "run" / name).write_text(text)
    return tmp_path / "run"


def test_a_kill_before_any_change_on_disk_leaves_the_old_results_or_the_new(old, tmp_path, monkeypatch):
    """A copy of the folder at such a moment is what a kill would have left."""
    moments, copying = [], []

    def watched(change):
        def call(*arguments, **options):
            if not copying:
                copying.append(True)
                moments.append(shutil.copytree(old, tmp_path / str(len(moments))))
                copying.clear()
            return change(*arguments, **options)

        return call

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        run(old, "new", keep=True)
    versions = []
    for moment in [*moments, old]:
        folder = RunFolder.open(moment)
        versions.append(version := folder.manifest["version"])
        assert held(moment) == files(version) | USERS and folder.study == {"name": version}
        assert version == "old" or held(moment / "earlier" / "1").items() >= files("old").items()
    assert [version for version, _ in itertools.groupby(versions)] == ["old", "new"]
    assert (old / "earlier" / "1" / "private").stat().st_mode & 0o777 == 0o700


def test_a_disk_that_fills_at_any_write_leaves_the_old_results(old, monkeypatch):
    for room in itertools.count():
        writes = itertools.count()

        def fsync(_, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError("No space left")

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            run(old, "new", keep=True)
            break
        except OSError:
            assert held(old) == files("old") | USERS and not (old / "earlier").exists()
    assert room > 15 and held(old) == files("new") | USERS


def test_another_studys_tables_go_though_the_folder_has_no_list_of_them(old):
    (old / "private" / "written.txt").unlink()
    run(old, "new", keep=True)
    assert {path.name for path in old.glob("tables/*")} == {"both.csv", "new.csv"}
    assert {path.name for path in old.glob("earlier/1/tables/*")} == {"both.csv", "old.csv", "mine.csv"}


def test_a_reader_that_is_overtaken_by_a_rerun_reads_again(old):
    def read():
        if (first := (old / "summary.csv").read_text()) == "old":
            run(old, "new")
        return first, (old / "tables" / "both.csv").read_text()

    assert RunFolder.open(old).reading(read) == ("new", "new")


@pytest.mark.parametrize(("fits", "place"), [(True, "study.yaml"), (False, "study-edited-1.yaml")])
def test_an_edited_study_file_is_kept(old, fits, place):
    (old / "study.yaml").write_text(mine := "name: new  # next time\n")
    assert RunFolder(old).study == {"name": "old"}
    run(old, "new", fits=fits)
    assert (old / place).read_text() == mine and RunFolder(old).study == {"name": "new"}


@pytest.mark.parametrize("text", ["", "name: [", "nam: cut", "- name"])
def test_a_damaged_study_file_is_done_without_or_named(old, text):
    (old / "study.yaml").write_text(text)
    assert RunFolder(old).study["name"] == "old"
    shutil.rmtree(old / "private")
    with pytest.raises(UserError, match=r"study\.yaml.*Repeat `steergauge run`"):
        RunFolder(old).study["name"]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, True),
        ({"methods": ["pca", "spline"], "splits": 3, "test": {"samples": 8}}, True),
        ({"judge": "own.py:rate"}, True),
        ({"splits": 1}, False),
        ({"methods": ["spline"]}, False),
        ({"concepts": ["animals"]}, False),
        ({"model": "another"}, False),
        ({"layer": 3}, False),
    ],
)
def test_only_more_of_the_same_study_is_a_top_up(tmp_path, changes, expected):
    study = dict(model="m", concepts=["days"], methods=["pca"], layer=2, splits=2, test={"samples": 4})
    earlier, later = RunFolder(tmp_path / "a"), RunFolder(tmp_path / "b")
    earlier.write_study(study)
    later.write_study(resolved(study | changes))
    assert later.study and tops_up(earlier, later) == expected
