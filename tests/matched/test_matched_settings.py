import pytest

from steergauge.engine.spec import ModelSpec
from steergauge.errors import UserError
from steergauge.studies.files import load_study
from steergauge.studies.matched import plan

MISTAKEN = """
from steergauge import Add

def says_no(prompt, response):
    return "no"

def vector(contrast, strength):
    return contrast.directions[0]

def narrow(contrast, strength):
    return Add([0], [1.0, 2.0], strength)

def unnamed():
    return {"judge": lambda prompt, response: True}

def misspelt():
    return {"prompt": []}

def unjudged():
    return {"prompts": []}

def numbers():
    return {"prompts": [1], "judge": "refusal", "second_judge": "uptake"}
"""


@pytest.fixture(autouse=True)
def _no_weights(monkeypatch):
    monkeypatch.setattr(ModelSpec, "load", lambda _: pytest.fail("weights were loaded"))


def own(function):
    return {"edits": {"mine": {"function": function, "reference": [1]}}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seeds": []}, "'seeds' is empty"),
        ({"seeds": [7, 7]}, "7 is listed twice"),
        ({"k": [0]}, r"k\[0\]"),
        ({"k": [65]}, "top 65 features, and the SAE has 64"),
        ({"controls.k": [33]}, r"at most \[32\]"),
        ({"layer": 3}, "reads layer 1, not layer 3"),
        ({"diagnostics.layers": [4]}, "Layer 4 is out of range"),
        ({"injection.factor": [0.5]}, "greater than 1"),
        ({"matching.target": ["dense-same-layr"]}, "Did you mean 'dense-same-layer'"),
        ({"sweeps": {"sae-ablate": [1]}}, "Unknown method under 'sweeps'"),
        ({"utility": {"mlmu": None}}, "Did you mean 'mmlu'"),
        ({"utility": {"mmlu": {"file": "absent.csv"}}}, "absent.csv"),
        ({"coherence.min_word": 2}, "Did you mean 'min_words'"),
        ({"coherence.max_repeated": 50}, "share from 0 to 1"),
        ({"prompts.test_shown": 500}, "need 551 prompts in all.*has 240"),
        ({"max_new_tokens": 5000}, "pool.csv.*the model takes 2,048"),
        ({"behaviour.judge": "refusal", "behaviour.second_judge": "refusal"}, "Both judges"),
        ({"behaviour.judge": "coherence"}, "does not say whether"),
        ({"behaviour.judge": "mistaken.py"}, "file.py:function"),
        ({"behaviour.judge": "mistaken.py:says_no"}, "returned a str"),
        ({"behaviour": "mistaken.py:unnamed"}, "is a lambda"),
        ({"behaviour": "mistaken.py:misspelt"}, "Did you mean 'prompts'"),
        ({"behaviour": "mistaken.py:unjudged"}, "gives no 'judge'"),
        ({"behaviour": "mistaken.py:numbers"}, "list of texts"),
        ({"behaviour.prompts": {"datset": "a/b"}}, "Did you mean 'dataset'"),
        ({"prompts.candidates": 10**6}, "less than or equal to 50000"),
        ({"seeds": list(range(100)), "k": list(range(1, 61)), "utility.cloze": {}}, "limit is 2,000,000"),
        ({"edits": {"mine": {"reference": [1]}}}, "a 'function' or a 'vector'"),
        ({"edits": {"mine": {"vector": {"file": "absent.npy"}, "reference": [1]}}}, "no vector file"),
        ({"behaviour.prompts": "two.csv"}, "names 2 template"),
        (own("absent.py:edit"), "does not exist"),
        (own("broken.py:edit"), "SyntaxError"),
        (own("mistaken.py:edit"), "defines no function 'edit'"),
        (own("mistaken.py:vector"), "returned a ndarray"),
        (own("mistaken.py:narrow"), "narrow.*2 entries"),
        ({"edits": {"mine": {"function": "mistaken.py:narrow"}}}, "would never run"),
        ({"edits": {"sae-ablate": {"function": "mistaken.py:narrow"}}}, "name of a built-in method"),
    ],
)
def test_a_mistake_is_named_before_any_weights_load(matched_study, tmp_path, monkeypatch, changes, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mistaken.py").write_text(MISTAKEN)
    (tmp_path / "broken.py").write_text("def edit(")
    (tmp_path / "two.csv").write_text("prompt,template\n" + "".join(f"Say {n},t{n % 2}\n" for n in range(99)))
    with pytest.raises(UserError, match=message):
        plan(matched_study(changes))


def test_a_resolved_study_file_reads_back_the_same(matched_study, whole_run):
    assert load_study(whole_run.path / "study.yaml") == matched_study()


def test_the_demo_fits_the_built_in_pool(tiny_folder):
    demo = plan(
        load_study("matched-demo", [f"model={tiny_folder}", "layer=1", "diagnostics.layers=[]", "k=[64]"])
    )
    assert demo.new_tokens == 32 * demo.generations
