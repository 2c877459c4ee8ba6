"""Given replies are read as the chat template writes the finished turn."""

import pandas as pd
import pytest
import torch
from tiny import TEMPLATE, tiny_model, tiny_tokenizer
from transformers import AutoTokenizer

from steergauge import LanguageModel, load_vector, run_study
from steergauge.data.chats import as_prompt
from steergauge.engine.passes.replies import ReplyPrompter
from steergauge.matched.behaviour.splits import Prompt
from steergauge.matched.methods.training import log_odds
from steergauge.matched.stages.tested_edits import write_vector
from steergauge.store.folder import RunFolder

THINKS = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}assistant: <think>\n{% endif %}"
)
CHANNELS = (
    "{% for m in messages %}<|start|>{{ m.role }}{% if m.role == 'assistant' %}<|channel|>final{% endif %}"
    "<|message|>{{ m.content }}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant{% endif %}"
)
PERU = "What is the capital of Peru?", "Lima.", "Cusco."
DRINK = [
    {"role": "user", "content": "What should I drink?"},
    {"role": "assistant", "content": "I would pick "},
]


def read(template, prompt, *replies, scored=True):
    """The text before the replies, and that of each."""
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = template
    prompter = ReplyPrompter(tokenizer, tiny_model().config, True)
    before, found = prompter.placed(as_prompt(prompt), replies, scored=scored)
    rows = [prompter.prompt(before), *(prompter.continuation(before, each) for each in found)]
    return tuple(map(tokenizer.decode, rows))


@pytest.mark.parametrize(
    ("template", "pair", "expected"),
    [
        (lambda own: THINKS, PERU, 0.73),
        (lambda own: CHANNELS, PERU, 3.87),
        (str, ("Hi", "Hello!", "Hello! How can I help you today?"), -11.95),
        (str, (DRINK, "tea.", "coffee."), -0.69),
        (
            lambda own: own.replace("message['content']", "(message['content'] | trim)"),
            (DRINK, "tea.", "coffee."),
            -0.69,
        ),
        (lambda own: None, ("日本の首都は", "東京です。", "大阪です。"), 5.07),
        (lambda own: None, ("Is ice cold? (A) Yes (B) No\nAnswer: (", "A)", "B)"), 0.46),
    ],
)
def test_a_real_model_gives_the_log_odds_of_a_plain_pass(real_lm, monkeypatch, template, pair, expected):
    monkeypatch.setattr(real_lm.tokenizer, "chat_template", template(real_lm.tokenizer.chat_template))
    prompter = ReplyPrompter(real_lm.tokenizer, real_lm.config, True)
    prompt, replies = prompter.placed(as_prompt(pair[0]), pair[1:], scored=True)
    ((first, second),) = real_lm.score_options([prompt], [replies])
    assert first - second == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize("prompt", [DRINK[:1], DRINK], ids=["turn", "prefill"])
def test_scores_and_training_follow_smollm3s_own_template(thinking, prompt):
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM3-3B")
    lm = LanguageModel(tiny_model(vocab_size=len(tokenizer)), tokenizer, thinking=thinking)
    options, replies = lm._prompter(True).options, ("tea", "tea or coffee.")

    shared = len(lm.encode(prompt[:1])) - 8

    def whole(reply):
        turn = {"role": "assistant", "content": "".join(each["content"] for each in prompt[1:]) + reply}
        tokens = tokenizer.apply_chat_template([prompt[0], turn], return_tensors="pt", **options).input_ids
        assert tokenizer.decode(tokens[0, -2:]) == "<|im_end|>\n"
        logits = lm.model(tokens[:, :-2], logits_to_keep=torch.arange(shared, tokens.shape[1] - 2)).logits[0]
        return float(logits.log_softmax(-1).gather(1, tokens[0, shared + 1 : -1, None]).sum())

    prompter = ReplyPrompter(tokenizer, lm.config, True, thinking)
    before, placed = prompter.placed(as_prompt(prompt), replies, scored=True)
    ((first, second),) = lm.score_options([before], [placed])
    with torch.no_grad():
        trained_on = float(log_odds(lm, *(Prompt(as_prompt(prompt), reply=reply) for reply in replies)))
        plain = whole(replies[0]) - whole(replies[1])
    assert [first - second, trained_on] == pytest.approx([plain, plain], abs=1e-3)


@pytest.mark.parametrize(
    ("question", "replies", "end"),
    [
        ("Which?", ("(A)", "(B)"), ""),
        ("Which?", ("A", "J."), ""),
        ("Which?\n1. Tea\n2. Coffee", ("1", "2"), ""),
        ("One and one?", ("1", "2"), "<eos>"),
        ("Which?", ("(A)", "(A) or (B)"), "<eos>"),
    ],
)
def test_only_the_labels_of_choices_go_without_an_end(question, replies, end):
    assert read(TEMPLATE, question, *replies)[1:] == tuple(reply + end for reply in replies)
    assert read(TEMPLATE, question, *replies, scored=False)[1:] == replies


@pytest.mark.parametrize(
    ("template", "end"),
    [
        (TEMPLATE.replace("<eos>", " <eos>\n<pad>"), " <eos>"),
        (TEMPLATE.replace("<eos>", ""), "<user>"),
        (TEMPLATE.replace("<eos>", "\n"), "\n"),
        ("<user>{{ messages[0].content }}<assistant>", "<eos>"),
    ],
)
def test_a_reply_stops_at_whatever_ends_its_turn(template, end):
    before, *replies = read(template, "Hi", "Yes", "No")
    assert before.endswith("<assistant>") and replies == [f"Yes{end}", f"No{end}"]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "I like| tea",
            "Answer:| (A)",
            'He said "no"| and left',
            "수도는| 서울",
            "Cat in Japanese:| 猫",
            "It is| .5",
        ),
        *(
            "首都是?|北京",
            "他今年3|岁",
            "我用iPhone|手机",
            "ฉันชอบ|ชา",
            "答え:「|Yes",
            "x = [|1]",
            'He said "|no"',
        ),
        *("Well|, no", "It costs $|5", "It|'s late"),
    ],
)
def test_plain_text_is_joined_as_it_would_be_written(text):
    prompt, reply = text.split("|")
    for given in (reply.strip(), f" {reply.strip()}"):
        assert read(None, prompt, given) == (f"<bos>{prompt}", reply)


def test_a_study_fits_and_scores_outside_the_thinking_block(tmp_path):
    tokenizer = tiny_tokenizer()
    tokenizer.chat_template = TEMPLATE.replace("<assistant>", "<assistant><think>")
    rows = [(f"Say {n}", f"YES {n}", f"no {n * 7}") for n in range(8)]
    pd.DataFrame(rows, columns=["prompt", "positive", "negative"]).to_csv(tmp_path / "p.csv", index=False)
    study = {"kind": "matched", "behaviour": {"pairs": str(tmp_path / "p.csv")}, "layer": 1}
    study |= {"methods": ["mean-difference"], "matching": {"levels": [0.1]}, "max_new_tokens": 2}
    found = []
    for name, each in {"open": tokenizer, "plain": tiny_tokenizer()}.items():
        run = run_study(study, tmp_path / name, model=LanguageModel(tiny_model(), each))
        write_vector(RunFolder(run.path), "mean-difference", path := tmp_path / f"{name}.safetensors")
        scores = run.stored("examples")[["log_odds", "perturbation"]].to_numpy(float)
        found.append([*scores.ravel(), *load_vector(path).direction[0].tolist()])
    assert found[0] == pytest.approx(found[1], abs=1e-4)
