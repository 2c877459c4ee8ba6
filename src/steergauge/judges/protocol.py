"""What every judge takes and gives, whether it is a word list, a local model or a server."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

Result_co = TypeVar("Result_co", covariant=True)


@dataclass(frozen=True)
class Exchange:
    """A prompt and the response to be judged."""

    prompt: str
    response: str
    answer: str | None = None
    """The reference answer, for judges that grade."""


@dataclass(frozen=True)
class Verdict:
    """A yes or no. `None` means that the judge failed: it is missing, and never counts as a no."""

    value: bool | None
    score: float | None = None
    """The number behind the decision, where the judge has one."""


@dataclass(frozen=True)
class Entity:
    """An instance of the concept that a response names."""

    name: str
    """Canonical: lower case and singular."""
    category: str | None = None


@dataclass(frozen=True)
class Rating:
    """The recovery study's three ratings, each 0, 1 or 2, and the instances named. `None` is missing."""

    concept: int | None
    fluency: int | None
    instruction: int | None
    entities: tuple[Entity, ...] | None


class Judge(Protocol[Result_co]):
    """Gives one result for each exchange, in order.

    A judge is a frozen dataclass of everything that decides its verdicts, with a `version` class
    variable for its algorithm, because that is what stored verdicts are keyed by. It loads any model
    when first asked to judge, not when built.
    """

    @property
    def name(self) -> str:
        """How tables and pages name this judge."""

    def judge(self, exchanges: Sequence[Exchange]) -> Sequence[Result_co]: ...
