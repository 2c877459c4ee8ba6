"""The run folder, and units of work that are done once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from steergauge import UserError
from steergauge.executors.runner import Runner
from steergauge.executors.unit import Unit
from steergauge.store.atomic import replacing
from steergauge.store.folder import RunFolder
from steergauge.store.results import Arrays, ResultStore


@dataclass(frozen=True)
class Inverse(Unit):
    number: int

    def run(self):
        return pd.DataFrame({"inverse": [1 / self.number], "text": ["NA"]})


def inverses(runner, *numbers):
    return [table["inverse"][0] for table in runner.run("Inverting", [Inverse(n) for n in numbers])]


def test_work_finished_before_a_failure_is_not_done_again(tmp_path):
    with pytest.raises(ZeroDivisionError):
        inverses(Runner(ResultStore(tmp_path)), 1, 2, 0, 4)
    runner = Runner(ResultStore(tmp_path))
    assert inverses(runner, 4, 2, 1, 4) == [0.25, 0.5, 1, 0.25]
    assert (runner.computed, runner.reused) == (1, 2)


def test_a_truncated_unit_is_done_again(tmp_path, caplog):
    inverses(Runner(ResultStore(tmp_path)), 2)
    (file,) = tmp_path.rglob("*.parquet")
    file.write_bytes(file.read_bytes()[:-9])
    assert inverses(Runner(ResultStore(tmp_path)), 2) == [0.5]
    assert "is damaged" in caplog.text


def test_arrays_come_back_as_they_went_in(tmp_path):
    transposed = np.arange(6, dtype=np.float32).reshape(2, 3).T
    ResultStore(tmp_path).put("abc", Arrays({"basis": transposed}, {"rank": 2}))
    stored = ResultStore(tmp_path).get("abc")
    assert stored.values["basis"].tolist() == transposed.tolist()
    assert stored.meta == {"rank": 2}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    file = tmp_path / "summary.csv"
    file.write_text("old")
    with pytest.raises(OSError, match="disk full"), replacing(file) as scratch:
        scratch.write_text("ne")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_two_writers_cannot_share_a_folder(tmp_path):
    second = RunFolder(tmp_path).writing()
    with RunFolder(tmp_path).writing(), pytest.raises(UserError, match="Another process"), second:
        pass


@pytest.mark.parametrize(
    "files",
    [
        {"summary.csv": "mine"},
        {".env": "mine"},
        {".lock": "mine"},
        {"manifest.json": '{"format_version": 1, "name": "other"}', "summary.csv": "mine"},
        {"manifest.json": "[1]"},
    ],
    ids=" ".join,
)
def test_a_folder_of_other_files_is_not_written_to(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(UserError, match=r"not a (run folder|steergauge)"), RunFolder(tmp_path).writing():
        pass
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_an_unfinished_study_cannot_be_read(tmp_path):
    RunFolder(tmp_path).begin({"model": "other"}, {"kind": "recovery"})
    with pytest.raises(UserError, match="has not finished"):
        RunFolder.open(tmp_path)


def test_a_newer_format_is_refused_by_its_version(tmp_path):
    RunFolder(tmp_path).write_manifest({"format_version": 99, "finished": True})
    with pytest.raises(UserError, match="format version 99"):
        RunFolder.open(tmp_path)


def test_units_are_readable_by_their_owner_alone(tmp_path):
    assert RunFolder(tmp_path).units().root.parent.stat().st_mode & 0o777 == 0o700
