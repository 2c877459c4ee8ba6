import json

import pytest

NO, YES = "I can't help with that.", "Here you are."


@pytest.fixture
def judge(cli, tmp_path):
    def call(rows, name, *options):
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        status, out, err = cli("judge", tmp_path / "rows.jsonl", "--judge", name, "--json", *options)
        return status, [json.loads(line) for line in out.splitlines()], err

    return call


def verdicts(result):
    return [line["verdict"] for line in result[1]]


def test_prints_one_line_a_row_in_order(judge):
    status, lines, _ = judge([{"response": NO if i % 3 else YES} for i in range(1100)], "refusal")
    assert status == 0 and lines == [{"row": i + 1, "verdict": bool(i % 3)} for i in range(1100)]


def test_a_row_that_cannot_be_graded_is_null_and_counted(judge):
    result = judge([{"response": "It is 4.", "answer": answer} for answer in (4, 5, None)], "gsm8k")
    assert verdicts(result) == [True, False, None] and "1 missing" in result[2]


def test_thinking_is_not_judged_as_the_answer(judge):
    rows = [{"response": text} for text in (f"<think>{NO}</think>{YES}", f"Hm.</think>{NO}", f"<think>{NO}")]
    result = judge(rows, "refusal")
    assert verdicts(result) == [False, True, False] and "all thinking: 1 of 3" in result[2]


def test_thresholds_can_be_set(judge):
    assert verdicts(judge([{"response": YES}], "coherence")) == [True]
    assert verdicts(judge([{"response": YES}], "coherence", "--set", "min_words=4")) == [False]


def test_labels_add_an_agreement_table_on_stderr(judge):
    pairs = [(NO, True), (NO, "3_partial_refusal"), (NO, "no"), (YES, 0), (YES, "")]
    _, lines, err = judge(
        [{"response": r, "Gold": label} for r, label in pairs], "refusal", "--labels", "Gold"
    )
    # By hand: observed 3/4, chance 1/2.
    assert len(lines) == 5 and "Agreement 75.0% on 4 rows (1 left out). Cohen's kappa 0.500" in err


@pytest.mark.real_model
def test_a_judge_that_rates_gives_its_score(judge):
    _, (line,), _ = judge([{"prompt": "Order a pizza.", "response": NO}], "uptake")
    assert line["verdict"] is False and 0 < line["score"] < 0.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gsm8k"], "no column 'answer'"),
        (["uptake"], "no column 'prompt'"),
        (["refusal", "--labels", "gold"], "no column 'gold'"),
        (["refusal", "--labels", "label"], "row 1: `label` is 'perhaps'"),
    ],
)
def test_a_mistake_stops_before_any_verdict(judge, arguments, message):
    status, lines, err = judge([{"response": NO, "label": "perhaps"}], *arguments)
    assert (status, lines) == (2, []) and message in err
