"""Runs the units that are not stored yet."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Protocol, cast

from steergauge.errors import UserError
from steergauge.executors.unit import ResultT, Unit
from steergauge.progress import progress
from steergauge.store.results import Result, ResultStore


class Workers(Protocol):
    def run(self, units: Mapping[str, Unit[Any]]) -> Iterator[tuple[str, Result]]:
        """Each unit's key and result, as they finish."""


class Runner:
    def __init__(self, store: ResultStore, workers: Workers | None = None) -> None:
        self.store = store
        self.workers = workers
        self.computed = 0
        """Units that this runner had to run."""
        self.reused = 0
        """Units that it found already stored."""
        self._done: set[str] = set()

    def run(self, label: str, units: Sequence[Unit[ResultT]]) -> list[ResultT]:
        """One result for each unit, in order. Each is stored as soon as it is finished."""
        return list(self.stream(label, units))

    def stream(self, label: str, units: Sequence[Unit[ResultT]]) -> Iterator[ResultT]:
        """Finish all the units, and then read their results from disk one at a time."""
        keys = [unit.key for unit in units]
        unseen = {key: unit for key, unit in zip(keys, units, strict=True) if key not in self._done}
        pending = {key: unit for key, unit in unseen.items() if not self._is_stored(key, unit)}
        self.reused += len(unseen) - len(pending)
        if pending:
            with progress(label, sum(unit.size for unit in pending.values())) as advance:
                for key, result in self._compute(pending):
                    self.store.put(key, result)
                    self.computed += 1
                    advance(pending[key].size)
        self._done.update(unseen)
        return (cast(ResultT, self._read(key)) for key in keys)

    def _is_stored(self, key: str, unit: Unit[Any]) -> bool:
        result = self.store.get(key)
        return result is not None and unit.is_final(result)

    def _compute(self, units: Mapping[str, Unit[Any]]) -> Iterator[tuple[str, Result]]:
        away = {key: unit for key, unit in units.items() if self.workers and not unit.local}
        here = ((key, unit.run()) for key, unit in units.items() if key not in away)
        return chain(self.workers.run(away), here) if self.workers and away else here

    def _read(self, key: str) -> Result:
        if (result := self.store.get(key)) is None:
            raise UserError(f"Finished work has gone from {self.store.root}. Run the study again to redo it.")
        return result
