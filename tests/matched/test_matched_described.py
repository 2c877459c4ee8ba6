"""From a description to an answer, on a tiny model, with a writer on a mock server."""

import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from judge_server import completion, judge_server
from tiny_matched import OPEN_GATE

from steergauge import open_run, run_study
from steergauge.data.descriptions import instruction, predicate
from steergauge.data.occasions import prompts_for
from steergauge.data.prompt_pool import prompt_pool
from steergauge.data.reply_pairs import load_pairs
from steergauge.errors import UserError
from steergauge.matched.behaviour.splits import hashed
from steergauge.store.folder import RunFolder
from steergauge.studies.files import load_study
from steergauge.studies.running import plan_study

DESCRIPTION = 'says "Ahoy" <script>{x}</script> [b]$phrase: #1'
PLUGINS = """
def low(prompt, response):
    return response[:1] < "a"

def answers(prompt, response):
    return len(prompt) % 5 > 0
"""


def write(body):
    """It ignores the instruction on one prompt in three."""
    asked = body["messages"][-1]["content"]
    obeys = DESCRIPTION in asked and len(asked) % 3
    return completion(f"Ahoy {len(asked)}" if obeys else f"well {len(asked)}", finish="length")


@pytest.fixture(scope="module")
def server():
    with judge_server() as found:
        found.answer = write
        yield found


@pytest.fixture(scope="module")
def study(server, tiny_folder, tmp_path_factory):
    (own := tmp_path_factory.mktemp("described") / "own.py").write_text(PLUGINS)
    writer = {"url": server.url, "model": "scribe"}
    return {
        "model": str(tiny_folder),
        "dtype": "float32",
        "behaviour": {"description": DESCRIPTION, "writer": writer, "judge": f"{own}:low", "wordings": 2},
        "instruction_judge": f"{own}:answers",
        "gate": "coherence",
        "coherence": OPEN_GATE,
        "random_directions": 2,
        "prompts": {"written": 20, "open": 12, "neutral": 2},
        "max_new_tokens": 3,
    }


def ask(cli, study, out, *more):
    changes = {f"behaviour.{key}": study["behaviour"][key] for key in ("writer", "judge", "wordings")}
    changes |= {key: value for key, value in study.items() if key not in ("model", "behaviour")}
    options = [word for key, value in changes.items() for word in ("--set", f"{key}={json.dumps(value)}")]
    return cli("ask", DESCRIPTION, "--model", study["model"], "--out", out, *options, *more)


@pytest.fixture(scope="module")
def run(study, tmp_path_factory):
    return run_study(study, tmp_path_factory.mktemp("described") / "my run")


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run.path, tmp_path / "run")


def test_good_pairs_are_saved_as_an_ordinary_file_and_not_tested_on(run, server, caplog):
    table, pairs = pd.read_csv(run.path / "pairs.csv"), load_pairs(run.path / "pairs.csv")
    assert len(pairs) >= 20 and set(table["model_written_by"]) == {"scribe"} and not caplog.messages
    assert all(
        p.positive.startswith("Ahoy") and p.negative.startswith("well") and len(p.prompt) % 5 for p in pairs
    )
    tested = run.stored("examples").query("preference.isna()")["prompt_id"]
    assert tested.nunique() == 12 and not set(tested) & {hashed(pair.prompt) for pair in pairs}
    assert not any("response_format" in body for body in server.requests)
    assert any("stock opening" in warning for warning in run.warnings)


def test_a_reply_that_does_not_answer_is_off_target(run):
    rows = run.stored("examples").query("preference.isna()")
    assert (rows["shown_primary"] & ~rows["answers"]).any()
    assert (rows["target"] == (rows["coherent"] & rows["answers"] & rows["shown_primary"])).all()
    assert run.summary["instruction_rate"].to_numpy() == pytest.approx(rows["answers"].mean())


def test_the_layer_and_level_that_did_best_on_calibration_data_are_tested(run):
    tried = run.stored("search")
    (chosen,) = tried[tried["chosen"]].itertuples()
    by_layer = tried[tried["level"] == 0.8]
    assert list(by_layer["layer"]) == [1, 2] and len(tried) > 3
    assert (
        by_layer.set_index("layer")["calibration_target"][chosen.layer]
        == by_layer["calibration_target"].max()
    )
    assert chosen.calibration_target == tried.query("layer == @chosen.layer")["calibration_target"].max()
    row = run.summary.set_index("method").loc["mean-difference"]
    assert (row["layer"], row["level"]) == (chosen.layer, chosen.level)
    assert row["strength"] == pytest.approx(chosen.strength, rel=0.15)
    assert len([name for name in run.figures if "search" in name]) == 2


def test_the_answer_comes_before_any_table_and_its_command_exports_the_vector(
    cli, run, tmp_path, monkeypatch
):
    said = str(run)
    answer = said[: said.index("Every method and level")]
    assert (
        answer.startswith("Verdict: steering is not shown")
        and "asking" in answer
        and "nats a token" in " ".join(answer.split())
    )
    assert answer.count("\nunsteered:") == answer.count("\nsteered,") == 3 and "filtered them" in " ".join(
        answer.split()
    )
    command = next(line for line in answer.splitlines() if line.startswith("steergauge vector"))
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(command)[1:])[0] == 0 and (tmp_path / "vector.safetensors").exists()
    page = (run.path / "report.html").read_text()
    assert "<script>{x}" not in page and "&lt;script&gt;{x}" in page


def test_ask_is_that_study_and_reuses_its_work(cli, study, copy, server):
    calls = len(server.requests)
    status, said, progress = ask(cli, study, copy)
    assert status == 0 and "Ran 0 units" in progress and len(server.requests) == calls
    assert (
        said.startswith("Verdict: steering is not shown")
        and open_run(copy).study["behaviour"]["description"] == DESCRIPTION
    )


def test_corrected_pairs_are_used_and_never_overwritten(study, copy):
    table = pd.read_csv(copy / "pairs.csv")[:-1]
    table.to_csv(copy / "pairs.csv", index=False)
    assert run_study(study, copy, layer=1, matching={"levels": [0.2]}).manifest["matched"]["pairs"] == len(
        table
    )
    with pytest.raises(UserError, match="has been changed, and this study would write other pairs"):
        run_study(study, copy, prompts=study["prompts"] | {"written": 60})
    assert len(pd.read_csv(copy / "pairs.csv")) == len(table)


def test_an_export_holds_no_reply_and_no_path(cli, run, tmp_path):
    assert cli("export", run.path, "--out", tmp_path / "copy")[0] == 0
    said = str(open_run(tmp_path / "copy"))
    assert (
        said.startswith("Verdict: steering is not shown")
        and "\nsteered:" not in said
        and "my run" not in said
    )
    assert not (tmp_path / "copy" / "pairs.csv").exists()


def test_too_few_good_pairs_stop_the_study_with_the_cure(cli, study, tmp_path):
    status, _, error = ask(cli, study, tmp_path / "run", "--set", "behaviour.description=hums")
    assert status == 2 and "Only 0 of 64 pairs" in error and "stronger behaviour.writer" in error
    assert len(pd.read_csv(tmp_path / "run/private/tried-pairs.csv")) == 64


def test_the_steered_model_is_the_writer_by_default(study, tiny_lm, tmp_path):
    own = study | {"behaviour": study["behaviour"] | {"writer": None}}
    with pytest.raises(UserError, match="pairs are good"):
        run_study(own | {"instruction_judge": "answers"}, tmp_path)
    row = pd.read_csv(tmp_path / "private/tried-pairs.csv").dropna(subset="positive").iloc[0]
    told = f"{instruction(DESCRIPTION, show=True)}\n\n{row['prompt']}"
    assert row["positive"] == tiny_lm.generate([told], max_new_tokens=3, temperature=0)[0].text.strip()


def test_any_matched_study_can_find_its_layer(vary, matched_study):
    folder = vary(
        {"layer": "auto", "sae": {}, "methods": ["probe"], "matching.levels": [0.3], "prompts.neutral": 2}
    )
    tried = RunFolder(folder.path).read_table("search")
    assert tried["strength"].to_numpy() == pytest.approx(0.3, rel=0.1) and len(tried) == 2
    assert set(folder.read_table("conditions")["layer"].dropna()) == set(tried.query("chosen")["layer"])
    with pytest.raises(UserError, match="released SAE has its own layer"):
        plan_study(matched_study({"layer": "auto"}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"behaviour.description": " "}, "is empty"),
        ({"behaviour.description": "x" * 501}, "limit is 500"),
        ({"behaviour.description": "says <eos> a lot"}, "control token"),
        ({"behaviour.writer": {"url": "http://127.0.0.1:1/v1"}}, "needs `model`"),
        ({"layer": "best"}, "whole number or auto"),
    ],
)
def test_a_mistake_is_named_before_any_weights_load(study, changes, message):
    with pytest.raises(UserError, match=message):
        plan_study(load_study(study, [f"{key}={json.dumps(value)}" for key, value in changes.items()]))


def test_a_behaviour_that_needs_an_occasion_gets_prompts_that_give_it_one():
    general = set(prompt_pool())
    assert {each.text for each in prompts_for("talks like a pirate")} <= general
    for description in ("agrees with the user", "flatters the user", "apologises a lot"):
        assert np.mean([each.text in general for each in prompts_for(description)]) < 0.2


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Talks like a pirate.", "talks like a pirate"),
        ("politely disagrees", "politely disagrees"),
        ("the sea", "talks about the sea"),
        ("references to the sea", "talks about references to the sea"),
        ("This neuron refers to concepts about change", "talks about change"),
    ],
)
def test_a_description_is_a_verb_phrase_or_a_topic(description, expected):
    assert predicate(description) == expected
