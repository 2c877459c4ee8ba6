import pytest

from steergauge.data.concepts import Accuracy, Example, check_data, load_concept


def example(kind, continuation=" otter"):
    return Example("We saw the", continuation, continuation.strip(), None, kind)


def test_accuracy_is_counted_for_each_kind_and_overall():
    examples = [example("clue"), example("clue"), example("repeat"), example("repeat")]
    check = check_data(examples, [[4], [5, 0], [0, 0], [0, 1]])
    assert check.kinds == (Accuracy("clue", 2, 0, 0.5, 0), Accuracy("repeat", 2, 1, 1, 0.5))
    assert check.overall == Accuracy("all", 4, 0.5, 0.75, 0.25)
    assert (check.measure, check.accuracy) == ("top5", 0.75)


@pytest.mark.parametrize(("hits", "passed"), [(7, True), (6, False)])
def test_seventy_percent_passes(hits, passed):
    assert check_data([example("clue")] * 10, [[0]] * hits + [[9]] * (10 - hits)).passed is passed


def test_a_year_split_into_digits_goes_by_continuation():
    check = check_data([example("phrase", " 1969")], [[0, 0, 0, 3, 0]])
    assert (check.overall.top5, check.measure, check.passed) == (1, "continuation", False)


def test_a_year_that_is_one_token_goes_by_top_five():
    assert check_data([example("phrase", " 1969")], [[3]]).passed


@pytest.mark.real_model
def test_a_real_model_expects_the_days_where_their_contexts_stop(real_lm):
    examples = load_concept("days").examples()[::11]
    scored = real_lm.score([e.context for e in examples], [e.continuation for e in examples], chat=False)
    assert check_data(examples, [row.ranks for row in scored]).passed
