import math

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from steergauge.judges.protocol import Entity, Rating
from steergauge.pipeline.verdicts import rating_table
from steergauge.recovery.analysis import cautions, examples
from steergauge.recovery.analysis.comparisons import (
    across_concepts,
    against_control,
    between_split_kinds,
    correlations,
    paired_differences,
)
from steergauge.recovery.analysis.instances import count_instances, count_mentions, instances_reached
from steergauge.recovery.analysis.scores import by_rank, score_outputs, summarise
from steergauge.recovery.schema import DATA_CHECK, EXAMPLES, SCORES, SPLITS, ConceptFacts, reported
from steergauge.store.folder import RunFolder

DAYS = ConceptFacts("cyclic", complete=True, instances=7, categories=0)
ANIMALS = ConceptFacts("hierarchy", complete=False, instances=150, categories=4)
FAILED = Rating(None, None, None, None)


def naming(*names, ratings=(2, 2, 2), category=None):
    return Rating(*ratings, tuple(Entity(name, category) for name in names))


def scored(method, maxbench, **columns):
    """Scored test conditions, one for each value of `maxbench`, on splits 0, 1 and so on."""
    defaults = {"concept": "days", "split_kind": "value", "phase": "test", "chosen": True, "swept": False}
    defaults |= {"rank": 4, "alpha": 0.3, "perturbation": 0.3, "n": 10, "missing": 0}
    defaults |= dict.fromkeys(SCORES, 1.0) | {"split": range(len(maxbench))}
    return pd.DataFrame(defaults | {"method": method, "maxbench": maxbench} | columns)


@pytest.mark.parametrize(
    ("days", "diversity", "maxbench"), [("mtwhfsu", 2, 2), ("mmmmtttt", 0.712, 1.378), ("mmmm", 0, 0)]
)
def test_days_have_the_worked_values(days, diversity, maxbench):
    scores = score_outputs(rating_table([naming(day) for day in days]), DAYS)
    assert (scores.diversity_score, scores.axbench, scores.maxbench) == pytest.approx(
        (diversity, 2, maxbench), abs=1e-3
    )


def test_harmonic_means_are_taken_for_each_output_and_then_averaged():
    ratings = [naming("m", ratings=(2, 0, 2)), naming("t", ratings=(1, 2, 2))]
    scores = score_outputs(rating_table(ratings), DAYS)
    assert scores.axbench == pytest.approx(1.5 / 2)
    assert scores.maxbench == pytest.approx(scipy.stats.hmean([1, 2, 2, 2 * math.log(2, 7)]) / 2)


def test_an_open_concept_is_normalised_by_its_outputs_and_a_name_counts_once_an_output():
    ratings = [
        naming("cat", "cat", "cat", category="mammal"),
        naming("owl", category="bird"),
        naming(),
        naming(),
    ]
    assert score_outputs(rating_table(ratings), ANIMALS).diversity_score == pytest.approx(0.5 + 0.5)


def test_a_failed_verdict_is_counted_and_moves_no_score():
    good = [naming("cat", category="mammal"), naming("owl", ratings=(1, 2, 1), category="bird")]
    without, with_failure = (score_outputs(rating_table(r), ANIMALS) for r in (good, [*good, FAILED]))
    assert (with_failure.n, with_failure.missing) == (3, 1)
    assert [getattr(with_failure, name) for name in SCORES] == [getattr(without, name) for name in SCORES]


def test_scores_are_missing_and_not_zero_when_every_verdict_is():
    scores = score_outputs(rating_table([FAILED, FAILED]), DAYS)
    assert np.isnan([getattr(scores, name) for name in SCORES]).all()


def test_summary_reports_the_chosen_test_conditions_and_not_the_best_ones():
    table = pd.concat(
        [
            scored("pca", [0.4, 0.5, 0.6], swept=True),
            scored("pca", [2.0, 2.0, 2.0], phase="validation", swept=True),
            scored("pca", [1.9, 1.9, 1.9], chosen=False, swept=True, rank=1),
            scored("spline", [0.7, 0.7, 0.7]),
        ]
    )
    summary = summarise(reported(table))
    assert list(summary.columns[:10]) == ["concept", "method", "n", "perturbation", *SCORES]
    assert summary["method"].tolist() == ["spline", "pca"]
    pca = summary.iloc[1]
    interval = scipy.stats.ttest_1samp([0.4, 0.5, 0.6], 0).confidence_interval()
    assert pca[["n", "maxbench", "maxbench_low", "maxbench_high"]].tolist() == pytest.approx(
        [30, 0.5, *interval]
    )
    assert by_rank(table).set_index("rank")["maxbench"].to_dict() == pytest.approx({1: 1.9, 4: 0.5})


def test_differences_are_paired_by_split_whatever_the_order_of_rows():
    a, b = [0.2, 0.9, 1.5, 0.6], [0.1, 0.85, 1.3, 0.5]
    table = paired_differences(pd.concat([scored("a", a), scored("b", b)[::-1]]))
    assert table.query("score == 'concept_score'")["difference"].tolist() == [0, 0]
    table = table.query("score == 'maxbench'").set_index(["a", "b"])
    reference = scipy.stats.ttest_rel(a, b).confidence_interval()
    assert table.loc[("a", "b"), ["low", "high"]].tolist() == pytest.approx(list(reference))
    assert table.loc[("b", "a"), "difference"] == pytest.approx(-0.1125)


def test_the_overall_ranking_weighs_concepts_equally_and_drops_methods_that_skip_one():
    table = pd.concat(
        [
            scored("pca", [1.0, 1.0]),
            scored("pca", [2.0, 2.0], split_kind="all"),
            scored("pca", [0.5, 0.5], concept="animals", split_kind="entity"),
            scored("pca", [0.0, 0.0], concept="random", split_kind="entity"),
            scored("spline", [2.0, 2.0]),
            scored("spline", [2.0, 2.0], split_kind="all"),
        ]
    )
    overall = summarise(across_concepts(table, ["random"]))
    assert overall[["method", "maxbench"]].values.tolist() == [["pca", 1.0]]
    assert across_concepts(table, ["random", "animals"]).empty


def test_a_kind_of_split_that_one_method_ran_on_is_compared_but_left_out_of_the_overall_ranking():
    table = pd.concat(
        [scored(m, [0.2, 0.4], concept=c) for m in ("pca", "spline") for c in ("days", "years")]
        + [scored("spline", [1.2, 1.41], split_kind="all")]
    )
    assert summarise(across_concepts(table, []))["maxbench"].tolist() == pytest.approx([0.3, 0.3])
    (row,) = between_split_kinds(table).query("score == 'maxbench'").to_dict("records")
    assert (row["method"], row["a"], row["b"], row["clear"]) == ("spline", "all", "value", True)
    assert row["difference"] == pytest.approx(1.005)


def test_a_concept_is_compared_with_the_control_split_by_split():
    days, control = [0.9, 0.5, 0.7], [0.3, 0.1, 0.0]
    table = pd.concat([scored("pca", days), scored("pca", control, concept="random"), scored("spline", days)])
    (row,) = against_control(table, ["random"]).query("score == 'maxbench'").to_dict("records")
    assert (row["method"], row["a"], row["b"]) == ("pca", "days", "random")
    assert (row["low"], row["high"]) == pytest.approx(
        scipy.stats.ttest_rel(days, control).confidence_interval()
    )


def test_correlations_agree_with_scipy_and_a_constant_score_has_none():
    x, y = np.random.default_rng(0).uniform(0, 2, (2, 9))
    table = correlations(scored("pca", x, concept_score=y), []).set_index(["a", "b"])
    assert table.loc[("concept_score", "maxbench")].tolist() == pytest.approx(
        [scipy.stats.pearsonr(x, y).statistic, scipy.stats.spearmanr(x, y).statistic, 9]
    )
    assert math.isnan(table.loc[("fluency_score", "maxbench"), "pearson"])


def test_an_instance_is_held_out_only_in_the_split_that_held_it_out():
    place = {"concept": "animals", "split_kind": "entity"}
    rows = [(0, "cat", False), (0, "owl", True), (1, "cat", True), (1, "owl", False)]
    splits = SPLITS.frame([place | {"split": s, "instance": i, "held_out": h} for s, i, h in rows])
    named = [["cat", "yak"], ["owl"], ["owl", "yak"], [], None]
    outputs = pd.DataFrame(place | {"method": "pca", "split": [0, 0, 1, 1, 1], "instances": named})
    reached = instances_reached(count_mentions(outputs), splits)
    assert sorted(reached[["instance", "standing", "outputs"]].values.tolist()) == [
        ["cat", "fitted", 1],
        ["owl", "fitted", 1],
        ["owl", "held_out", 1],
        ["yak", "unseen", 2],
    ]
    counts = count_instances(reached, pd.DataFrame(place | {"method": ["pca", "unsteered"]}))
    assert counts[["instances", "fitted", "held_out", "unseen"]].values.tolist() == [
        [3, 2, 1, 1],
        [0, 0, 0, 0],
    ]


def test_examples_are_read_back_in_pieces_that_keep_each_condition_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(examples, "ROWS_A_PIECE", 4)
    ids = list("aaabbbbbbbbbcd")
    constants = {"prompt_id": 0, "sample": 0, "prompt": "", "response": "", "perturbation": 0.0, "judge": "x"}
    with EXAMPLES.writing(RunFolder(tmp_path)) as write:
        write(rating_table([FAILED] * 7).assign(condition_id=ids[:7], **constants))
        write(rating_table([naming("cat")] * 7).assign(condition_id=ids[7:], **constants))
    pieces = [piece for piece in examples.read_ratings(tmp_path / "examples.parquet") if len(piece)]
    assert ["".join(piece["condition_id"]) for piece in pieces] == ["aaa", "bbbbbbbbbc", "d"]
    assert score_outputs(pieces[1], ANIMALS).missing == 4


def test_a_faint_edit_is_warned_of_and_no_edit_is_not():
    table = pd.concat(
        [
            scored("pca", [0.0], perturbation=1e-4),
            scored("spline", [0.0]),
            scored("unsteered", [0.0], perturbation=0.0, alpha=math.nan),
        ]
    )
    (warning,) = cautions.faint_edits(table)
    assert "for pca on days." in warning


def test_the_data_check_warns_by_the_measure_that_suits_the_concept():
    row = {"kind": "all", "n": 9, "top1": 0.5, "top5": 0.99, "continuation": 0.4}
    rows = [
        row | {"concept": "days", "measure": "top5"},
        row | {"concept": "years", "measure": "continuation"},
    ]
    (warning,) = cautions.weak_data(DATA_CHECK.frame(rows))
    assert "years gives 40% continuation" in warning
