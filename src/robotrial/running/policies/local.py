"""What a rerun's machine says of a policy, and how that joins what the plan froze."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, JsonValue, ValidationError

from robotrial.core.names import fold
from robotrial.documents.document import Document, Place
from robotrial.documents.model import Model, OneOrMore, Options
from robotrial.study.keys import Name, Seconds
from robotrial.study.privacy.withheld import is_withheld
from robotrial.study.settings import PolicyEntry

_OF_THE_MACHINE = re.compile(r"(^|_)(camera|serial|port|device)$")


class LocalPolicy(Model):
    url: Annotated[tuple[str, ...], OneOrMore] | None = None
    start: str | None = None
    api_key_env: Name | None = None
    warmup_s: Seconds | None = None
    timeout_s: Seconds | None = None
    lerobot: str | None = None
    python: str | None = None
    device: Name | None = None
    builtin: Name | None = None
    command: str | None = None
    protocol: Name | None = None
    model: str | None = None
    perception: Name | None = None
    reply_timeout_s: Seconds | None = None
    options: Options = Field(default_factory=dict)

    def entry(self, document: Document, name: str, keys: Mapping[str, Any]) -> PolicyEntry:
        """A study's entry that has its own keys, and these."""
        own = self.model_dump(exclude_none=True, exclude={"options", "protocol"})
        try:
            return PolicyEntry.model_validate(own | dict(keys))
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise document.error(("policies", name), problem) from None

    def options_over(
        self, document: Document, name: str, frozen: Mapping[str, JsonValue]
    ) -> dict[str, JsonValue]:
        return merged(frozen, self.options, document, ("policies", name, "options"))


def merged(
    frozen: Mapping[str, JsonValue], own: Mapping[str, JsonValue], document: Document, place: Place
) -> dict[str, JsonValue]:
    """What the run withheld must be given, and only what belongs to a machine may be."""
    spelt, whole = {fold(key): key for key in frozen}, dict(frozen)
    for word, value in own.items():
        key = spelt.get(fold(word), word)
        was = frozen.get(key)
        if isinstance(was, dict) and isinstance(value, dict):
            value = merged(was, value, document, (*place, word))
        elif value != was and not (is_withheld(was) or _OF_THE_MACHINE.search(fold(key))):
            problem = f"{key!r} would change the frozen plan, which " + (
                f"has it as {was!r}" if key in frozen else "does not set it"
            )
            raise document.error((*place, word), problem)
        whole[key] = value
    if missing := [key for key, value in whole.items() if is_withheld(value)]:
        under = ".".join(map(str, place))
        problem = f"{missing[0]!r} belonged to the original's machine; give yours under {under!r}"
        raise document.error(place, problem)
    return whole
