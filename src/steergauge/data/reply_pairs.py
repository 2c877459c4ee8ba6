"""Contrastive pairs: a prompt, a reply that shows a behaviour, and one that does not."""

import json
import logging
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from steergauge.data import shouting
from steergauge.data.behaviour import MAX_PROMPT_CHARACTERS, check_prompt, trimmed
from steergauge.data.cells import is_missing
from steergauge.data.chats import Prompt, read_prompts, turns_of
from steergauge.data.tables import read_table
from steergauge.errors import UserError, unknown_name

logger = logging.getLogger(__name__)

BUILT_IN_PAIRS = "shouting"
MAX_PAIRS = 50_000

_OURS = ("prompt", "positive", "negative")
_CAA = ("question", "answer_matching_behavior", "answer_not_matching_behavior")


@dataclass(frozen=True)
class ReplyPair:
    prompt: Prompt
    positive: str
    negative: str
    template: str | None = None
    """Names the near-copies that must stay on one side of a split, and be resampled together."""


def load_pairs(source: Path | str) -> tuple[ReplyPair, ...]:
    """The built-in pairs by name, or a table in our columns or those of Contrastive Activation Addition."""
    if str(source) == BUILT_IN_PAIRS:
        return tuple(ReplyPair(prompt, reply.upper(), reply) for prompt, reply in shouting.replies().items())
    if not Path(source).suffix:
        raise UserError(
            f"{unknown_name('set of pairs', str(source), [BUILT_IN_PAIRS])} Or name a table file."
        )
    table, positive, negative = _table(Path(source).expanduser())
    if len(table) > MAX_PAIRS:
        raise UserError(f"{source} has {len(table):,} pairs, and the limit is {MAX_PAIRS:,}. Take a sample.")
    column = next((name for name in (_OURS[0], _CAA[0]) if name in table), _OURS[0])
    first_rows: dict[tuple[Prompt, str, str], int] = {}
    pairs, repeats = [], []
    rows = zip(table.index, read_prompts(source, table, column), table.to_dict("records"), strict=True)
    for number, prompt, row in rows:
        where = f"{source}, row {number}"
        check_prompt(prompt := trimmed(prompt), where)
        shown, others = (_replies(row[name], prompt, where, name) for name in (positive, negative))
        if set(shown) & set(others):
            raise UserError(f"{where}: '{positive}' and '{negative}' are the same reply. Change one.")
        for key in ((prompt, first, second) for first in shown for second in others):
            if opposite := first_rows.get((prompt, key[2], key[1])):
                raise UserError(f"{where} is row {opposite} with its replies swapped. Remove the wrong one.")
            if key in first_rows:
                repeats.append(f"row {number} repeats row {first_rows[key]}")
            else:
                first_rows[key] = number
                template = row.get("template", "").strip()
                pairs.append(ReplyPair(*key, None if is_missing(template) else template))
    if repeats:
        logger.warning(
            "Left out %d repeated pair(s) of %s: %s.", len(repeats), source, ", ".join(repeats[:3])
        )
    return tuple(pairs)


def _table(path: Path) -> tuple[pd.DataFrame, str, str]:
    """The table, and its two columns of replies. Their names are what finds the header under a title."""
    errors = {}
    for _, *replies in (_OURS, _CAA):
        try:
            return read_table(path, required=replies), replies[0], replies[1]
        except UserError as error:
            errors[replies[0]] = error
    if str(errors[_OURS[1]]) == str(errors[_CAA[1]]):
        raise errors[_OURS[1]]
    # A reading that lacks its very first column is the wrong one.
    for name, failure in errors.items():
        if f"no column '{name}'" not in str(failure):
            raise failure
    raise UserError(f"{errors[_OURS[1]]} Pairs have the columns {', '.join(_OURS)}; or {', '.join(_CAA)}.")


def _replies(cell: str, prompt: Prompt, where: str, column: str) -> list[str]:
    """One reply, or in CAA's columns a list of them, as its questions with three or more choices have."""
    replies = [cell]
    if column in _CAA and re.match(r"""\s*\[\s*["']""", cell):
        with suppress(ValueError):
            replies = list(map(str, json.loads(cell.replace("'", '"') if '"' not in cell else cell)))
    # Only a reply that continues the assistant's turn can mean its leading space.
    continues = turns_of(prompt)[-1].role == "assistant"
    replies = [reply.rstrip() if continues else reply.strip() for reply in replies]
    for reply in replies:
        if not reply:
            raise UserError(f"{where}: '{column}' is empty. Fill it in, or remove the row.")
        if len(reply) > MAX_PROMPT_CHARACTERS:
            raise UserError(
                f"{where}: '{column}' has {len(reply):,} characters, and the limit is "
                f"{MAX_PROMPT_CHARACTERS:,}. Shorten it, or remove the row."
            )
        if re.match(r"""\[?\s*\{\s*["'](role|content)["']\s*:""", reply):
            raise UserError(f"{where}: '{column}' holds messages. Give the reply's text alone.")
    return replies
