"""Telling, without the engine, that running a finished study again could change nothing.

Whatever cannot be shown to be as it was counts as changed, and the study is then resumed in full.
"""

import json
import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

from steergauge.errors import UserError
from steergauge.executors.runner import Runner
from steergauge.executors.unit import Unit
from steergauge.pipeline.settings import Plan, StudySettings
from steergauge.store.cache import cache_dir
from steergauge.store.folder import RunFolder
from steergauge.store.receipt import Receipt, contents, digest, folder_digest, sizes_and_dates
from steergauge.store.results import Result
from steergauge.store.staging import Staging
from steergauge.studies import environment, inputs
from steergauge.studies.files import load_study, topping_up

_MAX_PIECES = 10**6
"""Of a study as JSON. YAML's anchors can make a short file stand for far more."""


def valid_receipt(folder: RunFolder, values: Mapping[str, Any]) -> Receipt | None:
    """The folder's receipt, if it is for this study and all that it lists is as it was. Hold the lock."""
    receipt = Receipt.read(folder)
    if receipt is None or _request(values) not in receipt.requests:
        return None
    if Staging(folder).staged.path.exists() or environment.has_foreign_code():
        return None
    checks = _digests(receipt, folder, environment.software_files())
    if environment.processor() and "torch" not in sys.modules:
        del checks["choices"]  # they follow from the processor and the software
    with suppress(OSError, UserError):  # such as a file that has gone
        if all(receipt.found.get(name) == find() for name, find in checks.items()) and all(
            inputs.commit_of(str(name), asked) == commit for name, asked, commit in receipt.models
        ):
            return receipt
    return None


class WatchedRunner(Runner):
    has_gaps = False
    """Whether the next run would try some unit again."""

    def _compute(self, units: Mapping[str, Unit[Any]]) -> Iterator[tuple[str, Result]]:
        for key, result in super()._compute(units):
            self.has_gaps |= not units[key].is_final(result)
            yield key, result


@dataclass(frozen=True)
class Witness:
    """Notes a study's files before they are read, since one may be edited while the study runs."""

    values: Mapping[str, Any]
    study: StudySettings
    files: Sequence[str]
    functions: Sequence[str]
    software: list[Path]
    stamps: object = None

    @classmethod
    def of(cls, values: Mapping[str, Any], study: StudySettings) -> Self | None:
        if inputs.is_traceable(study) and not environment.has_foreign_code():
            with suppress(OSError, UserError):  # planning says what is wrong
                named = inputs.named_files(study), inputs.named_functions(study)
                witness = cls(values, study, *named, environment.software_files())
                return replace(witness, stamps=witness._stamps())
        return None

    def sign(self, folder: RunFolder, plan: Plan, runner: WatchedRunner, summary: str) -> None:
        """Leave a receipt for the results that have just been swapped in, if one can be given."""
        if runner.has_gaps:
            return
        if environment.processor() and environment.automatic_choices()["device"] != "cpu":
            return  # a GPU whose driver we do not know, so that its going would not be noticed
        with suppress(OSError, UserError):  # the results are whole without one
            receipt = Receipt(
                requests=self._requests(folder),
                files=self.files,
                functions=self.functions,
                models=inputs.hub_models(self.study, plan, self.files),
                cached=inputs.trained_files(),
                found={},
                units=runner.computed + runner.reused,
                summary=summary,
            )
            found = {name: find() for name, find in _digests(receipt, folder, self.software).items()}
            if self._stamps() == self.stamps and environment.runs_as_on_disk(self.software):
                replace(receipt, found=found).write(folder)

    def _requests(self, folder: RunFolder) -> list[str]:
        """Those that would now resolve to the settings that were run."""
        settings = self.study.model_dump(mode="json")
        return [
            request
            for values in (self.values, settings)
            if (request := _request(values))
            and topping_up(load_study(values), folder).model_dump(mode="json") == settings
        ]

    def _stamps(self) -> object:
        found = ((path, path.stat()) for path in inputs.files_of(self.files, self.functions))
        return [(path, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in found]


def _digests(receipt: Receipt, folder: RunFolder, software: list[Path]) -> dict[str, Callable[[], str]]:
    """How to find each digest now, with the cheapest first."""

    def of_inputs() -> str:
        paths = inputs.files_of(receipt.files, receipt.functions)
        return digest([[path.name for path in paths], contents(paths)])

    return {
        "processor": lambda: digest([platform.machine(), environment.processor()]),
        "cache": lambda: digest(sizes_and_dates(cache_dir() / name for name in receipt.cached)),
        "software": lambda: digest([sys.version, [path.name for path in software], contents(software)]),
        "folder": lambda: folder_digest(folder),
        "choices": lambda: digest(environment.automatic_choices()),
        "inputs": of_inputs,
    }


def _request(values: Mapping[str, Any]) -> str | None:
    """A digest of a study as it is written, unless it holds more than plain values."""
    with suppress(TypeError, ValueError, RecursionError):
        pieces = list(islice(json.JSONEncoder(default=os.fspath).iterencode(values), _MAX_PIECES))
        return digest("".join(pieces)) if len(pieces) < _MAX_PIECES else None
    return None
