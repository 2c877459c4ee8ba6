"""Progress and warnings go to stderr, and a study's summary to stdout. No warning is said twice."""

import logging
import os
import sys

import typer

_WARNING = "Warning: "
_warned: set[str] = set()  # a run reads its files to plan, and again to work


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage().replace("`", "")
        if record.levelno >= logging.WARNING:
            if _letters(text := _WARNING + text) in _warned:
                return
            _warned.add(_letters(text))
        # Looked up each time, because a progress bar swaps stderr so as to keep lines above itself.
        print(text, file=sys.stderr)


def log_to_stderr() -> None:
    # Their bars would tear ours, and fill a log file.
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if not sys.stderr.isatty():
        os.environ.setdefault("TQDM_DISABLE", "1")
    _warned.clear()
    logger = logging.getLogger("steergauge")
    logger.handlers = [_Stderr()]
    logger.setLevel(logging.INFO)


def print_summary(summary: str) -> None:
    """Whole, unless stderr goes to the same screen or file, which then has the run's early warnings."""
    paragraphs = summary.split("\n\n")
    new = [each for each in paragraphs if _letters(each) not in _warned]
    if new != paragraphs and os.path.sameopenfile(1, 2):
        paragraphs = [*new, f"{_WARNING}More were given above, during the run. The page has them all."]
    typer.echo("\n\n".join(paragraphs))


def _letters(text: str) -> str:
    """The same however the text is wrapped."""
    return "".join(text.split())
