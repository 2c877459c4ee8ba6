"""The base of every part of a study file, kept low so that any package can declare its own."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from steergauge.errors import unknown_name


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
