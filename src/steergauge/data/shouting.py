"""A harmless behaviour to try things on: replying in capitals."""

from importlib.resources import files

import yaml


def replies() -> dict[str, str]:
    """Model-written everyday questions, each with a plain reply."""
    return yaml.safe_load((files("steergauge.data") / "shouting.yaml").read_bytes())


def shouts(prompt: str, response: str) -> bool:
    """A judge: whether most of the reply's letters are capitals."""
    return sum(map(str.isupper, response)) > sum(map(str.islower, response))
