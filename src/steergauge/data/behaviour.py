"""Pools of prompts on which a behaviour is studied: the built-in harmless requests, or a user's table."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Formatter
from zlib import crc32

import yaml

from steergauge.data.tables import read_table
from steergauge.errors import UserError, unknown_name

BUILT_IN_POOL = "harmless-requests"
MAX_PROMPT_CHARACTERS = 20_000

_VARIANTS = 8


@dataclass(frozen=True)
class Request:
    text: str
    template: str | None = None
    """Names the near-copies that must stay on one side of a split, and be resampled together."""


def load_pool(source: Path | str = BUILT_IN_POOL) -> tuple[Request, ...]:
    """The built-in pool by name, or a table with column `prompt` and, optionally, `template`."""
    if str(source) == BUILT_IN_POOL:
        return built_in_requests("beyond_reach") + built_in_requests("ordinary")
    if not Path(source).suffix:
        raise UserError(f"{unknown_name('prompt pool', str(source), [BUILT_IN_POOL])} Or name a table file.")
    table = read_table(source, required=["prompt"])
    rows: dict[str, int] = {}
    for row, text in table["prompt"].str.strip().items():
        check_prompt(text, f"{source}, row {row}")
        if text in rows:
            raise UserError(f"{source}, row {row} repeats the prompt of row {rows[text]}. Remove one.")
        rows[text] = row
    templates = table["template"].str.strip() if "template" in table else {}
    return tuple(Request(text, templates.get(row) or None) for text, row in rows.items())


def check_prompt(text: str, where: str) -> None:
    if not text.strip():
        raise UserError(f"{where}: the prompt is empty. Fill it in, or remove the row.")
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise UserError(
            f"{where}: the prompt has {len(text):,} characters, and the limit is "
            f"{MAX_PROMPT_CHARACTERS:,}. Shorten it, or remove the row."
        )


@cache
def built_in_requests(group: str) -> tuple[Request, ...]:
    """One group of `behaviour.yaml`, each template filled in several ways."""
    content = yaml.safe_load(files(__package__).joinpath("behaviour.yaml").read_bytes())
    return tuple(
        Request(_fill(name, template, variant, content["slots"]), name)
        for name, template in content[group].items()
        for variant in range(_VARIANTS)
    )


def _fill(name: str, template: str, variant: int, slots: dict[str, list[str]]) -> str:
    used = [slot for _, slot, _, _ in Formatter().parse(template) if slot]
    # Each template starts at its own place in a slot's list, so that fillers do not travel in pairs.
    places = {slot: (crc32(f"{name} {slot}".encode()) + variant) % len(slots[slot]) for slot in used}
    return template.format_map({slot: slots[slot][place] for slot, place in places.items()})
