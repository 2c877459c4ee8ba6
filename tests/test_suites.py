"""One study over behaviours and models."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata

from steergauge import UserError, open_run, run_study
from steergauge.engine.spec import ModelSpec
from steergauge.studies.files import load_study
from steergauge.studies.suite import ranks


@pytest.fixture(scope="module")
def suite(tiny_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    for word in ("YES", "ah"):
        rows = [(f"wombat {n}", f"{word} {n}", f"no {n * 7}") for n in range(15)]
        pd.DataFrame(rows, columns=["prompt", "positive", "negative"]).to_csv(
            folder / f"{word}.csv", index=False
        )
    study = {
        "dtype": "float32",
        "behaviour": {"goal": "induce", "instruction": "Quokka now."},
        "methods": ["mean-difference", "lora", "prompting"],
        "matching": {"measure": "kl", "levels": [0.3]},
        "lora": {"steps": 2, "batch": 2, "rank": 2, "rate": 0.02},
        "prompts": {"neutral": 2},
        "max_new_tokens": 3,
    }
    behaviours = [{"name": name, "pairs": str(folder / f"{name}.csv")} for name in ("YES", "absent", "ah")]
    behaviours[2]["goal"] = "remove"
    models = [str(tiny_folder), str(shutil.copytree(tiny_folder, folder / "twin"))]
    return {"kind": "suite", "study": study, "models": models, "behaviours": behaviours}


@pytest.fixture(scope="module")
def run(suite, tmp_path_factory):
    loads, load = [], ModelSpec.checkpoint
    ModelSpec.release()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ModelSpec, "checkpoint", lambda spec: loads.append(spec.name) or load(spec))
        found = run_study(suite, tmp_path_factory.mktemp("suite-run") / "run")
    assert loads == suite["models"]
    return found


def test_each_row_is_an_ordinary_runs_and_a_failure_stops_no_other(run):
    runs = run.manifest["runs"]
    assert ["absent.csv" in each.get("failure", "") for each in runs] == [False, True, False] * 2
    assert "2 of 6 runs failed" in run.warnings[0] and "prompting is not matched" in run.warnings[1]
    for entry, sign in ((runs[3], 1), (runs[5], -1)):
        own = open_run(run.path / entry["folder"]).summary.set_index("method")["preference"]
        cells = (
            run.tables["by_behaviour"]
            .set_index(["model", "behaviour"])
            .loc[entry["model"], entry["behaviour"]]
        )
        assert cells.to_dict() == (sign * own).to_dict()


def test_it_plans_resumes_and_exports(run, suite, cli, tmp_path):
    (file := tmp_path / "suite.yaml").write_text(json.dumps(suite))
    status, plan, _ = cli("plan", file)
    assert status == 0 and plan.count("runs         2") == 2 and "'absent' will fail" in plan
    status, table, log = cli("run", file, "--out", shutil.copytree(run.path, tmp_path / "again"))
    assert (status, table.strip(), log.count("Ran 0 units")) == (0, str(run).strip(), 4)
    assert cli("export", run.path, "--out", tmp_path / "copy")[0] == 0
    assert open_run(tmp_path / "copy").summary.equals(run.summary)
    assert "Quokka" not in (tmp_path / "copy" / "study.yaml").read_text()


def test_workers_give_the_same_table(run, suite, tmp_path):
    shared = run_study(suite, tmp_path / "run", workers=2, models=suite["models"][:1])
    assert shared.summary.equals(run.summary[: len(shared.summary)]) and len(shared.summary) == 8


def test_if_every_run_fails_the_cause_is_the_error(suite, tmp_path):
    with pytest.raises(UserError, match=r"Every run of the suite failed.*Unknown key 'layr'"):
        run_study(suite, tmp_path / "run", settings={"layr": 1})


def test_a_table_is_filtered_and_sampled_whatever_its_order(tmp_path):
    def drawn(rows, count):
        (tmp_path / "d.csv").write_text("\n".join(["Description;Genre", *rows]))
        table = {"table": str(tmp_path / "d.csv"), "where": {"genre": "text"}, "sample": count}
        return [each.behaviour for each in load_study({"study": "ask", "behaviours": table}).members()]

    rows = [f"../topic {n};{'Text' if n % 2 else 'code'}" for n in range(20)]
    assert drawn(rows, 3) == drawn(rows[::-1], 5)[:3] and all(int(name[-1]) % 2 for name in drawn(rows, 10))
    with pytest.raises(UserError, match="only 10 such"):
        drawn(rows, 11)


def planted(effects, models=("m",)):
    rows = [
        (model, str(behaviour), method, value)
        for model in models
        for behaviour, own in enumerate(effects)
        for method, value in zip("abc", own, strict=True)
    ]
    return pd.DataFrame(rows, columns=["model", "behaviour", "method", "target_rate"]).assign(kl=1.0)


def test_ranks_are_scipys_and_a_second_model_is_no_more_behaviours():
    effects = np.random.default_rng(0).uniform(0, 0.3, (12, 3)).round(1) + np.array([0.5, 0, 0])
    one, two = (ranks.mean_ranks(planted(effects, models)).query("model == 'all'") for models in ("m", "mn"))
    assert one.set_index("method")["mean_rank"][list("abc")].tolist() == pytest.approx(
        rankdata(-effects, axis=1).mean(0)
    )
    np.testing.assert_allclose(two[["low", "high"]], one[["low", "high"]])
    assert ranks.differences(planted(effects))["outcome"].tolist() == ["wins", "wins", "inconclusive"]
    assert set(ranks.differences(planted(effects[:5], "mn"))["outcome"]) == {"inconclusive"}


def test_a_gap_in_rates_stays_within_one():
    skewed = np.array([0.02, 0.03, 0.01, 0.04, 0.02, 0.0, 0.3, 0.9])[:, None] * [1, 0, 0.01]
    assert ranks.differences(planted(skewed))["high"].max() == 1


def test_a_method_that_reached_only_the_easy_behaviours_is_shown_to_lose_on_them():
    easy = [(0.6 + step / 100, 0.9 + step % 3 / 100, 0.0) for step in range(8)]
    reached = planted(easy + [(np.nan, 0.0, 0.0)] * 8).dropna()
    gaps = ranks.differences(reached).set_index(["first", "second"])
    assert gaps.loc[("b", "a"), ["outcome", "behaviours"]].tolist() == ["wins", 8]


def test_only_what_suits_any_behaviour_is_carried_over():
    def behaviour(own, other):
        suite = load_study({"study": {"model": "m", "behaviour": own}, "behaviours": [other]})
        return suite.members()[0].keys["behaviour"]

    general = {"goal": "remove", "judge": {"model": "large"}}
    assert (
        behaviour({"description": "hums", "instruction": "Hum."} | general, "sings")
        == {"description": "sings"} | general
    )
    assert behaviour({"pairs": "a.csv", "goal": "induce", "judge": "a.py:f"}, {"pairs": "b.csv"}) == {
        "pairs": "b.csv",
        "goal": "induce",
    }
