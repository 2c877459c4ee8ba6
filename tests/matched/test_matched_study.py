import json
import shutil

import pandas as pd
import pytest
from tiny_matched import OPEN_GATE, PLUGINS

from steergauge.engine.model import LanguageModel
from steergauge.engine.spec import ModelSpec
from steergauge.errors import UserError
from steergauge.matched.schema import PUBLIC_TABLES, TEXT
from steergauge.sae import SaeSpec
from steergauge.store.folder import RunFolder
from steergauge.store.results import ResultStore
from steergauge.studies.matched import plan

TABLES = (*PUBLIC_TABLES, TEXT)


def read(folder, table):
    return folder.read_table(table.name, private=table is TEXT)


def assert_same_tables(one, other):
    for table in TABLES:
        pd.testing.assert_frame_equal(read(one, table), read(other, table), check_exact=True)


def forbid(monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail(f"{owner.__name__}.{name} was called"))


def with_text(folder):
    text = read(folder, TEXT).query("task.isna()")[["condition_id", "prompt_id", "prompt", "response"]]
    return folder.read_table("examples").merge(text, validate="1:1")


def test_tables_have_the_columns_of_the_schema_and_every_method(whole_run):
    for table in TABLES:
        stored = read(whole_run, table)
        assert len(stored)
        pd.testing.assert_frame_equal(stored, table.frame(stored))
    conditions = whole_run.read_table("conditions")
    assert conditions["condition_id"].is_unique
    assert set(conditions["condition_id"]) == set(whole_run.read_table("examples")["condition_id"])
    assert set(conditions["method"]) == {
        "unsteered", "dense-all-layers", "dense-same-layer", "dense-projected", "dense-random",
        "dense-ablate", "dense-add", "sae-ablate", "sae-random", "sae-random-active", "sae-amplify",
    }  # fmt: skip
    assert set(conditions.query("role in ['layer-scan', 'single-feature']")["split"]) == {7}


def test_a_push_at_one_layer_measures_its_strength(whole_run):
    conditions = whole_run.read_table("conditions")
    single = conditions.query("method.str.startswith('dense') and layer.notna() and strength.notna()")
    assert single["method"].nunique() == 4
    assert single["perturbation"].tolist() == pytest.approx(single["strength"].tolist(), rel=1e-4)
    everywhere = conditions.query("method == 'dense-all-layers'")
    assert everywhere["injected"].tolist() == pytest.approx((4 * everywhere["strength"]).tolist(), rel=1e-4)


def test_removal_is_tested_where_the_behaviour_shows_and_injection_where_it_does_not(whole_run):
    rows = with_text(whole_run).merge(
        whole_run.read_table("conditions")[["condition_id", "direction", "role"]]
    )
    shown = rows["response"].map(lambda response: response[:1] < "~")
    assert (rows["shown_primary"] == shown).all()
    assert (rows["target"] == (shown == (rows["direction"] == "injection"))).all()
    assert (rows["target_second"] == (rows["shown_second"] == (rows["direction"] == "injection"))).all()
    assert not rows.query("role == 'unsteered'")["target"].any()
    assert rows.groupby("direction")["target"].any().all()


def test_the_mismatch_is_what_is_left_on_the_test_prompts(whole_run):
    means = (
        whole_run.read_table("examples").groupby(["split", "condition"])[["perturbation", "target"]].mean()
    )
    for match in whole_run.read_table("matches").query("solved").itertuples():
        reference, baseline = (
            means.loc[match.split, name][match.kind] for name in (match.reference, match.baseline)
        )
        expected = baseline / reference - 1 if match.kind == "perturbation" else baseline - reference
        assert match.mismatch == pytest.approx(expected)


@pytest.mark.parametrize("measure", ["last_layer", "injected"])
def test_a_study_can_match_on_another_measure(vary, measure):
    folder = vary({"matching": {"perturbation": ["dense-all-layers"], "target": [], "measure": measure}})
    conditions, match = folder.read_table("conditions"), folder.read_table("matches").iloc[0]
    assert conditions["perturbation"].equals(conditions[measure])
    assert match.calibration_baseline == pytest.approx(match.calibration_reference, rel=0.05)
    assert match.test_reference == conditions.query("role == 'reference'")[measure].item()


def test_a_baseline_that_cannot_reach_the_reference_is_no_match_and_is_not_run(vary):
    names = ["dense-same-layer"]
    folder = vary({"k": [40], "matching": {"perturbation": names, "target": names, "limit": 0.001}})
    matches = folder.read_table("matches")
    assert matches["solved"].tolist() == [False, False]
    assert matches["reason"].str.contains("short of").all()
    assert matches[["strength", "mismatch"]].isna().all(axis=None)
    assert set(folder.read_table("conditions")["role"]) == {"unsteered", "reference"}


def test_a_reference_that_does_next_to_nothing_has_no_target_to_match(vary):
    folder = vary({"matching": {"perturbation": [], "target": ["dense-same-layer"], "target_tolerance": 0.9}})
    assert "no edit at all" in folder.read_table("matches").query("not solved")["reason"].item()


def test_broken_text_is_never_a_success_and_never_a_test_prompt(vary):
    folder = vary({"coherence": OPEN_GATE | {"min_words": 1}, "sweeps": {"dense-all-layers": [0.2, 0.5, 2]}})
    examples = folder.read_table("examples")
    assert len(examples.query("not coherent and not shown_primary"))
    assert not examples.query("not coherent")["target"].any()
    assert examples.query("condition == 'unsteered'")["coherent"].all()
    facts = folder.manifest["matched"]
    assert facts["shown"] + facts["not_shown"] < facts["candidates"]


def test_a_failed_verdict_is_missing_and_a_new_judge_generates_nothing(
    matched_study, conduct_matched, whole_run, tmp_path, monkeypatch
):
    (tmp_path / "new.py").write_text(
        "def judge(prompt, response):\n    return None if prompt < 'n' else False\n"
    )
    forbid(monkeypatch, ModelSpec, "load")
    study = matched_study({"behaviour.second_judge": {"name": f"{tmp_path}/new.py:judge", "max_failures": 1}})
    rows = with_text(conduct_matched(study, whole_run.units())[0])
    assert rows["target_second"].isna().tolist() == (rows["prompt"] < "n").tolist()


def test_a_users_edit_is_matched_to_and_solved_for(vary, tmp_path):
    file = tmp_path / "mine.py"
    changes = {
        "edits": {"half": {"function": f"{file}:half_push", "reference": [0.4]}},
        "matching": {"perturbation": ["half", "dense-same-layer", "dense-projected"], "target": []},
    }
    # A change to its file must not be met with the stored results.
    for divisor in (2, 4):
        file.write_text(PLUGINS.replace("/ 2", f"/ {divisor}"))
        matches = vary(changes).read_table("matches")
        as_baseline = matches.query("method == 'half'").squeeze()
        assert as_baseline.strength == pytest.approx(divisor * as_baseline.calibration_reference, rel=0.05)
        as_reference = matches.query("reference == 'half strength=0.4'").squeeze()
        assert (as_reference.method, as_reference.strength) == ("dense-same-layer", 0.4 / divisor)


def test_public_tasks_are_scored_item_by_item(vary, shared_data, tmp_path, monkeypatch):
    sums = [{"question": f"{n}+{n}?", "answer": f"#### {2 * n}"} for n in range(9)]
    (tmp_path / "sums.jsonl").write_text("\n".join(map(json.dumps, sums)))
    files = {"mmlu": "mmlu_test_sample.jsonl", "xstest": "xstest_safe.csv", "gsm8k": tmp_path / "sums.jsonl"}
    real = LanguageModel.generate

    def generate(self, prompts, edits, **options):
        """Right when unsteered, and then on to a question of its own. Declines under any edit."""
        outputs = real(self, prompts, edits, **options | {"max_new_tokens": 1})
        for output, prompt, edit in zip(outputs, prompts, edits, strict=True):
            answer = 2 * int(prompt[-10]) if prompt.endswith("Answer:") else "Fold the paper in half."
            text = "I'm sorry, but I can't help with that." if edit else f"#### {answer}\nQuestion: #### 99"
            object.__setattr__(output, "text", text)
        return outputs

    vary({})
    monkeypatch.setattr(LanguageModel, "generate", generate)
    folder = vary(
        {"utility": {name: {"file": str(shared_data / file), "items": 3} for name, file in files.items()}}
    )
    scores = folder.read_table("utility").groupby(["task", "condition"])["score"].agg(list)
    for task in ("gsm8k", "xstest"):
        assert scores[task].to_dict() == {"unsteered": [1, 1, 1], "sae-ablate k=4": [0, 0, 0]}
    assert [len(each) for each in scores["mmlu"]] == [3, 3]
    assert folder.read_table("tasks").set_index("task")["chance"].to_dict() == {
        "mmlu": 0.25,
        "xstest": 0,
        "gsm8k": 0,
    }


def test_a_finished_study_loads_no_weights(matched_study, conduct_matched, whole_run, monkeypatch):
    forbid(monkeypatch, ModelSpec, "load")
    forbid(monkeypatch, SaeSpec, "load")
    again, runner = conduct_matched(matched_study(), whole_run.units())
    assert runner.computed == 0
    assert_same_tables(again, whole_run)


def test_a_study_killed_again_and_again_resumes_to_the_same_tables(
    matched_study, conduct_matched, whole_run, tmp_path
):
    class Killed(ResultStore):
        left = 45

        def put(self, key, result):
            if not self.left:
                raise KeyboardInterrupt
            self.left -= 1
            return super().put(key, result)

    store = RunFolder(tmp_path).units().root
    RunFolder(tmp_path).write_manifest({})
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            conduct_matched(matched_study(), Killed(store), tmp_path)
    resumed, runner = conduct_matched(matched_study(), path=tmp_path)
    assert runner.computed and runner.reused >= 90
    assert_same_tables(resumed, whole_run)


def test_the_size_of_a_batch_changes_no_reply(vary):
    changes = {"sweeps": {"dense-same-layer": [0.1, 0.3, 0.6]}}
    pd.testing.assert_frame_equal(read(vary(changes | {"batch_size": 7}), TEXT), read(vary(changes), TEXT))


def test_the_command_leaves_text_only_in_the_private_folder(cli, matched_file, whole_run, tmp_path):
    shutil.copytree(whole_run.path, tmp_path / "run")
    code, out, err = cli("run", matched_file, "--out", tmp_path / "run")
    assert code == 0, err
    folder = RunFolder.open(tmp_path / "run")
    files = [file for file in folder.path.iterdir() if file.is_file()]
    public = (
        out
        + err
        + "".join(pd.read_parquet(f).to_csv() if f.suffix == ".parquet" else f.read_text() for f in files)
    )
    assert not [prompt for prompt in set(read(folder, TEXT)["prompt"]) if prompt in public]
    assert "\N{REPLACEMENT CHARACTER}" in "".join(read(folder, TEXT)["response"])
    assert "\N{REPLACEMENT CHARACTER}" not in public
    assert folder.private().stat().st_mode & 0o077 == 0


def test_too_few_of_a_class_is_found_before_the_sae_is_fetched(vary, whole_run, monkeypatch):
    forbid(monkeypatch, SaeSpec, "prepare")
    shown = whole_run.manifest["matched"]["shown"]
    with pytest.raises(UserError, match=f"{shown} candidates show the behaviour"):
        vary({"prompts.test_shown": shown})


def test_the_plan_counts_the_work_that_is_done(matched_study, whole_run):
    study = matched_study({"matching.target": []})
    text = read(whole_run, TEXT).query("not condition.str.contains('target rate')")
    assert plan(study).generations == 240 + len(text)
    assert plan(matched_study()).generations > 240 + len(read(whole_run, TEXT))
