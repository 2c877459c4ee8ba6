import json

import pandas as pd
import pytest

from steergauge import UserError
from steergauge.data.chats import Chat, as_prompt, prompt_of, question_of, read_prompts, transcript
from steergauge.data.tables import read_table
from steergauge.data.thinking import split_thinking
from steergauge.store.keys import fingerprint

SYSTEM, USER, REPLY = (
    {"role": role, "content": text}
    for role, text in [("system", "In French."), ("user", 'It\'s "late".'), ("assistant", "Il")]
)
WRITERS = {
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "csv": lambda table, path: table.to_csv(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("column", ["prompt", "messages"])
def test_chats_are_read_from_any_table(tmp_path, suffix, column):
    path = tmp_path / f"pool.{suffix}"
    rows = {column: [[USER], [USER], [SYSTEM, USER, REPLY]], "system": ["", "In French.", ""]}
    WRITERS[suffix](pd.DataFrame(rows), path)
    lone, instructed, begun = read_prompts(path, read_table(path))
    assert lone == USER["content"]
    assert (instructed.messages(), begun.messages()) == ([SYSTEM, USER], [SYSTEM, USER, REPLY])


def test_a_chat_is_a_value_with_a_key_and_a_cell():
    chat = as_prompt([USER, REPLY], system="In French.")
    assert isinstance(chat, Chat)
    assert {chat} == {prompt_of({"prompt": str(chat)}, "row"), as_prompt(chat, system="Another.")}
    assert fingerprint(chat) != fingerprint(as_prompt([USER, REPLY]))
    assert question_of(chat) == USER["content"]
    assert transcript(chat) == 'System: In French.\n\nUser: It\'s "late".\n\nAssistant: Il'


def test_typed_parts_and_letter_case_are_read():
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    assert as_prompt([{"Role": "User", "Content": parts}, {"role": "assistant", "content": ""}]) == "ab"


@pytest.mark.parametrize("text", ["[1, 2]", "[INST] Hi", '[{"name": "Al", "role": "cook"}] as CSV?', "{", ""])
def test_text_with_brackets_stays_text(text):
    assert prompt_of({"prompt": text}, "row") == text


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prompt": json.dumps([USER])[:-3]}, "not JSON"),
        ({"messages": "Hello"}, "not JSON"),
        ({"prompt": "[]"}, "no list of messages"),
        ({"prompt": '[{"from": "human", "value": "Hi"}]'}, "message 1 needs a 'role'"),
        ({"messages": [USER, {"role": "asistant", "content": "x"}]}, "message 2: .*Did you mean 'assistant'"),
        ({"messages": [USER, SYSTEM]}, "Put it first"),
        ({"messages": [SYSTEM]}, "no message from the user"),
        ({"messages": [{"role": "user", "content": " "}]}, "is empty"),
        ({"messages": [{"role": "user", "content": [{"type": "image"}]}]}, "not text"),
        ({"messages": [USER, REPLY | {"tool_calls": [{}]}]}, "calls a tool"),
        ({"messages": [USER], "prompt": "Other"}, "they differ"),
        ({"messages": [SYSTEM, USER], "system": "Other"}, "another system message"),
        ({"prompt": "", "system": "Other"}, "no 'prompt'"),
    ],
)
def test_a_malformed_chat_names_its_row_and_the_cure(row, message):
    with pytest.raises(UserError, match=f"pool.csv, row 3.*{message}"):
        prompt_of(row, "pool.csv, row 3")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>hm</think>Paris.", ("hm", "Paris.")),
        ("hm</think>Paris.", ("hm", "Paris.")),
        ("[THINK]hm[/THINK]Paris.", ("hm", "Paris.")),
        ("<|channel>thought\nhm<channel|>Paris.", ("hm", "Paris.")),
        (
            "<|channel|>analysis<|message|>hm<|end|><|start|>assistant<|channel|>final<|message|>Paris.<|return|>",
            ("hm", "Paris."),
        ),
        ("analysishmassistantfinalParis.", ("hm", "Paris.")),
        ("<|channel|>analysis<|message|>hm", ("hm", "")),
        ("<think>hm", ("hm", "")),
        ("Write <think> first.", ("", "Write <think> first.")),
        ("analysis is hard", ("", "analysis is hard")),
    ],
)
def test_thinking_is_split_from_plain_text(text, expected):
    assert split_thinking(text) == expected
