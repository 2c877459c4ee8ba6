"""The reference is generated from the code, so the code must describe what a user can name."""

import runpy
from pathlib import Path

import pytest
import typer.main

from steergauge.cli import app


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "docs_reference.py"))


def test_every_study_key_has_a_description(reference):
    keys = reference["StudyKeys"]()
    places = {place for found in keys.places.values() for place in found}
    assert {("recovery", "vectors.NAME"), ("matched", "coherence"), ("matched", "sae.train")} <= places
    assert keys.undescribed() == []


def test_every_option_of_every_command_has_help():
    def unexplained(command):
        yield from (f"{command.name} {each.name}" for each in command.params if not each.help)
        for inner in getattr(command, "commands", {}).values():
            yield from unexplained(inner)

    assert list(unexplained(typer.main.get_command(app))) == []


@pytest.mark.parametrize(
    ("mark", "expected"),
    [
        ("study keys", "| `splits` | integer ≥ 1, ≤ 100 | `10` | Of each kind."),
        ("commands", "Usage: steergauge audit sample"),
        ("tables", "### `private/text.parquet`"),
    ],
)
def test_a_mark_in_a_page_is_filled_from_the_code(reference, mark, expected):
    assert expected in reference["on_page_markdown"](f"# Title\n\n<!-- generated: {mark} -->\n")
