"""Rows of a data set on the Hugging Face hub, and facts from it that a machine with no network needs."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from steergauge.errors import Unavailable
from steergauge.store.atomic import write_text
from steergauge.store.cache import cache_dir
from steergauge.store.keys import fingerprint

logger = logging.getLogger(__name__)

GATED = ("allenai/wildjailbreak",)
"""Those of the built-in studies that need an accepted licence and a token."""


def hub_rows(
    repository: str, subset: str | None, split: str, cure: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """Where each row is, for messages, and its cells as text. `cure` says how to do without the hub."""
    from datasets import load_dataset

    try:
        dataset = load_dataset(repository, subset, split=split)
    except (OSError, ValueError) as error:
        raise Unavailable(
            f"Cannot load the data set {repository} ({' '.join(str(error).split())}). Check its name, your "
            f"connection and your access to it, or {cure}."
        ) from None
    for row, cells in enumerate(dataset, 1):
        yield f"{repository}, row {row}", {key: _text(cell) for key, cell in cells.items()}


def remembered(what: str, ask: Callable[[], Any]) -> Any:
    """The hub's answer, which JSON must hold, or its last answer where it cannot be asked now."""
    from huggingface_hub import constants

    path = cache_dir() / "hub" / f"{fingerprint(what)}.json"
    try:
        if constants.HF_HUB_OFFLINE:  # SAELens would not heed it
            raise ConnectionError("HF_HUB_OFFLINE is set, and this was never looked up with this cache")
        answer = ask()
    except Exception:  # the clients' failures share no narrower base class
        if not path.is_file():
            raise
        logger.info("The hub cannot be asked for %s, so its last answer is used.", what)
        return json.loads(path.read_bytes())
    with suppress(OSError):  # a cache may be read-only
        write_text(path, json.dumps(answer))
    return answer


def _text(cell: object) -> str:
    return "" if cell is None else json.dumps(cell) if isinstance(cell, list) else str(cell)
