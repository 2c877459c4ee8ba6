import json

import pandas as pd
import pytest
from judge_server import error, judge_server, judged_text, plausible

TOOLS = ["hammer", "chisel", "spanner", "mallet", "drill", "wrench", "trowel", "screwdriver"]
WEEK = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


def generations(path, days):
    responses = [f"We could meet for lunch on {day}, if that suits you." for day in days]
    pd.DataFrame({"prompt": "When could we meet for lunch?", "response": responses}).to_csv(path, index=False)
    return path


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("days", "diversity"), [(WEEK, 2), (["Monday", "Tuesday"] * 4, 0.712), (["Monday"] * 5, 0)]
)
def test_score_gives_the_worked_values_for_days(cli, tmp_path, days, diversity):
    code, out, _ = cli("score", generations(tmp_path / "days.csv", days), "--concept", "days", "--json")
    scores = json.loads(out)
    assert (code, scores["n"], scores["judge"]) == (0, len(days), "embedded")
    assert scores["diversity_score"] == pytest.approx(diversity, abs=5e-4)
    assert scores["axbench"] == 2
    assert scores["maxbench"] == pytest.approx(4 / (1.5 + 1 / diversity) if diversity else 0, abs=1e-3)


def test_an_unknown_concept_or_a_missing_column_exits_2_with_the_cure(cli, tmp_path):
    code, out, err = cli("score", generations(tmp_path / "days.csv", WEEK), "--concept", "day")
    assert (code, out) == (2, "")
    assert "Did you mean 'days'" in err
    (tmp_path / "bare.csv").write_text("prompt,responses\nHi,Monday\n")
    code, _, err = cli("score", tmp_path / "bare.csv", "--concept", "days")
    assert code == 2
    assert "Rename 'responses'" in err


def test_a_users_concept_is_scored_by_a_users_judge_without_its_thinking(cli, tmp_path):
    (tmp_path / "tools.csv").write_text("instance\n" + "\n".join(TOOLS))
    (tmp_path / "mine.py").write_text(
        "def rate(prompt, response, concept):\n"
        "    found = [each.name for each in concept.instances if each.name in response]\n"
        "    return dict(concept=2 * bool(found), fluency=2, instruction=1, entities=found)\n"
    )
    responses = ["A hammer.", "A chisel.", "A spanner.", "<think>A mallet?</think>Nothing."]
    pd.DataFrame({"prompt": "Name one.", "response": responses}).to_csv(tmp_path / "out.csv")
    judge = f"{tmp_path / 'mine.py'}:rate"
    _, out, _ = cli(
        "score", tmp_path / "out.csv", "--concept", tmp_path / "tools.csv", "--judge", judge, "--json"
    )
    scores = json.loads(out)
    assert (scores["concept_score"], scores["axbench"], scores["judge"]) == (1.5, 1.125, "mine.py:rate")


def test_a_failed_rating_is_left_out_of_the_mean_and_too_many_give_no_score(cli, tmp_path):
    arguments = ["score", generations(tmp_path / "days.csv", WEEK), "--concept", "days", "--json", "--judge"]
    with judge_server() as server:
        server.answer = lambda body: error(500) if "Friday" in judged_text(body) else plausible(body)
        status, out, err = cli(*arguments, json.dumps(server.settings()))
        assert (status, out) == (2, "") and "1 of 7 replies (HTTP 500: 1)" in err
        scores = json.loads(cli(*arguments, json.dumps(server.settings()), "--set", "max_failures=0.2")[1])
    assert (scores["n"], scores["missing"], scores["axbench"]) == (7, 1, 2)
