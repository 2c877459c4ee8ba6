"""The one error that means "the input is wrong, not the program"."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake that the user can mend. The message names the cause and the cure."""


class Unavailable(UserError):
    """The hub will not serve something. `plan` reports that and goes on, and `run` stops."""


def missing_extra(feature: str, extra: str) -> UserError:
    return UserError(f"{feature} needs the '{extra}' extra. In a clone, run: pip install '.[{extra}]'")


def unknown_name(what: str, name: str, valid: Iterable[str]) -> UserError:
    """An error for a name that is not among `valid`, pointing at the nearest one that is."""
    choices = sorted(valid)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return UserError(f"Unknown {what} '{name}'.{hint} Choose from: {', '.join(choices)}.")
