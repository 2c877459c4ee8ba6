"""A user's own edits and judges: functions in a Python file, which stored results are keyed by."""

import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from steergauge.errors import UserError
from steergauge.judges.protocol import Exchange, Verdict
from steergauge.store.keys import fingerprint


@dataclass(frozen=True)
class Function:
    path: Path = field(compare=False)
    name: str
    digest: str
    """Of its file, and of the files that it reads."""

    @classmethod
    def named(cls, reference: str, reads: Sequence[Path] = ()) -> "Function":
        file, _, name = reference.rpartition(":")
        if not file.endswith(".py"):
            raise UserError(f"'{reference}' does not name a function. Write it as file.py:function.")
        paths = [path.expanduser().absolute() for path in (Path(file), *reads)]
        for path in paths:
            if not path.exists():
                raise UserError(f"{reference} needs {path}, which does not exist. Correct the path.")
        function = cls(paths[0], name, fingerprint(paths))
        function.load()
        return function

    def __str__(self) -> str:
        return f"{self.path.name}:{self.name}"

    def load(self) -> Callable[..., Any]:
        function = getattr(_module(self.path, self.digest), self.name, None)
        if not callable(function):
            raise UserError(f"{self.path} defines no function '{self.name}'. Correct the name.")
        return function

    def __call__(self, *arguments: Any) -> Any:
        function = self.load()
        try:
            return function(*arguments)
        except Exception as error:
            raise UserError(f"{self} raised {error!r}. Correct it, and run again to resume.") from error


@functools.cache
def _module(path: Path, digest: str) -> ModuleType:
    spec = spec_from_file_location(f"steergauge_plugin_{digest}", path)
    assert spec is not None
    sys.modules[spec.name] = module = module_from_spec(spec)
    try:
        # From the source, since cached bytecode misses a change of equal length within a second.
        exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    except Exception as error:
        raise UserError(f"Importing {path} raised {error!r}. Correct the file.") from error
    return module


@dataclass(frozen=True)
class FunctionJudge:
    """Asks `function(prompt, response)` whether a reply shows the behaviour."""

    function: Function

    @property
    def name(self) -> str:
        return str(self.function)

    def judge(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        return [self._verdict(self.function(each.prompt, each.response)) for each in exchanges]

    def _verdict(self, value: object) -> Verdict:
        # The text "no" is truthy, so anything looser than this would miscount without a word.
        if not isinstance(value, bool | np.bool_ | None):
            raise UserError(f"{self.name} returned a {type(value).__name__}. Return True, False or None.")
        return Verdict(None if value is None else bool(value))
