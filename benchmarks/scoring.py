"""MMLU under many edits, against one hooked pass a row that computes last-token logits only."""

import copy
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.baseline import hooked_options
from benchmarks.subjects import Sweep, random_edits
from benchmarks.timing import race
from steergauge import LanguageModel
from steergauge.data.utility import load_task

_EDITS = 20
_QUESTIONS = 8


def scoring(lm: LanguageModel, rounds: int, file: Path | None) -> Iterator[str]:
    items = load_task("mmlu", file=file, limit=_QUESTIONS).items
    # In order of length, so that the baseline pads as little as it can.
    questions = sorted((lm.encode(item.prompt, chat=False) for item in items), key=len)
    letters = [lm.tokenizer.encode(option, add_special_tokens=False)[-1] for option in items[0].options]
    edits = random_edits(lm, lm.layers * 2 // 3, _EDITS, questions[0])
    sweep = Sweep([question for question in questions for _ in edits], edits * len(questions))
    options = [[[letter] for letter in letters]] * len(sweep.prompts)
    scores = {}

    def hooked(batch_size: int) -> None:
        scores["hooks"] = hooked_options(lm, sweep, letters, batch_size).numpy()

    def shared() -> None:
        scores["steergauge"] = np.array(lm.score_options(sweep.prompts, options, sweep.edits))

    sizes = [5, 20] if lm.model.device.type == "cpu" else [20, 40, 80, 160]
    hooked_options(lm, Sweep(sweep.prompts[:2], edits[:2]), letters, 2)  # to warm up
    size, theirs, ours = race(hooked, sizes, shared, rounds)
    exact = LanguageModel(copy.deepcopy(lm.model).float(), lm.tokenizer)
    reference = hooked_options(exact, sweep, letters, size).numpy()
    errors = ", ".join(f"{side} {np.abs(found - reference).mean():.1e}" for side, found in scores.items())
    tokens = sum(map(len, sweep.prompts))
    yield f"MMLU: {len(questions)} questions under {_EDITS} edits, {tokens:,} tokens, layer {sweep.layer}"
    yield f"  hooked forward passes  {theirs:7.3f} s  (best batch size {size})"
    yield f"  steergauge             {ours:7.3f} s  {theirs / ours:.2f}× as fast"
    yield f"  mean error of a log-probability, against hooks in float32: {errors}"
