"""Progress on stderr: a live bar on a terminal, and a line now and then in a log file."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

logger = logging.getLogger(__name__)

console = Console(stderr=True)

_SECONDS_BETWEEN_LINES = 20


@contextmanager
def progress(label: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with the size of each piece of work as it finishes."""
    # Units can be minutes apart, so Rich's default half-minute window would never give an estimate.
    bar = Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=console,
        speed_estimate_period=3600,
        disable=not console.is_terminal,
    )
    task = bar.add_task(label, total=total)
    started = last_line = time.monotonic()
    done = 0.0

    def advance(size: float) -> None:
        nonlocal done, last_line
        bar.advance(task, size)
        done += size
        now = time.monotonic()
        if bar.disable and 0 < done < total and now - last_line > _SECONDS_BETWEEN_LINES:
            last_line = now
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            logger.info("%s: %.0f%%, %s left", label, 100 * done / total, left)

    with bar:
        bar.advance(task, 0)  # the first sample, from which the speed is measured
        yield advance
    if bar.disable:
        logger.info("%s: done in %s", label, timedelta(seconds=round(time.monotonic() - started)))
