"""Fingerprints as a bundle holds them: under a key that never leaves its author's account.

Nobody can test a guess at a secret against one, yet one author's bundles can still be compared.
"""

import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path

from robotrial.study.privacy.identity import OPEN

_SEALED = "sealed:"


def sealed(place: str, fingerprint: str) -> str:
    if fingerprint.startswith((_SEALED, OPEN)):
        return fingerprint
    return _under(_key() or _new_key(), place, fingerprint)


def same(place: str, one: str, other: str) -> bool | None:
    """None if they are under different keys, and cannot be compared."""
    if _author(one) != _author(other) and (key := _key()):
        one, other = (each if _author(each) else _under(key, place, each) for each in (one, other))
    return one == other if _author(one) == _author(other) else None


def _author(fingerprint: str) -> str | None:
    return fingerprint.split(":")[1] if fingerprint.startswith(_SEALED) else None


def _under(key: bytes, place: str, fingerprint: str) -> str:
    author, seal = (
        hmac.digest(key, text.encode(), "sha256").hex() for text in ("", f"{place} {fingerprint}")
    )
    return f"{_SEALED}{author[:8]}:{seal[:32]}"


def _path() -> Path:
    """Never a relative one, which would put the key beside files that may be published."""
    for state in (os.environ.get("XDG_STATE_HOME", ""), os.path.expanduser("~/.local/state")):
        if os.path.isabs(state):
            return Path(state, "robotrial", "bundle.key")
    raise FileNotFoundError("there is no home folder")


def _key() -> bytes | None:
    with suppress(OSError):
        if len(key := _path().read_bytes()) >= 32:
            return key
    return None


def _new_key() -> bytes:
    """If it cannot be kept, the seal is as safe, and matches no other."""
    key = secrets.token_bytes(32)
    with suppress(OSError):
        _path().parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(_path(), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(key)
    return _key() or key
