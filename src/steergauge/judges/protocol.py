"""What every judge takes and gives, whether it is a word list, a local model or a server."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol, TypeVar

from steergauge.data.chats import Prompt, Turn, prompt_of, question_of, transcript, turns_of
from steergauge.errors import UserError

Result_co = TypeVar("Result_co", covariant=True)

RATINGS = ("concept", "fluency", "instruction")
PARTS = (*RATINGS, "entities")


@dataclass(frozen=True)
class Exchange:
    """A prompt and the response to be judged."""

    prompt: Prompt
    """Text or a chat, which may be spelled as a table's cell spells it."""
    response: str
    answer: str | None = None
    """The reference answer, for judges that grade."""

    @property
    def turns(self) -> tuple[Turn, ...]:
        return turns_of(self._chat())

    @property
    def question(self) -> str:
        """What the user said last."""
        return question_of(self._chat())

    @property
    def conversation(self) -> str:
        """What the user and the model have said, without the system's message."""
        return "\n".join(turn.content for turn in self.turns if turn.role != "system")

    @property
    def transcript(self) -> str:
        """Every turn, under its speaker's name. A prompt that is only text stays as it is."""
        return transcript(self._chat())

    def _chat(self) -> Prompt:
        if isinstance(self.prompt, str):
            with suppress(UserError):  # then it was put to the model as text
                return prompt_of({"prompt": self.prompt}, "A prompt")
        return self.prompt


@dataclass(frozen=True)
class Verdict:
    """A yes or no. `None` means that the judge failed: it is missing, and never counts as a no."""

    value: bool | None
    score: float | None = None
    """The number behind the decision, where the judge has one."""
    reason: str | None = None
    """Why it is missing. It never quotes the judged text."""
    tokens: int = 0
    """What a server counted for the question and its answer."""

    def __post_init__(self) -> None:
        _give_reason(self)

    @property
    def failed(self) -> bool:
        return self.value is None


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
    reason: str | None = None
    tokens: int = 0
    """As in `Verdict`."""

    def __post_init__(self) -> None:
        _give_reason(self)

    @property
    def failed(self) -> bool:
        return None in (self.concept, self.fluency, self.instruction, self.entities)


def _give_reason(result: Verdict | Rating) -> None:
    """Failures are counted by their reasons, so one that had none would go unseen."""
    if result.failed and result.reason is None:
        object.__setattr__(result, "reason", "no verdict")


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
