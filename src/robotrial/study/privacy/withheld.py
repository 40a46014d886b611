"""What looks like a path, an address or a secret, and so is not even written to a run's folder.

Patterns miss things. What may leave the folder is decided the other way round, in `public.py`.
"""

import os
import re
from collections.abc import Sequence
from typing import Any

from robotrial.core.names import snake
from robotrial.study.plan import digest

ADDRESS, SECRET, WITHHELD, LOCAL = "<address>", "<secret>", "<withheld>", "<path>"
PATH = re.compile(r"""(?<![\w/>.<*-])(?:file://)?(?:~\w*|/[\w.@+-]+)(?:/+[^\s/'"`,;:()<>\\]+)+/?""")
"""An absolute path of two parts or more."""
_URL = re.compile(r"""\b(?:https?|wss?|tcp|grpcs?|ssh)://[^\s/?'"]+([^\s?'"]*)(?:\?[^\s'"]*)?""")
_MACHINE = re.compile(
    r"(?<![\w.-])(?:\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|\[[\da-f:]+\]:\d+"
    r"|(?:localhost|[\w.-]{1,250}\.(?!py:)[a-z]{2,}):\d{4,5})(?!\.?\w)"
)
"""A bare name with a number, such as `pi05:30000`, may as well be a checkpoint."""
_HOME_ELSEWHERE = re.compile(r"""\b[A-Za-z]:\\[^\s'"]+|(?:\.\./)+(?:home|Users)/[^\s'"]+""")
"""A Windows path, or a relative one that climbs into a home folder."""
_LOGIN = re.compile(
    r"""(?<=://)[^\s/@'"]{1,500}@|(?<![\w.-])[\w.-]{1,64}@[\w.-]{1,250}:(?=[/~<])"""
)
"""In a URL of any scheme, or before a path as scp writes it."""
_TOKEN = re.compile(r"\b(?:sk-|hf_|ghp_|github_pat_)(?=[\w-]{0,200}[A-Z])[\w-]{5,}")
_ON_EVERY_MACHINE = ("bin", "dev", "etc", "lib", "proc", "sbin", "sys", "usr", "var")
_HASHED_PATH = re.compile(r"<path [\da-f]{8}>")
_MARK = re.compile(rf"{ADDRESS}|{SECRET}|{WITHHELD}|{LOCAL}|{_HASHED_PATH.pattern}")
_SECRET_KEY = re.compile(
    r"(^|[_-])(api[_-]?key|(access|secret)_key|token|secret|password|authorization)$", re.I
)
_ADDRESS_KEY = re.compile(r"(^|[_-])(host|hostname|address|ip)$", re.I)
_SERVER_KEY = re.compile(r"(^|[_-])(url|server|endpoint)$", re.I)
_CREDENTIAL = re.compile(
    r"(^|_)((api|access|secret|private|license|auth|ssh|aws|hf|wandb|openai|anthropic|gemini)_?key"
    r"|token|secret|pass(word|wd|phrase|code)|pwd|auth|authorization|credentials?|creds|cookies?"
    r"|bearer|signature)$|^(key|pass|pin|otp)$"
)
_CARRIES_ONE = re.compile(
    r"(?<![\w-])--[\w-]{0,40}(key|token|secret|passw(or)?d|auth)\b|\bBearer \S|://[^\s?]{1,2000}\?\S"
)
"""A flag that takes a credential, an HTTP credential, or a link with a query."""
_FIXED_PLACE = re.compile(r"https?://[^\s/:@]+/\S+")
_NAME_OF_WEIGHTS = re.compile(
    r"((step|epoch|iter|ckpt|checkpoint)[_-]?)?\d{1,8}|final|last|latest|best|params"
    r"|pretrained_model|[a-z][\w.-]{0,30}\.(pt|pth|ckpt|safetensors|npz|onnx|gguf)"
)


def withhold_text(text: str) -> str:
    """Withholding twice changes nothing more."""
    text = _URL.sub(lambda url: ADDRESS + url[1], text)
    text = _HOME_ELSEWHERE.sub(lambda path: _path(path[0].replace("\\", "/")), text)
    text = _MACHINE.sub(ADDRESS, PATH.sub(lambda path: _path(path[0]), text))
    return _TOKEN.sub(SECRET, _LOGIN.sub(SECRET, text))


def withhold_real_paths(text: str) -> str:
    """For programs and skills, whose made-up paths and addresses give nothing away and must stay
    as written. Only a folder that this machine has does."""

    def public(match: re.Match[str]) -> str:
        root, top, *rest = match[0].removeprefix("file://").split("/")
        folder = f"/{top}/{rest[0].rstrip('.') or '-'}" if rest else ""
        is_real = not root and top not in _ON_EVERY_MACHINE and os.path.isdir(folder)
        return _path(match[0]) if is_real else match[0]

    # A path may follow an escape, in a string of a program or one that it printed.
    return "".join(PATH.sub(public, part) for part in re.split(r"(\\[nrt])", text))


def withhold(value: Any, key: str = "") -> Any:
    """JSON data without its paths, addresses and secrets. `key` is the name that it is under.

    Format 1 stored settings so, and its runs resume only while this gives what it gave then.
    """
    if isinstance(value, dict):
        return {name: withhold(item, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [withhold(item, key) for item in value]
    key = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key)
    if value and _SECRET_KEY.search(key) and not isinstance(value, bool):
        return SECRET
    if not isinstance(value, str) or not value or "version" in key:
        return value
    if _ADDRESS_KEY.search(key) or (
        _SERVER_KEY.search(key) and re.fullmatch(r"[\w.-]+:\d+", value)
    ):
        return ADDRESS
    # A value that is a path may have spaces in it, which in running text would end it.
    whole = PATH.match(value) and ": " not in value and "\n" not in value
    return _path(value) if whole else withhold_text(value)


def is_withheld(value: object) -> bool:
    return bool(_MARK.search(str(value)))


def stored(value: Any, keys: Sequence[str]) -> Any:
    """A setting as a run holds it. `keys` lead to it, the innermost last."""
    if isinstance(value, dict):
        return {name: stored(item, (*keys, name)) for name, item in value.items()}
    if value is None or value == "" or isinstance(value, bool):
        return value
    if isinstance(value, list | tuple):
        # A flag and its value are two items.
        flagged = any(isinstance(item, str) and _CARRIES_ONE.search(item) for item in value)
        return SECRET if flagged else [stored(item, keys) for item in value]
    if value and any(map(is_credential, keys)):
        return SECRET
    value = withhold(value, keys[-1] if keys else "")
    if not isinstance(value, str):
        return value
    if _CARRIES_ONE.search(value):
        return SECRET
    if path := _HASHED_PATH.match(value):
        last = value[path.end() :]
        return LOCAL + (last if _NAME_OF_WEIGHTS.fullmatch(last[1:]) else "")
    return _HASHED_PATH.sub(LOCAL, value)


def is_credential(key: str) -> bool:
    return bool(_CREDENTIAL.search(snake(key)))


def is_local(text: str) -> bool:
    """Whether it holds a path or a machine's address, which not even its owner can publish."""
    return any(each.search(text) for each in (PATH, _MACHINE, _HOME_ELSEWHERE)) or bool(
        _URL.search(text) and not _FIXED_PLACE.fullmatch(text)
    )


def is_stored_as(said: str, planned: object) -> bool:
    """Whether a name in a record is the plan's, each having been withheld in its own way."""
    return said in (planned, withhold(planned)) or stored(said, ()) == planned


def without_machine(text: str, key: str) -> str:
    """A server may move to another machine or port and be the same. A download link may not."""
    if withhold(text, key) == ADDRESS and "?" not in text:
        return ADDRESS
    if _FIXED_PLACE.fullmatch(text) and not _SERVER_KEY.search(snake(key)):
        return text
    return _MACHINE.sub(ADDRESS, re.sub(r"\b(https?|wss?|tcp|grpcs?)://[^\s/?]+", ADDRESS, text))


def _path(path: str) -> str:
    """A hash keeps two paths apart. The last part is kept, unless it could be a login name."""
    parts = path.removeprefix("file://").strip("/").split("/")
    is_login = len(parts) < 3 or parts[-2] in ("home", "Users")
    name = "" if is_login or " " in parts[-1] else f"/{parts[-1]}"
    return f"<path {digest(path)[:8]}>{name}"
