"""A `lerobot:` pattern, as a policy for each checkpoint that it matches."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from robotrial.core.errors import InputError
from robotrial.core.names import fold
from robotrial.documents.document import Document
from robotrial.documents.model import Model
from robotrial.study.settings import MAX_POLICIES

Entry = TypeVar("Entry", bound=Model)

_WILD = re.compile(r"[*?[]")
_NUMBER = re.compile(r"([0-9]+)")


def with_matches(
    document: Document, entries: Mapping[str, Entry]
) -> tuple[Document, dict[str, Entry]]:
    """The document knows each new name by the lines of its pattern."""
    found: dict[str, Entry] = {}
    lines = dict(document.lines)
    for name, entry in entries.items():
        pattern = getattr(entry, "lerobot", None)
        if not (pattern and _WILD.search(pattern)) or _at(document.folder, pattern).exists():
            found[name] = entry
            continue
        with document.at("policies", name, "lerobot"):
            for part, path in _matches(pattern, document.folder):
                if (own := f"{name}-{part}") in found or own in entries:
                    raise InputError(f"two policies would be named {own}; rename one")
                found[own] = entry.model_copy(update={"lerobot": str(path)})
                for place, line in document.lines.items():
                    if place[1:] and (fold(str(place[0])), place[1]) == ("policies", name):
                        lines["policies", own, *place[2:]] = line
            if len(found) > MAX_POLICIES:
                raise InputError(
                    f"this makes {len(found)} policies, and the limit is {MAX_POLICIES}; "
                    "narrow the pattern"
                )
    return replace(document, lines=lines), found


def _at(folder: Path, path: str) -> Path:
    return folder / os.path.expanduser(path)


def _matches(pattern: str, folder: Path) -> list[tuple[str, Path]]:
    """In training order. A name is made of the folders that wildcards matched, and of nothing that
    depends on the other matches, so that it stays the same as training adds more."""
    wanted = Path(os.path.expanduser(pattern))
    wild = [at for at, part in enumerate(wanted.parts) if _WILD.search(part)]
    matches = [Path(each) for each in glob.glob(str(wanted), root_dir=folder)]
    matches = sorted((each for each in matches if (folder / each).is_dir()), key=_natural)
    if not matches:
        raise InputError(f"no folder matches {_at(folder, pattern)}; correct the pattern")
    # LeRobot's `last` is a link to one of the others.
    real: dict[Path, Path] = {}
    for match in sorted(matches, key=lambda each: _links(folder, each)):
        real.setdefault((folder / match).resolve(), match)
    return [
        ("-".join(_unpadded(match.parts[at]) for at in wild), folder / match)
        for match in matches
        if match in real.values()
    ]


def _links(folder: Path, match: Path) -> int:
    return sum((folder / each).is_symlink() for each in (match, *match.parents))


def _natural(path: Path) -> list[str | int]:
    return [int(x) if at % 2 else x for at, x in enumerate(_NUMBER.split(str(path)))]


def _unpadded(part: str) -> str:
    return str(int(part)) if _NUMBER.fullmatch(part) else part
