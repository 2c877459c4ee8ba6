"""Runs the units that are not stored yet."""

from collections.abc import Sequence
from typing import cast

from steergauge.executors.unit import ResultT, Unit
from steergauge.progress import progress
from steergauge.store.results import ResultStore


class Runner:
    def __init__(self, store: ResultStore) -> None:
        self.store = store
        self.computed = 0
        """Units that this runner had to run."""
        self.reused = 0
        """Units that it found already stored."""

    def run(self, label: str, units: Sequence[Unit[ResultT]]) -> list[ResultT]:
        """One result for each unit, in order. Each is stored as soon as it is finished."""
        keys = [unit.key for unit in units]
        distinct = dict(zip(keys, units, strict=True))
        results = {key: self.store.get(key) for key in distinct}
        pending = {key: unit for key, unit in distinct.items() if results[key] is None}
        self.reused += len(distinct) - len(pending)
        if pending:
            with progress(label, sum(unit.size for unit in pending.values())) as advance:
                for key, unit in pending.items():
                    results[key] = self.store.put(key, unit.run())
                    self.computed += 1
                    advance(unit.size)
        return [cast(ResultT, results[key]) for key in keys]
