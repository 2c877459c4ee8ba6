"""The files that a judge's settings can name: a user's rubric, and a maker's prompt."""

import codecs
from collections.abc import Sequence
from pathlib import Path

import yaml

from steergauge.errors import UserError, unknown_name
from steergauge.judges.protocol import PARTS

MAX_BYTES = 2**16


def read_question(path: Path) -> str:
    """A yes-or-no question in plain text."""
    return _read(path).strip()


def read_rules(path: Path) -> dict[str, str]:
    """YAML, with new rules for some of the three ratings and the extraction."""
    try:
        rules = yaml.safe_load(_read(path))
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(rules, dict):
        raise UserError(f"{path} must be YAML, with rules under one or more of: {', '.join(PARTS)}.")
    for part, text in rules.items():
        if part not in PARTS:
            raise UserError(f"{path}: {unknown_name('key', str(part), PARTS)}")
        if not isinstance(text, str) or not text.strip():
            raise UserError(
                f"{path}: `{part}` must be text. Write `{part}: |`, and indent the rules below it."
            )
    return rules


def read_template(path: Path, places: Sequence[str] = ()) -> str:
    text = _read(path)
    if missing := [place for place in places if f"{{{place}}}" not in text]:
        raise UserError(f"{path} has no {{{missing[0]}}}. Copy the maker's prompt into it as it is.")
    # Editors end a file with a line break, after which a model would not give its answer.
    return text.rstrip("\n")


def _read(path: Path) -> str:
    path = path.expanduser()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over the {MAX_BYTES // 1024} KiB limit for a judge's prompt.")
        wide = path.read_bytes().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = path.read_text(encoding="utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Correct the path.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not text in UTF-8. Save it as that.") from None
    if not text.strip():
        raise UserError(f"{path} is empty. Write the judge's prompt in it.")
    return text
