"""What the two kinds of study have in common: strict settings, a model and a plan."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from steergauge.errors import unknown_name

if TYPE_CHECKING:
    from steergauge.engine.spec import ModelSpec


class Settings(BaseModel):
    """A part of a study file. An unknown key is an error that names the nearest valid one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                raise unknown_name("key", str(key), cls.model_fields)
        return values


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
