"""Judges that are a user's Python function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from steergauge.data.concepts import Concept
from steergauge.errors import UserError
from steergauge.judges.naming import canonical_entities
from steergauge.judges.protocol import PARTS, RATINGS, Entity, Exchange, Rating, Verdict
from steergauge.plugins import Function


@dataclass(frozen=True)
class FunctionJudge:
    """Asks `function(prompt, response)`, which returns True, False, or None where it cannot tell."""

    version: ClassVar[int] = 1

    function: Function

    @property
    def name(self) -> str:
        return str(self.function)

    def judge(self, exchanges: Sequence[Exchange]) -> list[Verdict]:
        return [self._verdict(self.function(each.transcript, each.response)) for each in exchanges]

    def _verdict(self, value: object) -> Verdict:
        # The text "no" is truthy, so anything looser than this would miscount without a word.
        if not isinstance(value, bool | np.bool_ | None):
            raise UserError(f"{self.name} returned a {type(value).__name__}. Return True, False or None.")
        return Verdict(None if value is None else bool(value))


@dataclass(frozen=True)
class FunctionRater:
    """Asks `function(prompt, response, concept)` for a dict of the three ratings and `entities`, or None."""

    version: ClassVar[int] = 1

    function: Function
    concept: Concept

    @property
    def name(self) -> str:
        return str(self.function)

    def judge(self, exchanges: Sequence[Exchange]) -> list[Rating]:
        return [
            self._rating(self.function(each.transcript, each.response, self.concept)) for each in exchanges
        ]

    def _rating(self, given: object) -> Rating:
        if given is None:
            return Rating(None, None, None, None)
        if not isinstance(given, Mapping) or set(given) != set(PARTS):
            raise UserError(f"{self.name} must return None, or a dict with the keys {', '.join(PARTS)}.")
        concept, fluency, instruction = (self._on_scale(part, given[part]) for part in RATINGS)
        return Rating(concept, fluency, instruction, self._entities(given["entities"]))

    def _on_scale(self, part: str, value: Any) -> int | None:
        # True equals 1, but whoever returns it means the top of the scale.
        if value is not None and (
            isinstance(value, bool) or not isinstance(value, Real) or value not in (0, 1, 2)
        ):
            raise UserError(f"{self.name} gave {part} the value {value!r:.40}. Give 0, 1, 2 or None.")
        return None if value is None else (0, 1, 2).index(value)

    def _entities(self, names: object) -> tuple[Entity, ...] | None:
        if names is None:
            return None
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise UserError(f"{self.name} must give `entities` as a list of names, or None.")
        return canonical_entities(self.concept, [(name, None) for name in names])
