"""Turns a call's prompts, continuations and edits into checked rows of tokens."""

from collections.abc import Sequence
from typing import Any

from steergauge.engine.architecture import check_layer
from steergauge.engine.edits import Edit, RowEdits, TabularEdit
from steergauge.engine.rows import PHASES, Row
from steergauge.errors import UserError, unknown_name

Text = str | Sequence[int]
"""Text, or token ids that are used as they are."""

# Left alone, Llama 3.2's template puts in today's date, so that no result would repeat.
_DATE = "26 Jul 2024"


class Prompter:
    """Serves one call, tokenising each distinct text once."""

    def __init__(self, tokenizer: Any, config: Any, chat: bool, thinking: bool = False) -> None:
        self.tokenizer = tokenizer
        self.config = config
        self.options = {"enable_thinking": thinking, "date_string": _DATE}
        self.chat = chat and bool(tokenizer.chat_template)
        self._encoded: dict[tuple[str, str], tuple[int, ...]] = {}

    def prompt(self, prompt: Text) -> tuple[int, ...]:
        tokens = self._encode(prompt, "") if isinstance(prompt, str) else self._checked(prompt)
        if not tokens:
            raise UserError("A prompt is empty, so the model has nothing to continue. Give it some text.")
        return tokens

    def continuation(self, prompt: Text, continuation: Text) -> tuple[int, ...]:
        if not isinstance(continuation, str):
            return self._checked(continuation)
        if isinstance(prompt, str):
            # Tokenised in place, since some tokenizers begin a text on its own with a space.
            before, whole = self._encode(prompt, ""), self._encode(prompt, continuation)
            if whole[: len(before)] == before:
                return whole[len(before) :]
        return tuple(self.tokenizer.encode(continuation, add_special_tokens=False))

    def _encode(self, prompt: str, continuation: str) -> tuple[int, ...]:
        if (prompt, continuation) not in self._encoded:
            text = prompt
            if self.chat:
                turn = [{"role": "user", "content": prompt}]
                text = self.tokenizer.apply_chat_template(
                    turn, tokenize=False, add_generation_prompt=True, **self.options
                )
            # A template writes its own BOS token.
            tokens = self.tokenizer.encode(text + continuation, add_special_tokens=not self.chat)
            self._encoded[prompt, continuation] = tuple(tokens)
        return self._encoded[prompt, continuation]

    def _checked(self, tokens: Sequence[int]) -> tuple[int, ...]:
        ids = tuple(map(int, tokens))
        if ids and not 0 <= min(ids) <= max(ids) < self.config.vocab_size:
            raise UserError(f"Token ids must be from 0 to {self.config.vocab_size - 1}.")
        return ids

    def rows(self, prompts: Sequence[Text], edits: Sequence[RowEdits] | None, room: int = 0) -> list[Row]:
        """One row a prompt, with `room` for that many more tokens."""
        if isinstance(prompts, str):
            raise UserError("Prompts go in a list, even if there is only one.")
        each = [None] * len(prompts) if edits is None else one_each("edits", edits, prompts)
        listed = [() if e is None else tuple(e) if isinstance(e, list | tuple) else (e,) for e in each]
        for edit in {id(edit): edit for row in listed for edit in row}.values():
            self._check_edit(edit)
        encoded = [self.prompt(prompt) for prompt in prompts]
        self.check_length(max(map(len, encoded), default=0) + room)
        return [Row(tokens, len(tokens), row) for tokens, row in zip(encoded, listed, strict=True)]

    def extended(self, row: Row, tokens: tuple[int, ...]) -> Row:
        self.check_length(len(row.tokens) + len(tokens))
        return Row(row.tokens + tokens, row.prompt_length, row.edits)

    def check_length(self, length: int) -> None:
        limit = getattr(self.config, "max_position_embeddings", None)
        if limit and length > limit:
            raise UserError(
                f"A prompt and its output come to {length:,} tokens, and the model takes {limit:,}. "
                "Shorten them."
            )

    def _check_edit(self, edit: Any) -> None:
        if not isinstance(edit, Edit) or not edit.layers:
            raise UserError(
                f"A {type(edit).__name__} is not an edit: it needs `layers`, `positions` and `apply`."
            )
        if edit.positions not in PHASES:
            raise unknown_name("positions", str(edit.positions), PHASES)
        for layer in edit.layers:
            check_layer(layer, self.config.num_hidden_layers)
        if isinstance(edit, TabularEdit):
            width = len(edit.terms(edit.layers[0]).shift)
            if width != self.config.hidden_size:
                raise UserError(
                    f"An edit's vector has {width} entries, and the model's width is "
                    f"{self.config.hidden_size}. Use a vector made on this model."
                )


def one_each(name: str, values: Any, prompts: Sequence[Text]) -> list[Any]:
    if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != len(prompts):
        raise UserError(f"`{name}` must be a list with one entry for each of the {len(prompts)} prompts.")
    return list(values)
