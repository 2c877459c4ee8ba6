import numpy as np
import pytest

from steergauge.data.concepts import load_concept
from steergauge.errors import UserError
from steergauge.executors.runner import Runner
from steergauge.geometry import load_geometry
from steergauge.report.recovery import compose
from steergauge.store.folder import RunFolder
from steergauge.studies.recovery import plan, run

METHOD = """
from steergauge.geometry import Points

def first(context):
    return Points(context.activations.values[:1])
"""
JUDGE = """
def rate(prompt, response, concept):
    return {"concept": 1, "fluency": 2, "instruction": 2, "entities": []}
"""


@pytest.fixture
def own(tmp_path, monkeypatch, study_of, tiny_lm):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tools.csv").write_text("instance\nsaw\ndrill\nchisel\nwrench\npliers\n")
    (tmp_path / "mine.py").write_text(METHOD)
    (tmp_path / "judge.py").write_text(JUDGE)
    np.save("vector.npy", np.eye(tiny_lm.width)[0])
    settings = {
        "concepts": "tools.csv",
        "methods": "mine.py:first",
        "vectors": {"theirs": {"file": "vector.npy", "layers": 2}},
        "judge": "judge.py:rate",
        "alphas": 0.5,
        "splits": 1,
        "per_concept": {"tools.csv": {"alphas": 0.25}},
        "only_on": {"first": "tools"},
    }
    return lambda **changes: study_of(**settings | changes)


def conduct(study):
    folder = RunFolder("run")
    with folder.writing():
        folder.begin(study.model_dump(mode="json"), {})
        run(study, folder, runner := Runner(folder.units()))
    return folder, runner.computed


def test_a_table_a_function_and_a_vector_go_by_short_names_and_by_their_contents(own, tmp_path, tiny_lm):
    folder, _ = conduct(own())
    assert compose(folder).summary[["concept", "method"]].values.tolist() == [
        ["tools", "first"],
        ["tools", "theirs"],
    ]
    conditions = folder.read_table("conditions").set_index("method")
    assert set(conditions["alpha"]) == {0.25}

    def point(method):
        return load_geometry(folder.path / conditions.at[method, "geometry"]).vectors

    assert point("theirs").nonzero()[1].tolist() == [0]
    assert conduct(own())[1] == 0

    np.save("vector.npy", np.eye(tiny_lm.width)[1])
    (tmp_path / "mine.py").write_text(METHOD.replace(":1]", ":2]"))
    conduct(own())
    assert point("theirs").nonzero()[1].tolist() == [1]
    assert len(point("first")) == 2

    (tmp_path / "tools.csv").write_text("instance\nsaw\ndrill\nchisel\nwrench\nmallet\n")
    assert conduct(own())[1] > 0
    assert set(folder.read_table("splits")["instance"]) == {
        i.name for i in load_concept("tools.csv").instances
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layer": 1}, "vectors.theirs is for layer 2"),
        ({"vectors": {"pca": {"file": "vector.npy", "layers": 2}}}, "built-in method"),
        ({"vectors": {"first": {"file": "vector.npy", "layers": 2}}}, "reported as 'first'"),
        ({"concepts": ["tools.csv", "./tools.csv"]}, "reported as 'tools'"),
    ],
)
def test_a_clash_is_named_by_the_plan(own, changes, message):
    with pytest.raises(UserError, match=message):
        plan(own(**changes))
