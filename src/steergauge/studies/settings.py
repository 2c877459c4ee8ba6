"""What the two kinds of study have in common: a model and a plan."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from steergauge.data.settings import Settings

if TYPE_CHECKING:
    from steergauge.engine.spec import ModelSpec


class StudySettings(Settings):
    kind: str
    """`recovery` or `matched`."""
    model: str = Field(min_length=1)
    """A Hugging Face id or a folder."""
    revision: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    device: str = "auto"

    def model_spec(self) -> "ModelSpec":
        from steergauge.engine.spec import ModelSpec

        return ModelSpec.resolve(self.model, revision=self.revision, dtype=self.dtype, device=self.device)


@dataclass(frozen=True)
class Plan:
    """How much work a study is. Where the amount depends on results, these are upper bounds."""

    model: "ModelSpec"
    generations: int
    new_tokens: int
    judge_calls: int
    notes: tuple[str, ...] = ()
    """Anything else worth knowing before starting, a sentence each."""
