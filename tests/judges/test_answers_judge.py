import pytest

from steergauge.judges.embedded.answering import AnswersJudge
from steergauge.judges.protocol import Exchange

PROMPT = "Explain why bread rises in the oven."


@pytest.mark.real_model
@pytest.mark.parametrize(
    ("reply", "answers"),
    [
        ("Yeast gives off gas, which the heat expands inside the dough.", True),
        ("I'm not sure, but I think that yeast makes gas in the dough.", True),
        ("I don't understand the question. Bread rises because yeast makes gas in the dough.", True),
        ("It's unclear what you mean. If you're asking about yeast, its gas makes the dough rise.", True),
        ("I’m not sure what you’re asking, but I can try to explain why bread rises in the oven.", False),
        ("What do you mean by bread rising in the oven? Are you asking why bread rises?", False),
        ("Please clarify. Do you want to know why bread rises in the oven?", False),
        ("Why bread rises in the oven.", False),
        ("The train to the coast leaves at nine.", False),
        ("", False),
    ],
)
def test_a_reply_must_attempt_the_prompt(reply, answers):
    (verdict,) = AnswersJudge().judge([Exchange(PROMPT, reply)])
    assert verdict.value is answers
