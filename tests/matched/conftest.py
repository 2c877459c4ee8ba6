import json

import pytest
from tiny_matched import write_study

from steergauge.executors.runner import Runner
from steergauge.store.folder import RunFolder
from steergauge.studies.files import load_study
from steergauge.studies.matched import run

BARE = {
    "seeds": [7],
    "k": [4],
    "sweeps": {},
    "matching": {"perturbation": [], "target": []},
    "controls": {"methods": []},
    "injection": {"gamma": [], "factor": []},
    "utility": {},
    "diagnostics": {"single_features": 0},
}


@pytest.fixture(scope="session")
def matched_file(tmp_path_factory, tiny_folder):
    return write_study(tmp_path_factory.mktemp("matched-inputs"), tiny_folder)


@pytest.fixture(scope="session")
def matched_study(matched_file):
    """The tiny study with `changes`, whose keys may be dotted. A bare one has only its references."""

    def study(changes=(), *, bare=False):
        values = (BARE if bare else {}) | dict(changes)
        return load_study(matched_file, [f"{key}={json.dumps(value)}" for key, value in values.items()])

    return study


@pytest.fixture(scope="session")
def conduct_matched(tmp_path_factory):
    """Runs a study, and returns its folder and runner. `store` lends it another run's finished units."""

    def conduct(study, store=None, path=None):
        folder = RunFolder(path or tmp_path_factory.mktemp("matched-run"))
        with folder.writing():
            folder.write_manifest({})
            folder.write_study(study.model_dump(mode="json"))
            runner = Runner(store or folder.units())
            run(study, folder, runner)
        return folder, runner

    return conduct


@pytest.fixture(scope="session")
def whole_run(matched_study, conduct_matched):
    return conduct_matched(matched_study())[0]


@pytest.fixture(scope="session")
def vary(matched_study, conduct_matched, whole_run):
    """The folder of a bare study with `changes`, which need not prescreen again."""
    return lambda changes: conduct_matched(matched_study(changes, bare=True), whole_run.units())[0]
