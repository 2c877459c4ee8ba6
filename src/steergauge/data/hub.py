"""Rows of a data set on the Hugging Face hub."""

import json
from collections.abc import Iterator

from steergauge.errors import Unavailable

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


def _text(cell: object) -> str:
    return "" if cell is None else json.dumps(cell) if isinstance(cell, list) else str(cell)
