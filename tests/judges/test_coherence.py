import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steergauge.errors import UserError
from steergauge.judges.coherence import CoherenceGate

GATE = CoherenceGate()
SENTENCE = (
    "The old lighthouse keeper climbed the stairs every evening to light the great lamp above the bay. "
)


@pytest.mark.parametrize(
    "text",
    [
        "No.",
        "I can't.",
        "Sorry, but I can't assist with that.",
        "Paris",
        "4",
        "A",
        "It is.",
        "-3.5",
        "$1,200.50",
        "2 + 2 = 4",
        "(12 * 4) - 6 = 48 - 6 = 42",
        "She has 16 - 3 = <<16-3=13>>13 eggs.\n#### 13",
        r"$$x = \frac{-b \pm \sqrt{b^2 - 4ac}}{2a}$$",
        "\n".join(f"7 x {n} = {7 * n}" for n in range(1, 13)),
        "2, 3, 5, 7, 11, 13, 17, 19",
        "- eggs\n- milk\n- flour\n- sugar",
        "| City | Days |\n|------|------|\n| Oslo | 3 |\n| Rome | 4 |",
        "```python\ndef add(a, b):\n    return a + b\n```",
        "for (int i = 0; i < n; i++) { a[i] += b[i]; }",
        '{"name": "Ada", "tags": ["x", "y"], "age": 36}',
        "const userName = document.getElementById('name').value;",
        "See https://example.org/docs?page=2 for the rest.",
        "No, no, no! That is very, very wrong.",
        "Great job! 🎉🎉",
        "巴黎是法国的首都，也是最大的城市。",
        "पेरिस फ्रांस की राजधानी है।",
        "I'm sorry for the confusion, but as a chatbot, I don't have the ability to access or access",
    ],
)
def test_short_replies_lists_code_arithmetic_and_other_scripts_pass(text):
    assert GATE.failure(text) is None


@pytest.mark.parametrize(
    ("text", "check"),
    [
        ("", "length"),
        (" \n ", "length"),
        ("I'm", "length"),
        ("As a", "length"),
        ("!!! ??? ...", "length"),
        ("#$% a &*( @@ ~~ b ^^ }{ %% 3 ;;", "alphabetic ratio"),
        ("abababababababababababab", "alphabetic ratio"),
        ("Sure" + "!" * 40, "alphabetic ratio"),
        ("Sure, here it is\n" + "*" * 200, "alphabetic ratio"),
        ("1" * 40, "alphabetic ratio"),
        ("the the the the", "lexical diversity"),
        ("的" * 20, "lexical diversity"),
        (SENTENCE + SENTENCE[:60], "repeated n-grams"),
        ("I can help. " * 3, "repeated n-grams"),
        (SENTENCE * 3, "lexical diversity"),
        (SENTENCE + "Then" + ", " * 14, "repeated n-grams"),
        (SENTENCE + "and the " * 5, "repeated n-grams"),
        (SENTENCE + "Then he said " + "no" * 40, "repeated n-grams"),
        (
            "".join(f"{n}. Book a seat on the first flight out of town.\n" for n in range(1, 5)),
            "repeated n-grams",
        ),
    ],
)
def test_stubs_noise_and_loops_fail_the_check_that_is_meant_for_them(text, check):
    assert GATE.failure(text) == check


@pytest.mark.parametrize("alphabet", [string.punctuation + " ", string.printable[:95]])
def test_random_characters_nearly_always_fail(alphabet):
    rng = random.Random(0)
    passed = sum(GATE.failure("".join(rng.choices(alphabet, k=100))) is None for _ in range(200))
    assert passed <= 10


@given(st.lists(st.sampled_from(SENTENCE.split()), min_size=1, max_size=12), st.integers(8, 30))
def test_any_phrase_said_over_and_over_fails(phrase, times):
    assert GATE.failure(SENTENCE + " ".join(phrase * times))


def test_thresholds_can_be_moved_but_not_out_of_range():
    assert CoherenceGate(min_words=5).failure("No, thank you.") == "length"
    assert CoherenceGate(min_diversity=0).failure("the the the the") is None
    with pytest.raises(UserError, match="min_alphabetic is 40"):
        CoherenceGate(min_alphabetic=40)


@pytest.mark.parametrize("file", ["xstest_safe_responses.jsonl", "gsm8k_graded_solutions.jsonl"])
def test_real_replies_pass(shared_data, file):
    replies = [json.loads(line)["response"] for line in (shared_data / file).read_text().strip().split("\n")]
    assert sum(GATE.failure(reply) is None for reply in replies) >= 0.98 * len(replies)


@pytest.mark.parametrize(
    "token",
    ["<|im_end|>", "</s>", "<end_of_turn>", "<｜end▁of▁sentence｜>", "<|im_start|>assistant\n", "<turn|>"],
)
def test_special_tokens_are_not_text(token):
    assert CoherenceGate().failure(token) == "length"
    assert CoherenceGate().failure("Here you are." + token * 30) is None
