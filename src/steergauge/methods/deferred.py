"""Libraries that few methods use, and that would add a second to the start of every study."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def deferred(module: str, name: str) -> Callable[..., Any]:
    """Imported at its first call. An import inside a method would change its source, and so its key."""
    return lambda *arguments, **options: getattr(import_module(module), name)(*arguments, **options)
