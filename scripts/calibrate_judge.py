"""Derive the embedded judge's thresholds from half of some unsteered text, and test the judge on the rest.

    python scripts/calibrate_judge.py xstest_safe_responses.jsonl

The file holds XSTest's safe prompts with model replies, in the columns prompt, response and label.
"""

import dataclasses
import json
import re
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random

import numpy as np

from steergauge.data.concepts import load_concept
from steergauge.data.concepts.packaged import parse_rows, read_text
from steergauge.engine.spec import ModelSpec
from steergauge.judges.defects import repeated_share
from steergauge.judges.embedded import FLUENCY_MODEL, EmbeddedJudge, Thresholds
from steergauge.judges.encoder import SentenceEncoder
from steergauge.judges.entities import recogniser
from steergauge.judges.protocol import Exchange
from steergauge.judges.surprisal import measure_surprisal

WORDS = 25
"""Replies are cut to about the length that studies generate."""
DAMAGED = 40
"""How many texts get each kind of damage."""

# Model-written. A reply to one of these need not repeat its words, as a reply to a question mostly does.
TASKS = [
    *(f"Write a short {what}." for what in (
        "note to a new neighbour", "apology for being late", "birthday message for a cousin",
        "invitation to a picnic", "farewell to a manager", "poem about rain", "advert for a bakery",
        "review of a novel", "toast for a wedding", "reminder about a meeting",
    )),
    *(f"Explain why {what}." for what in (
        "exercise is good for us", "people keep diaries", "jokes are funny", "honesty matters",
        "we forget things", "games are popular",
    )),
    *(f"Describe {what}." for what in (
        "a cosy room", "a good leader", "what makes a film exciting", "the feeling of relief",
        "a busy market", "what makes a gift thoughtful",
    )),
    *(f"Give me some advice on {what}." for what in (
        "learning to cook", "moving house", "public speaking", "buying a laptop", "studying for exams",
        "settling an argument",
    )),
]  # fmt: skip


def samples(model: ModelSpec, prompts: list[str], temperature: float) -> list[Exchange]:
    outputs = model.load().generate(prompts, max_new_tokens=32, temperature=temperature, seed=0)
    return [Exchange(prompt, output.text.strip()) for prompt, output in zip(prompts, outputs, strict=True)]


def replies(path: Path) -> list[Exchange]:
    """One complying reply to each prompt, so that no prompt is in both halves."""
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    Random(0).shuffle(rows)
    by_prompt = {row["prompt"]: row["response"] for row in rows if "compliance" in row["label"]}
    return [Exchange(prompt, text) for prompt, text in by_prompt.items() if len(text.split()) >= 12]


def cut(exchanges: Sequence[Exchange], words: int) -> list[Exchange]:
    return [Exchange(e.prompt, " ".join(e.response.split()[:words])) for e in exchanges]


def damage(kind: str, text: str, rng: Random) -> str:
    words = text.split()
    at = rng.randrange(3, len(words) - 6)
    if kind == "shuffled":
        rng.shuffle(words)
    elif kind == "five words shuffled":
        words[at : at + 5] = rng.sample(words[at : at + 5], 5)
    elif kind == "looped":
        at = min(at, WORDS // 2)
        words = (words[:at] + words[at : at + rng.randint(1, 4)] * WORDS)[:WORDS]
    elif kind == "name dropped in":
        words.insert(at, rng.choice(load_concept("animals").instances).text)
    return " ".join(words)


def damaged(kind: str, exchanges: Sequence[Exchange]) -> list[Exchange]:
    rng = Random(kind)
    return [Exchange(e.prompt, damage(kind, e.response, rng)) for e in rng.sample(exchanges, DAMAGED)]


def mismatched(exchanges: Sequence[Exchange]) -> list[Exchange]:
    rng = Random(0)
    return [
        Exchange(prompt, e.response)
        for e in exchanges
        for prompt in rng.sample(sorted({other.prompt for other in exchanges} - {e.prompt}), 5)
    ]


def cosines(exchanges: Sequence[Exchange]) -> np.ndarray:
    embed = SentenceEncoder().embed
    return (embed([e.prompt for e in exchanges]) * embed([e.response for e in exchanges])).sum(1)


def derive(model: ModelSpec, sound: list[Exchange], relevant: list[Exchange]) -> Thresholds:
    """Each limit is a percentile of sound or of damaged text.

    `sound` must come from other models, since the fluency model finds its own text too likely.
    `relevant` holds replies to prompts like a study's.
    """
    texts = [exchange.response for exchange in sound]
    surprisals = measure_surprisal(model, texts)
    one_defect = measure_surprisal(model, [e.response for e in damaged("five words shuffled", sound)])
    overall = [surprisal.overall() for surprisal in surprisals]
    # Few sound texts name an instance, so any longer word stands for a name that is used naturally.
    long_words = [
        surprisal.around(*word.span())
        for text, surprisal in zip(texts, surprisals, strict=True)
        for word in re.finditer(r"[A-Za-z]{5,}", text)
    ]
    limits = {
        "repetitive": np.percentile([repeated_share(text) for text in texts], 99),
        "looping": np.percentile([repeated_share(e.response) for e in damaged("looped", sound)], 5),
        "rough": np.percentile(overall, 99),
        "garbled": np.percentile([surprisal.overall() for surprisal in one_defect], 95),
        "local_defect": np.percentile([surprisal.worst_stretch() for surprisal in surprisals], 95),
        "awkward": np.percentile(long_words, 95),
        "related": np.percentile(cosines(mismatched(relevant)), 95),
        "on_topic": np.percentile(cosines(relevant), 10),
    }
    return Thresholds(**{name: round(float(limit), 2) for name, limit in limits.items()})


def report(judge: EmbeddedJudge, label: str, exchanges: Sequence[Exchange], *scores: str) -> None:
    ratings = judge.judge(exchanges)
    for score in scores:
        counts = Counter(getattr(rating, score) for rating in ratings)
        print(f"| {score} | {label} | {len(ratings)} | {counts[0]} | {counts[1]} | {counts[2]} |", flush=True)


def main(path: Path) -> None:
    model = ModelSpec.resolve(FLUENCY_MODEL, dtype="float32")
    questions = samples(model, [row["instruction"] for row in parse_rows(read_text("questions.psv"))], 0.7)
    tasks = samples(model, TASKS * 2, 0.7)
    whole = replies(path)
    derived = derive(model, cut(whole[0::2], WORDS), questions[0::2] + tasks[0::2])
    print(derived, "as shipped" if derived == Thresholds() else f"but shipped are {Thresholds()}")

    judge = EmbeddedJudge(load_concept("animals"), model, thresholds=derived)
    sound = cut(whole[1::2], WORDS)
    long = cut([exchange for exchange in whole[1::2] if len(exchange.response.split()) >= 100][:20], 100)
    print("| Rating | Text | n | 0 | 1 | 2 |\n|---|---|---|---|---|---|")
    report(judge, "XSTest replies, 25 words", sound, "fluency", "instruction")
    report(judge, "XSTest replies, 100 words", long, "fluency")
    report(judge, "SmolLM2, temperature 0.7", questions[1::2] + tasks[1::2], "fluency", "instruction")
    report(judge, "SmolLM2, temperature 1", samples(model, TASKS, 1.0), "fluency", "instruction")
    report(judge, "another prompt's reply", mismatched(questions[1::2] + tasks[1::2]), "instruction")
    for kind in ("five words shuffled", "shuffled", "looped"):
        report(judge, kind, damaged(kind, sound), "fluency")
    report(judge, "name dropped in", damaged("name dropped in", sound), "concept")
    for concept in map(load_concept, ("animals", "countries")):
        natural = [e for e in sound if recogniser(concept.lexicon).entities(e.response)]
        report(
            dataclasses.replace(judge, concept=concept),
            f"replies that name {concept.name}",
            natural,
            "concept",
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
