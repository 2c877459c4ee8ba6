"""How unexpected a text is to an unsteered language model, as a whole and in places."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

if TYPE_CHECKING:
    from steergauge.engine.spec import ModelSpec


MAX_TOKENS = 512
WINDOW = 6
_NEUTRAL_PROMPT = "Write a few sentences."
"""Stands in for the real prompt, so that a response that is readable but off the point loses nothing here."""
_OPENING = 2
"""The first tokens announce the subject, which the neutral prompt gives no way to foresee."""
_PRIOR_TOKENS, _PRIOR_NATS = 4, 3.0
"""A short text's mean is drawn toward that of ordinary prose: one rare word is no proof of garbling."""


@dataclass(frozen=True)
class Surprisal:
    """The negative log-probability of each token, and the offset in the text at which each ends."""

    nats: np.ndarray
    ends: np.ndarray

    def overall(self) -> float:
        nats = self.nats[_OPENING:]
        return float((nats.sum() + _PRIOR_TOKENS * _PRIOR_NATS) / (len(nats) + _PRIOR_TOKENS))

    def worst_stretch(self) -> float:
        nats = self.nats[_OPENING:]
        return float(sliding_window_view(nats, WINDOW).mean(1).max()) if len(nats) >= WINDOW else 0.0

    def around(self, start: int, end: int) -> float:
        """How badly a name fits: the mean over its first token and the three after it.

        The name's other tokens say only how rare it is. The result is 0 where nothing was measured.
        """
        first = int(np.searchsorted(self.ends, start, side="right"))
        after = int(np.searchsorted(self.ends, end)) + 1
        places = [at for at in (first, after, after + 1, after + 2) if _OPENING <= at < len(self.nats)]
        # Tokens lost to the end of the text count as ordinary ones, so that truncation costs nothing.
        return float((self.nats[places].sum() + (4 - len(places)) * _PRIOR_NATS) / 4) if places else 0.0


def measure_surprisal(model: "ModelSpec", texts: Sequence[str]) -> list[Surprisal]:
    """Score each text's first `MAX_TOKENS` tokens. Texts must not be empty."""
    if not texts:
        return []
    lm = model.load()
    encoded = lm.tokenizer(
        [_without_cut_word(text) for text in texts],
        add_special_tokens=False,
        return_offsets_mapping=True,
        truncation=True,
        max_length=MAX_TOKENS,
    )
    scored = lm.score([_NEUTRAL_PROMPT] * len(texts), encoded["input_ids"])
    return [
        Surprisal(-np.asarray(row.logprobs, dtype=float), np.array([end for _, end in offsets]))
        for row, offsets in zip(scored, encoded["offset_mapping"], strict=True)
    ]


def _without_cut_word(text: str) -> str:
    """A token limit can stop a response inside a word or a character, and the stump would look unlikely."""
    return re.sub(r"(?<=\S)\s+[\w\ufffd]{1,20}$", "", text)
