"""What a plan stores of the two kinds of policy that no feature adds."""

from typing import ClassVar

from pydantic import ConfigDict, JsonValue

from robotrial.study.keys import PolicySettings


class ClassOptions(PolicySettings):
    """The keywords of a class's constructor."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]
    kinds: ClassVar = ("scripted", "python", "imported")
    under: ClassVar = ("options",)


class ServerSettings(PolicySettings):
    """A whole preset. Only a rerun checks its other keys, as reading a run needs no protocol."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonValue]
    kinds: ClassVar = ("server",)
    free: ClassVar = "constants"

    protocol: str = ""
    constants: dict[str, JsonValue] = {}
