"""The last look at a record before it is published: it must hold no local path or address."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.store.publishing import own_records
from robotrial.study.privacy.withheld import PATH

_SERVER = re.compile(r"\b(?:(?:wss?|tcp|grpcs?)://[\w\[]|https?://[\w.-]+:\d)[^\s\"]*")
_ESCAPED_SPACE = re.compile(r"\\[nrt]")


def check_public(path: Path, content: bytes) -> None:
    """Records are written without these, except for what a task or a name was given to hold."""
    text = content.decode("utf-8", "replace")
    for each in own_records():
        text = each.checked_text(path.name, text)
    if found := [*filter(_is_local, _paths(text)), *_SERVER.findall(text)]:
        raise InputError(
            f"{path} holds {found[0]}, and a bundle holds no local path or address. Taking it out "
            "would break the checksums: keep it out of the study's names and tasks, and run again"
        )


def _paths(text: str) -> Iterator[str]:
    return (
        match[0].removeprefix("file://") for match in PATH.finditer(_ESCAPED_SPACE.sub(" ", text))
    )


def _is_local(path: str) -> bool:
    """A name such as /camera/left only looks like a path."""
    top = path.split("/")[1]
    return path.startswith("~") or top in ("home", "Users") or os.path.isdir(f"/{top}")
