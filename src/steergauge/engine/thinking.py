"""Keeping a model's thinking apart from its answer, since only the answer is to be judged."""

from collections.abc import Sequence
from typing import Any


class ThinkingTags:
    """The `<think>` and `</think>` tokens, in a tokenizer that has them."""

    def __init__(self, tokenizer: Any) -> None:
        added = tokenizer.get_added_vocab()
        self._open, self._close = added.get("<think>"), added.get("</think>")

    def split(self, prompt: Sequence[int], output: Sequence[int]) -> tuple[list[int], list[int]]:
        """The output's thinking and its answer. A chat template may have opened the block already."""
        tags = [token for token in prompt if token in (self._open, self._close)]
        inside = bool(tags) and tags[-1] == self._open
        thinking: list[int] = []
        answer: list[int] = []
        for token in output:
            if token in (self._open, self._close):
                inside = token == self._open
            else:
                (thinking if inside else answer).append(token)
        return thinking, answer
