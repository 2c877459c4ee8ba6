"""Running every dose on every item, in units that fill a batch."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import pandas as pd

from steergauge.engine.edits import Edit
from steergauge.executors.runner import Runner
from steergauge.executors.unit import Unit
from steergauge.studies.matched.doses import Dose

T = TypeVar("T")
Item = TypeVar("Item", bound=Hashable)

# More would share little more of the lower layers, and each SAE edit holds its own copy of weights.
_DOSES_A_UNIT = 32


@dataclass(frozen=True, eq=False)
class Tile(Generic[Item]):
    """One row for each dose and item, dose by dose. A dose of None is no edit."""

    doses: Sequence[Dose | None]
    items: Sequence[Item]

    def __len__(self) -> int:
        return len(self.doses) * len(self.items)

    def rows(self) -> list[Item]:
        return list(self.items) * len(self.doses)

    def edits(self) -> list[Edit | None]:
        """A dose's rows have one edit object, which is how the engine knows that they can share work."""
        built = [None if dose is None else dose.edit() for dose in self.doses]
        return [edit for edit in built for _ in self.items]


def pieces(values: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few runs of at most `most` as will do, and of even length, so that none is a small batch."""
    count = math.ceil(len(values) / most)
    return [values[len(values) * i // count : len(values) * (i + 1) // count] for i in range(count)]


def run_grid(
    runner: Runner,
    label: str,
    unit_for: Callable[[Tile[Item]], Unit[pd.DataFrame]],
    doses: Sequence[Dose | None],
    items: Sequence[Item],
    batch_size: int,
) -> pd.DataFrame:
    """One row for each dose and item, dose by dose.

    A tile has many doses and few items, because the layers below an edit are computed once an item.
    """
    distinct = list(dict.fromkeys(doses))
    tiles = [
        Tile(some_doses, some_items)
        for some_doses in pieces(distinct, min(_DOSES_A_UNIT, batch_size))
        for some_items in pieces(items, batch_size // len(some_doses))
    ]
    parts: dict[Dose | None, list[pd.DataFrame]] = {dose: [] for dose in distinct}
    for tile, table in zip(tiles, runner.run(label, [unit_for(tile) for tile in tiles]), strict=True):
        for index, dose in enumerate(tile.doses):
            parts[dose].append(table.iloc[index * len(tile.items) : (index + 1) * len(tile.items)])
    return pd.concat([part for dose in doses for part in parts[dose]], ignore_index=True)
