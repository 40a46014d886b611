"""Where a server is, and how to speak of it without giving away its secrets."""

import base64
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

from robotrial.core.errors import InputError

_MOST_QUOTED = 600
_SHORTEST_SECRET_VALUE = 6
"""Shorter query values, such as the 2 of `?v=2`, would blank out ordinary words."""


@dataclass(frozen=True, repr=False)
class Endpoint:
    url: str
    timeout_s: float
    warmup_s: float
    api_key: str | None = None

    def __post_init__(self) -> None:
        if self.api_key and not (self.api_key.isascii() and self.api_key.isprintable()):
            raise InputError("the API key holds a line break or a character outside ASCII")

    def __repr__(self) -> str:
        return f"Endpoint({self.address!r}, timeout_s={self.timeout_s}, warmup_s={self.warmup_s})"

    @property
    def address(self) -> str:
        """The URL without user-info or query, fit for messages and for storing."""
        url = urlsplit(self.url if "://" in self.url else f"//{self.url}")
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}".removeprefix("://")

    @property
    def authorization(self) -> str | None:
        """The value of the HTTP header."""
        if self.api_key:
            return f"Api-Key {self.api_key}"
        return f"Basic {self._basic}" if self._basic else None

    @property
    def _basic(self) -> str:
        url = urlsplit(self.url)
        pair = f"{unquote(url.username or '')}:{unquote(url.password or '')}"
        return base64.b64encode(pair.encode()).decode() if pair != ":" else ""

    def quote(self, text: str, most: int = _MOST_QUOTED) -> str:
        """A server's words as one short printable line, without any secret that it echoed."""
        url = urlsplit(self.url)
        password = url.password or url.username or ""
        secrets = {self.api_key, self._basic, password, unquote(password), url.query}
        secrets |= {url.netloc.rpartition("@")[0]}
        secrets |= {v for _, v in parse_qsl(url.query) if len(v) >= _SHORTEST_SECRET_VALUE}
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            text = text.replace(secret, "***")
        if len(text) > most:
            # The end of a traceback is what names the error.
            text = f"{text[: most // 3]} ... {text[-(2 * most // 3) :]}"
        return " ".join("".join(c if c.isprintable() else " " for c in text).split())
