"""The skill library: a folder of Markdown files that a model writes and a person may edit."""

import json
import re
import unicodedata
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.documents.document import read_up_to
from robotrial.store import files
from robotrial.study.privacy.withheld import withhold_real_paths

MAX_SKILLS = 200
MAX_SKILL_CHARACTERS = 8000
MAX_LIBRARY_CHARACTERS = 200_000
"""The whole library goes into every prompt."""

_TEXT = (".md", ".markdown", ".txt")
_NOT_TEXT = (".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf")
_MOST_BYTES = 8 * MAX_SKILL_CHARACTERS + 4
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


@dataclass(frozen=True)
class Skill:
    name: str
    """Its title, in any words."""
    markdown: str


def read_library(folder: Path) -> dict[str, str]:
    """Each skill's text by its file's name, in order. A folder yet to be made is empty."""
    try:
        paths = [path for path in folder.iterdir() if _is_skill(path)] if folder.exists() else []
    except OSError as error:
        raise InputError(f"{folder}: cannot be read as a folder: {error.strerror}") from error
    if len(paths) > MAX_SKILLS:
        raise InputError(f"{folder}: more than the limit of {MAX_SKILLS} skills; merge some")
    texts = {_tidy(path.name).strip(): _read(path) for path in paths}
    library = {name: text for name, text in sorted(texts.items()) if text}
    _check_size(folder, library)
    return library


def save(folder: Path, skill: Skill) -> Path:
    """Never over another file, which a person may have edited. The same text is kept once."""
    text, library = _tidy(skill.markdown), read_library(folder)
    if twins := [name for name, each in library.items() if each == text]:
        return folder / twins[0]
    with files.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        taken = {path.name.casefold() for path in folder.iterdir()}
    stem = _stem(skill.name)
    names = (f"{stem}.md" if number == 1 else f"{stem}-{number}.md" for number in count(1))
    path = folder / next(name for name in names if name not in taken)
    _check_length(path, len(text))
    if len(library) >= MAX_SKILLS:
        raise InputError(f"{folder}: it is full, at the limit of {MAX_SKILLS} skills; merge some")
    _check_size(folder, library | {path.name: text})
    files.write_atomically(path, text.encode())
    return path


def _is_skill(path: Path) -> bool:
    """Editors' lock files and macOS's `._` companions are not."""
    if path.name.startswith((".", "~$")) or path.is_dir():
        return False
    if path.suffix.lower() in _NOT_TEXT:
        raise InputError(f"{path}: a skill is plain text; save it as .md, or move it out")
    return path.suffix.lower() in _TEXT


def _read(path: Path) -> str:
    content = read_up_to(path, _MOST_BYTES)
    if len(content) > _MOST_BYTES:
        _check_length(path, len(content))
    try:
        text = content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if "\0" in text or text.startswith("{\\rtf"):
        raise InputError(f"{path}: not plain text; save it as plain text in UTF-8")
    text = withhold_real_paths(_tidy(text))
    _check_length(path, len(text))
    return text


def _tidy(text: str) -> str:
    """One form for texts that look the same, so that saving a file again keeps the hash."""
    text = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    text = re.sub("[\0\x1a\ufeff\u200b]", "", text).replace("\N{NO-BREAK SPACE}", " ")
    text = "\n".join(line.rstrip() for line in text.splitlines()).strip()
    return f"{text}\n" if text else ""


def _stem(title: str) -> str:
    """A name that is safe on every file system, from words that a model chose."""
    plain = unicodedata.normalize("NFKD", title[:200]).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))[:60].strip("-") or "skill"
    return f"{stem}-skill" if _WINDOWS_DEVICE.fullmatch(stem) else stem


def _check_length(path: Path, length: int) -> None:
    if length > MAX_SKILL_CHARACTERS:
        raise InputError(
            f"{path}: longer than the limit of {MAX_SKILL_CHARACTERS:,} characters; split it"
        )


def _check_size(folder: Path, library: dict[str, str]) -> None:
    if sum(map(len, library.values())) > MAX_LIBRARY_CHARACTERS:
        raise InputError(
            f"{folder}: the skills exceed the limit of {MAX_LIBRARY_CHARACTERS:,} characters in "
            "all; shorten or remove some"
        )
