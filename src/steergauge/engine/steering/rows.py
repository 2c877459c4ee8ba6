"""A row of a batch, and where its tokens lie among the batch's activations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steergauge.engine.steering.edits import Edit
from steergauge.engine.steering.fading import Fade, fades

UNTOUCHED, PROMPT, GENERATED = 0, 1, 2
"""A token's phase. The first token and padding are untouched, and generated token i has GENERATED + i."""

PHASES = {"all": (PROMPT, GENERATED), "prompt": (PROMPT,), "generated": (GENERATED,)}


@dataclass(frozen=True, eq=False)
class Row:
    tokens: tuple[int, ...]
    prompt_length: int
    """Tokens from here on count as generated."""
    edits: tuple[Edit, ...] = ()

    @property
    def identity(self) -> tuple[tuple[int, ...], int, tuple[int, ...]]:
        """Equal for rows whose activations must be equal."""
        return self.tokens, self.prompt_length, tuple(map(id, self.edits))

    @property
    def edited_layers(self) -> set[int]:
        return {layer for edit in self.edits for layer in edit.layers}

    def edited(self, length: int) -> np.ndarray:
        """Which of the first `length` tokens some edit touches."""
        phase, touched = phases(np.arange(length), self.prompt_length), np.zeros(length, dtype=bool)
        for edit in self.edits:
            reached = phase - GENERATED < Fade.of(edit).first
            touched |= reached & np.isin(np.minimum(phase, GENERATED), PHASES[edit.positions])
        return touched


@dataclass(frozen=True, eq=False)
class Layout:
    """Activations are a flat (slots, width) matrix. A slot may be padding, or serve several rows."""

    row: np.ndarray
    """(slots,) a row that the slot belongs to."""
    phase: np.ndarray
    """(slots,)"""
    slots: np.ndarray
    """(rows, longest) the slot of each token. Past a row's end, its last slot repeats."""

    @classmethod
    def decoding(cls, rows: np.ndarray) -> "Layout":
        """One new token for each of `rows`. Its age comes with each step, so that one plan serves all."""
        return cls(rows, np.full(len(rows), GENERATED), np.arange(len(rows))[:, None])


def phases(position: np.ndarray, prompt_length: np.ndarray | int) -> np.ndarray:
    return np.where(position <= 0, UNTOUCHED, np.maximum(PROMPT, GENERATED + position - prompt_length))


def needs_boundary(edit: Edit) -> bool:
    """Whether what it does to a token depends on where the prompt ends."""
    return edit.positions != "all" or fades(edit)


def lengths(rows: Sequence[Row]) -> np.ndarray:
    return np.array([len(row.tokens) for row in rows])


def token_matrix(rows: Sequence[Row], padding: int) -> np.ndarray:
    """(rows, longest), padded on the right."""
    matrix = np.full((len(rows), lengths(rows).max()), padding)
    for line, row in zip(matrix, rows, strict=True):
        line[: len(row.tokens)] = row.tokens
    return matrix


def clamped_positions(sizes: np.ndarray) -> np.ndarray:
    """(rows, longest): 0, 1, 2 and so on, staying at each row's last position."""
    return np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
