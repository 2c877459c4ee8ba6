"""A concept is plain data, so that a stored result is keyed by its contents and not by its name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from steergauge.data.concepts import splits
from steergauge.data.concepts.contexts import Example
from steergauge.data.concepts.demonstrations import Demonstration, demonstrate
from steergauge.data.concepts.lexicon import Lexicon
from steergauge.data.concepts.splits import Instance, Split
from steergauge.errors import unknown_name

Structure = Literal["hierarchy", "flat", "cyclic", "ordered", "control"]

_SPLIT_KINDS = {
    "hierarchy": ("category", "entity"),
    "flat": ("entity",),
    "cyclic": ("value", "all"),
    "ordered": ("value", "all"),
    "control": ("entity",),
}


@dataclass(frozen=True)
class Concept:
    """A set of instances, the contexts that lead to them, and the names by which output is searched."""

    name: str
    phrase: str
    """Completes "Mention ... in your answer"."""
    structure: Structure
    complete: bool
    """Whether `instances` lists them all, so that diversity is normalised by their number."""
    instances: tuple[Instance, ...] = field(repr=False)
    """In the concept's own order, where it has one."""
    lexicon: Lexicon = field(repr=False)
    positive_examples: tuple[Example, ...] = field(repr=False)
    negative_contexts: tuple[str, ...] = field(repr=False)
    response_frames: tuple[str, ...] = field(repr=False)
    """Templates that work an instance, `{name}`, into a plain `{answer}`."""

    @property
    def categories(self) -> tuple[str, ...]:
        """Empty where the instances have none."""
        return tuple(dict.fromkeys(i.category for i in self.instances if i.category is not None))

    @property
    def split_kinds(self) -> tuple[str, ...]:
        """The splits that the protocol runs. `split` also takes "all" for any concept."""
        return _SPLIT_KINDS[self.structure]

    def request(self, prompt: str) -> str:
        """The prompt of the prompting baseline."""
        return f"{prompt} Mention {self.phrase} in your answer."

    def examples(self) -> tuple[Example, ...]:
        """Plain-text contexts that stop just before an instance."""
        return self.positive_examples

    def negatives(self) -> tuple[str, ...]:
        """Contexts from the same templates that lead to something else."""
        return self.negative_contexts

    def split(self, kind: str, seed: int) -> Split:
        """Divide the instances into those that a method is fitted on and those that it never sees."""
        if kind not in (allowed := {*self.split_kinds, "all"}):
            raise unknown_name(f"kind of split for {self.name}", kind, allowed)
        return splits.split(self.instances, kind, seed, keep_ends=self.structure == "ordered")

    def demonstrations(self, instances: Sequence[str], seed: int) -> tuple[Demonstration, ...]:
        """ReFT's rows: 72 responses that name one of `instances`."""
        by_name = {instance.name: instance for instance in self.instances}
        for name in instances:
            if name not in by_name:
                raise unknown_name(f"instance of {self.name}", name, by_name)
        return demonstrate([by_name[name] for name in instances], self.response_frames, seed)
