"""What a server says of itself, and whether two such descriptions are of one model."""

import hashlib
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from robotrial.core.names import snake

_MOST_FACTS = 20
_MOST_TEXT = 300
_DEEPEST = 8
_OF_THE_MACHINE = re.compile(
    r"(^|_)(devices?|gpus?|host|hostname|ip|node|pid|port|session|uptime|(load|loading)_time"
    r"|(boot|client|connection|container|instance|job|process|request|server|worker)_(uu)?id)($|_)"
)
_PASSING = re.compile(
    r"(^|_)(time|timestamp|date|now|started|at|since|elapsed|url|address|requests|served"
    r"|connections)(_(s|ms|ns|sec|seconds|utc|iso|unix))?$"
)
"""Of the machine too, unless it is said of the model."""
_OF_A_MODEL = re.compile(r"checkpoint|ckpt|weights|model(?!_load)|train")
_NEVER_IN_A_DIGEST = re.compile(r"(^|_)time($|_)", re.I)
"""Format 1's digests left these out, and its runs resume only while theirs come out the same."""
WEIGHTS = "weights_sha256"


def described(said: Mapping[Any, Any], quote: Callable[[str, int], str]) -> dict[str, str]:
    """Short enough to store. A map or a list may hold anything, so only its digest is kept."""
    given = [(key, value) for key, value in said.items() if not _is_blank(value)]
    facts = {}
    for key, value in given[:_MOST_FACTS]:
        if isinstance(value, str | int | float):
            facts[quote(str(key), 80)] = quote(str(value), _MOST_TEXT)
        if not isinstance(value, str | int | float) or len(str(value)) > _MOST_TEXT:
            facts[f"{quote(str(key), 80)}_digest"] = _digest(value)
    if rest := dict(given[_MOST_FACTS:]):
        facts["further_keys_digest"] = _digest(rest)
    return facts


def of_the_model(said: Mapping[str, str]) -> dict[str, str]:
    """Without where and since when it runs."""
    return {key: value for key, value in said.items() if not _is_of_the_machine(key)}


def difference(one: Mapping[str, str], other: Mapping[str, str]) -> str | None:
    """The first thing that two servers say differently, apart from where they run."""
    for key in sorted(one.keys() | other.keys()):
        if one.get(key) != other.get(key) and not _is_of_the_machine(key):
            return f"{key!r} is {one.get(key)!r} at one and {other.get(key)!r} at the other"
    return None


def replacement(before: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    """What shows that a server may now hold another model."""
    changed = (key for key in telling(before, now) if before.get(key) != now.get(key))
    key = next(changed, None)
    return None if key is None else f"{key!r} was {before.get(key)!r} and is now {now.get(key)!r}"


def telling(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """The keys to compare over time, which are all but two kinds. Weights with a checksum may be
    moved, and a server may start to give its version."""
    keys = before.keys() | {key for key in now if not key.endswith("version")}
    if WEIGHTS in before and WEIGHTS in now:
        keys.discard("checkpoint")
    return sorted(keys, key=lambda key: (key != WEIGHTS, key))


def _is_of_the_machine(key: str) -> bool:
    key = snake(key.removesuffix("_digest"))
    passing = _PASSING.search(key) and not _OF_A_MODEL.search(key)
    return bool(passing or _OF_THE_MACHINE.search(key))


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value)


def _digest(value: Any, depth: int = 0) -> str:
    if depth > _DEEPEST:
        return ""
    if isinstance(value, dict):
        value = sorted(
            (str(key), _digest(item, depth + 1))
            for key, item in value.items()
            if not (_is_of_the_machine(str(key)) or _NEVER_IN_A_DIGEST.search(str(key)))
        )
    elif isinstance(value, list | tuple):
        nested = any(isinstance(item, dict | list | tuple | np.ndarray) for item in value)
        value = [_digest(item, depth + 1) for item in value] if nested else value
    elif isinstance(value, np.ndarray):
        value = value.shape, value.tobytes()
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
