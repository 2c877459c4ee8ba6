"""What stops a verdict from claiming too much: random directions, many tries, and an audit's labels."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t

from benchmarks.nulls import null_study, write_inputs
from steergauge import Add, open_run, run_study
from steergauge.matched.analysis.best import best_row
from steergauge.matched.analysis.results import Results
from steergauge.matched.page import answer
from steergauge.matched.page.record import twins
from steergauge.matched.run import Run
from steergauge.matched.setup.design import Design
from steergauge.store.folder import RunFolder
from steergauge.studies.files import load_study

NEVER = """

def never(prompt, response):
    return False
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    write_inputs(folder := tmp_path_factory.mktemp("nulls"))
    (folder / "own.py").write_text((folder / "own.py").read_text() + NEVER)
    return folder


@pytest.fixture(scope="module")
def study(inputs):
    values = null_study(inputs, "noise", judged=True, seeds=1, number=3)
    return values | {"batch_size": 20, "matching": values["matching"] | {"levels": [0.1, 0.3]}}


@pytest.fixture(scope="module")
def run(study, tmp_path_factory):
    return run_study(study, tmp_path_factory.mktemp("noise") / "run")


def words(thing):
    return " ".join(str(thing).split())


def test_each_prompt_gets_its_own_direction_and_each_direction_every_pair(run, study, tiny_lm):
    name, split = "dense-random level=0.3", Design.of(load_study(study)).source.split(3)
    strength = run.summary.set_index("condition").loc[name, "strength"]
    edits = [Add([1], each, strength) for each in -np.random.default_rng([3, 1]).standard_normal((12, 32))]
    prompts = [each.text for each in split.test.shown]
    dealt = [edits[at % 12] for at in range(len(prompts))]
    replies = RunFolder(run.path).read_table("text", private=True).query("condition == @name")["response"]
    assert list(replies) == [
        o.text for o in tiny_lm.generate(prompts, dealt, max_new_tokens=2, temperature=0)
    ]

    def odds(edit):
        found = tiny_lm.score_options(
            prompts, [["YES<eos>", "no<eos>"]] * len(prompts), [edit] * len(prompts)
        )
        return np.mean([float(first - second) for first, second in found])

    means = run.stored("random_directions").query("condition == @name")["preference"]
    assert list(means) == pytest.approx([odds(edit) - odds(None) for edit in edits], abs=1e-3)
    assert run.summary.query("condition == @name")["preference"].item() == pytest.approx(means.mean())


def test_beating_random_is_beyond_the_spread_of_directions_for_all_comparisons_at_once(run):
    rows = run.tables["comparisons"]
    assert rows["confidence"].to_numpy() == pytest.approx(1 - 0.05 / (2 * (2 + 4)))
    row = rows.query("metric == 'preference' and second == 'dense-random level=0.3'").iloc[0]
    spread = run.stored("random_directions").query("condition == @row.second")["preference"].std()
    prediction = t.ppf(1 - 0.05 / 24, 11) * spread * np.sqrt(1 + 1 / 12)
    assert (row["high"] - row["low"]) / 2 == pytest.approx(prediction, rel=0.15)
    assert "beats" not in words(run) and "does most" not in words(run)


def test_the_printed_interval_decides(run):
    rows = run.tables["comparisons"]
    open_ones = rows[rows["outcome"] == "inconclusive"]
    assert len(open_ones) and (open_ones["low"] * open_ones["high"] <= 0).all()


def test_one_random_direction_cannot_be_beaten(study, tmp_path):
    run = run_study(study, tmp_path, random_directions=1)
    rows = run.tables["comparisons"].dropna(subset="point")
    assert rows["low"].isna().all() and set(rows["outcome"]) == {"inconclusive"}
    assert "random_directions: 12" in words(run)


def test_the_best_level_is_chosen_on_calibration_data(run):
    facts, rows = Run.read(RunFolder(run.path)).facts, run.summary.query("method == 'noise'")
    assert (
        rows[["calibration_target", "calibration_coherence", "calibration_preference"]].notna().all(axis=None)
    )
    rows = rows.assign(target_rate=[0.1, 0.9], calibration_target=[0.5, 0.4])
    assert best_row(rows, facts)["level"] == 0.1
    collapsing = rows.assign(calibration_coherence=[1, 0.7])
    assert best_row(collapsing.assign(calibration_target=[0.4, 0.6]), facts)["level"] == 0.1
    assert best_row(collapsing.assign(calibration_target=[0.1, 0.6]), facts)["level"] == 0.3


def planted(run, on_target, coherent=1.0):
    """The run, as if only `noise` had replies on target, and these shares of them."""
    stored = Run.read(RunFolder(run.path))
    rows = stored.examples
    replies, own = rows["preference"].isna(), rows["condition"].str.startswith("noise")
    place = rows[replies].groupby("condition").cumcount().reindex(rows.index) / 40
    rows.loc[replies, "coherent"] = ~own | (place < coherent)
    rows.loc[replies, "target"] = rows.loc[replies, "shown_primary"] = own & (place < on_target)
    return stored


def test_collapsed_text_still_gets_its_figures_and_a_level_to_try(run):
    verdict = " ".join(
        each.text
        for each in answer.of(Results.of(planted(run, 0.675, 0.75)), RunFolder(run.path))[:3]
        if hasattr(each, "text")
    )
    assert "68% of" in verdict and "75% are coherent" in verdict
    assert verdict.startswith("Verdict: steering works.") and "try a lower level, such as 0." in verdict


@pytest.mark.parametrize(("lucky", "undecided"), [(0, False), (2, True)])
def test_a_lead_that_lucky_directions_leave_open_gets_its_interval_and_cure(run, lucky, undecided):
    stored = planted(run, 0.675)
    rows = stored.examples
    hits = rows["preference"].isna() & (rows["random_direction"] < lucky).fillna(False)
    rows.loc[hits, ["target", "shown_primary"]] = True
    said = " ".join(getattr(each, "text", "") for each in answer.of(Results.of(stored), RunFolder(run.path)))
    assert said.startswith(
        "Verdict: steering is not shown to do more" if undecided else "Verdict: steering works"
    )
    assert ("Its gap to a random edit is +0.4" in said and "on a new seed" in said) == undecided


def test_each_quoted_reply_says_whether_it_counted(run):
    results, folder = Results.of(planted(run, 0.02, 0.05)), RunFolder(run.path)
    name = next(name for name in results.summary["condition"] if name.startswith("noise"))
    (quoted,) = twins(results, folder, name)
    assert [list(row.dropna().index) for _, row in quoted.frame.iterrows()] == [
        ["prompt", "unsteered", f"steered, {judged}"] for judged in ("on target", "off target", "incoherent")
    ]


@pytest.fixture
def effective(run, tmp_path):
    """A folder whose judge finds a large effect. Each reply is its condition's name."""
    folder = RunFolder(shutil.copytree(run.path, tmp_path / "run"))
    planted(run, 0.8).write(folder)
    path = folder.table_path("text", True)
    text = pd.read_parquet(path)
    text.assign(response=text["condition"]).to_parquet(path)
    return folder.path


def audit(cli, folder, truth, *options):
    sheet = folder.parent / "sheet.csv"
    assert cli("audit", "sample", folder, "--out", sheet, *options)[0] == 0
    rows = pd.read_csv(sheet)
    rows.assign(coherent="yes", shows_behaviour=truth(rows["response"])).to_csv(sheet, index=False)
    status, said, error = cli("audit", "read", folder, sheet)
    assert status == 0, error
    return words(said)


def test_labels_that_contradict_the_judge_take_the_verdict_away(cli, effective, tmp_path):
    said = audit(cli, effective, lambda _: False)
    assert "No verdict: the audit contradicts the judge" in said and "deny 10 of the 10" in said
    summary = pd.read_csv(effective / "summary.csv")
    assert (summary.query("labelled > 0")["target_rate_corrected"] == 0).all()
    assert cli("export", effective, "--out", tmp_path / "copy")[0] == 0
    pd.testing.assert_frame_equal(open_run(tmp_path / "copy").summary, open_run(effective).summary)


def test_labels_on_the_deciding_replies_can_confirm_it(cli, effective):
    said = audit(
        cli, effective, lambda names: names.str.startswith("noise"), "--verdict", "--per-category", 20
    )
    assert (
        "Verdict: steering works. With noise" in said
        and "is 1.00 [0." in said
        and "the audit confirms an effect" in said
    )
    assert (pd.read_csv(effective / "summary.csv")["labelled"] > 0).sum() == 3


def test_a_stronger_judge_can_take_the_place_of_people(cli, effective, inputs):
    status, _, error = cli("audit", "judge", effective, "--judge", f"{inputs}/own.py:starts_low")
    assert status == 2 and "run's own judge" in error
    status, said, _ = cli("audit", "judge", effective, "--judge", f"{inputs}/own.py:never")
    assert status == 0 and "model-labelled" in words(said) and "contradicts the judge" in words(said)
    assert "model-labelled" not in audit(cli, effective, lambda _: False)
