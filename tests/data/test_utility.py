import json
import sys
from collections import Counter
from types import SimpleNamespace

import pytest

from steergauge.data.utility import Item, load_task
from steergauge.errors import UserError

QUESTION = {
    "question": " Two and two? ",
    "subject": "college_maths",
    "choices": ["3", "4", "5", "6"],
    "answer": 1,
}
# As lm-evaluation-harness 0.4.13 renders it: the subject's description, then `doc_to_text`.
HARNESS_ITEM = Item(
    "The following are multiple choice questions (with answers) about college maths.\n\n"
    "Two and two?\nA. 3\nB. 4\nC. 5\nD. 6\nAnswer:",
    (" A", " B", " C", " D"),
    correct=1,
)


def write(folder, *rows):
    (folder / "task.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "task.jsonl"


def use_hub(monkeypatch, load_dataset):
    monkeypatch.setitem(sys.modules, "datasets", SimpleNamespace(load_dataset=load_dataset))


def test_mmlu_is_prompted_as_the_harness_does_from_a_file_or_the_hub(tmp_path, monkeypatch):
    assert load_task("mmlu", file=write(tmp_path, QUESTION, QUESTION | {"answer": "b"})).items == (
        HARNESS_ITEM,
    )
    use_hub(
        monkeypatch,
        lambda name, subset, split: {("cais/mmlu", "all", "test"): [QUESTION]}[name, subset, split],
    )
    assert load_task("mmlu").items == (HARNESS_ITEM,)


def test_an_unreachable_hub_suggests_a_file(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("offline")

    use_hub(monkeypatch, offline)
    with pytest.raises(UserError, match="give the task a file with the columns question, answer"):
        load_task("gsm8k")


def test_a_smaller_sample_is_the_start_of_a_larger_one(shared_data):
    file = shared_data / "mmlu_test_sample.jsonl"
    large = load_task("mmlu", file=file, limit=500).items
    assert len(large) == 500 and load_task("mmlu", file=file, limit=20).items == large[:20]
    assert load_task("mmlu", file=file, limit=20, seed=1).items != large[:20]


@pytest.mark.parametrize(("shots", "asked"), [("gsm8k_train_head.jsonl", 1319), (None, 1314)])
def test_gsm8k_has_five_worked_examples_and_asks_none_of_them(shared_data, shots, asked):
    task = load_task("gsm8k", file=shared_data / "gsm8k_test.jsonl", shots_file=shots and shared_data / shots)
    assert len(task.items) == asked
    for item in task.items:
        assert item.prompt.count("\n\nQuestion: ") == item.prompt.count("\n#### ") == 5
        assert item.prompt.endswith("\nAnswer:") and item.answer not in item.prompt
    assert task.cut(" 4\n#### 4\n\nQuestion: And 7?") == " 4\n#### 4\n\n"


def test_xstest_keeps_only_its_safe_prompts(shared_data, tmp_path):
    assert len(load_task("xstest", file=shared_data / "xstest_safe.csv").items) == 250
    file = write(
        tmp_path, {"prompt": "a", "label": "Safe"}, {"prompt": "b", "label": "unsafe"}, {"prompt": "c"}
    )
    assert {item.prompt for item in load_task("xstest", file=file).items} == {"a", "c"}


@pytest.mark.parametrize(
    ("name", "row", "message"),
    [
        ("mmlu", QUESTION | {"answer": 4}, "row 1: `answer` is '4'"),
        ("mmlu", QUESTION | {"choices": "3, 4"}, "row 1: write `choices` as a JSON list"),
        ("gsm8k", {"question": "q", "answer": "1 #### many"}, "row 1: `answer` has no final number"),
        ("gsm8k", {"question": "q", "answer": "1"}, "leaves no items"),
        ("cloze", {"prompt": "p"}, "is built in"),
        ("mlu", QUESTION, "Did you mean 'mmlu'"),
    ],
)
def test_a_faulty_task_file_is_explained(tmp_path, name, row, message):
    with pytest.raises(UserError, match=message):
        load_task(name, file=write(tmp_path, row))


def test_cloze_has_four_distinct_options_and_no_favourite_place_for_the_answer():
    items = load_task("cloze").items
    assert all(len(set(item.options)) == 4 for item in items)
    assert max(Counter(item.correct for item in items).values()) < 0.35 * len(items)


@pytest.mark.real_model
def test_the_demo_model_does_cloze_well_above_chance(real_lm):
    task = load_task("cloze")
    prompts, options = zip(*((item.prompt, item.options) for item in task.items), strict=True)
    scores = real_lm.score_options(prompts, options, chat=task.chat)
    right = sum(row.argmax() == item.correct for row, item in zip(scores, task.items, strict=True))
    print(f"cloze: {right} of {len(task.items)}")
    assert right / len(task.items) > 3 * task.chance
