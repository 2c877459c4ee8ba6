"""The smallest piece of a study that is stored, and so the most that an interruption can lose."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

from steergauge.store.keys import fingerprint
from steergauge.store.results import Result

ResultT = TypeVar("ResultT", bound=Result)


class Unit(ABC, Generic[ResultT]):
    """Subclass as a frozen dataclass whose fields are everything that decides the result."""

    version: ClassVar[int] = 1
    """Raise it when a change to the code changes the result."""

    @abstractmethod
    def run(self) -> ResultT:
        """Compute the result from the fields alone, without reading the run folder."""

    def is_final(self, result: ResultT) -> bool:
        """False for a result with gaps, such as failed verdicts: the next run tries the unit again."""
        return True

    @property
    def local(self) -> bool:
        """Whether it stays in the main process when there are workers."""
        return False

    @property
    def size(self) -> float:
        """The work in this unit beside others of its stage, for estimating the time left."""
        return 1.0

    @property
    def key(self) -> str:
        return fingerprint(self)
