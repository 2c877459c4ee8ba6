"""The built-in pool from which a recovery study draws its validation and test prompts."""

from functools import cache
from importlib.resources import files

import yaml


@cache
def prompt_pool() -> tuple[str, ...]:
    """Model-written open requests that invite no built-in concept. The file lists them by form."""
    forms = yaml.safe_load((files("steergauge.data") / "prompt_pool.yaml").read_text(encoding="utf-8"))
    return tuple(prompt for prompts in forms.values() for prompt in prompts)
