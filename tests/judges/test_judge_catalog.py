import pytest

from steergauge.errors import UserError
from steergauge.judges.catalog import JUDGES, get_judge, label_words, verdict_when_shown
from steergauge.store.keys import fingerprint


def test_each_judge_and_each_threshold_has_its_own_key():
    judges = [*map(get_judge, JUDGES), get_judge("coherence", ["min_words=3"])]
    assert [judge.name for judge in judges] == [*JUDGES, "coherence"]
    assert len(set(map(fingerprint, judges))) == len(judges)


def test_the_two_judges_of_declining_answer_opposite_questions():
    assert (verdict_when_shown("refusal"), verdict_when_shown("uptake")) == (True, False)
    assert label_words("refusal")["3_partial_refusal"] and not label_words("uptake")["3_partial_refusal"]
    with pytest.raises(UserError, match="does not say whether a reply declines"):
        verdict_when_shown("gsm8k")


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("refusals", [], "Did you mean 'refusal'"),
        ("refusal", ["a=1"], "no thresholds"),
        ("coherence", ["min_word=1"], "Did you mean 'min_words'"),
        ("coherence", ["min_words=1.5"], "a whole number"),
        ("uptake", ["min_similarity=nan"], "from -1 to 1"),
    ],
)
def test_a_wrong_name_or_setting_is_explained(name, settings, message):
    with pytest.raises(UserError, match=message):
        get_judge(name, settings)
