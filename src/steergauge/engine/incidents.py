"""What the engine did otherwise than planned. It can change rounding, so a study records it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

logger = logging.getLogger(__name__)

_listeners: list[Callable[[str], None]] = []


def report(incident: str) -> None:
    """Tell the innermost listener, or else the log."""
    (_listeners[-1] if _listeners else _warn_once)(incident)


@cache
def _warn_once(incident: str) -> None:
    logger.warning(incident)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()
