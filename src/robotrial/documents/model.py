"""The bases of the models that are read from a user's file, and of those that a run stores."""

import math
import re
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, JsonValue, model_validator
from pydantic_core import PydanticCustomError

from robotrial.core.errors import InputError
from robotrial.core.names import fold, pick

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99})")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")


class Unquoted(str):
    """A scalar written without quotes. The field that receives it decides its type.

    YAML's own guesses would turn the name `no` into False and the serial `0123` into 83.
    """


def at_key(key: str | int, message: str) -> PydanticCustomError:
    """An error for a validator to raise, which points at one key of the model being validated."""
    return PydanticCustomError("at_key", "{message}", {"key": key, "message": message})


class Frozen(BaseModel):
    """The base of what a run stores."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Model(BaseModel):
    """Frozen, and strict about unknown keys but not about their letter case."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        known: dict[str, Any] = {}
        for key, value in data.items():
            try:
                name = pick(str(key), keys, "key")
            except InputError as error:
                raise at_key(key, str(error)) from None
            if name in known:
                raise at_key(key, f"{name!r} is given twice")
            known[name] = value
        return known


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if not isinstance(value, Unquoted):
        return value
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if _INTEGER.fullmatch(value):
        return int(value)
    if _DECIMAL.fullmatch(value) and math.isfinite(float(value)):
        return float(value)
    return str(value)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


Options = Annotated[dict[str, JsonValue], BeforeValidator(_typed)]
"""Free-form settings, where no field says what type a scalar has."""

OneOrMore = BeforeValidator(_listed)
"""Lets a list of one be written as its only item."""

AnyCase = BeforeValidator(lambda word: fold(word) if isinstance(word, str) else word)
"""For a choice among fixed words."""
