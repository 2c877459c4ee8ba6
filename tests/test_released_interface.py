"""Programs written against a release keep working."""

from pathlib import Path

from interface import describe_interface


def test_no_released_name_argument_command_flag_or_study_key_has_gone():
    released = (Path(__file__).parent / "fixtures" / "format-1" / "interface.txt").read_text().splitlines()
    assert len(released) > 500
    assert sorted(set(released) - describe_interface()) == []
