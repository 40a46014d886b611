"""A policy behind any protocol: its deadlines, and who is to blame for a fault."""

import sys
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from json import JSONDecodeError
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from robotrial.core.errors import InputError, Outage, PolicyFailure, RobotrialError
from robotrial.core.policy import Briefing, ManagedPolicy, Needs, Query
from robotrial.core.registry import PROTOCOLS
from robotrial.protocols.declared import check_greeting, session_key
from robotrial.protocols.description import described, of_the_model, replacement
from robotrial.protocols.preset import Preset
from robotrial.protocols.probe import identify, may_be_busy
from robotrial.protocols.protocol import Protocol
from robotrial.protocols.transport.arrays import as_numbers
from robotrial.protocols.transport.connection import Mismatch, Reported, ServerError, WireError
from robotrial.protocols.transport.endpoint import Endpoint
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats

GREETING_S = 4.0
"""After this long without a greeting, the port is asked what it is. A busy one gets `warmup_s`."""
_MOST_KEYS = 20
_OF_A_BAD_REPLY = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class Erred(Outage):
    """The server answered with an error. That is its policy's failure if it is still up."""


class Silent(Outage):
    """The port has had all of `warmup_s` to greet."""


class Client(ManagedPolicy):
    reads_briefing = False

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        protocol.confirm = self._confirm
        self._parts = protocol.preset.parts
        self.notify: Callable[[str], None] = partial(print, file=sys.stderr)
        """Tells the user of a long wait."""
        self.heeded: Callable[[Mapping[str, str]], Mapping[str, str]] = of_the_model
        """The part of what the server says of itself that may not change."""
        self._said: Mapping[Any, Any] = {}
        self._greeted: dict[str, str] | None = None
        self._warm_up: Query | None = None
        """The warm-up that the server last answered."""
        self.new_session()

    @property
    def preset(self) -> Preset:
        return self.protocol.preset

    @property
    def endpoint(self) -> Endpoint:
        return self.protocol.endpoint

    def needs(self) -> Needs:
        return self.protocol.needs()

    def shown(self, query: Query) -> Mapping[str, Any]:
        return self.protocol.shown(query)

    def connect(self) -> dict[str, str]:
        self.close()
        limit_s = max(GREETING_S, self.endpoint.warmup_s)
        with self.call(limit_s, "warmup_s", diagnose=True) as deadline:
            self._said = self._await_greeting(limit_s, deadline)
        self.new_session()
        self.check_meaning(self.preset.meaning)
        self._greeted = described(self._said, self.endpoint.quote)
        return dict(self._greeted)

    def check_meaning(self, meaning: ActionMeaning | None) -> None:
        """Refuses a server whose greeting contradicts the preset, or this meaning of its rows."""
        with self.call(0, ""):
            check_greeting(self._said, self.preset, meaning)

    def new_session(self) -> None:
        key = session_key(self._said, self.preset)
        self.protocol.session = {key: str(uuid.uuid4())} if key else {}

    def begin_attempt(self) -> None:
        self.new_session()

    def own_class(self) -> type:
        return type(self.protocol)

    def reset(self, briefing: Briefing) -> None:
        with self.call(self.endpoint.timeout_s, "timeout_s") as deadline:
            self.protocol.reset(briefing, deadline)

    def close(self) -> None:
        self.protocol.close()

    def _confirm(self, said: Mapping[Any, Any]) -> None:
        """A restart between two attempts causes no outage."""
        now = described(said, self.endpoint.quote)
        before = now if self._greeted is None else self._greeted
        if change := replacement(self.heeded(before), self.heeded(now)):
            raise ServerError(f"the server holds another model than when greeted: {change}")

    def _await_greeting(self, limit_s: float, deadline: float) -> Mapping[Any, Any]:
        try:
            return self.protocol.greet(time.monotonic() + GREETING_S)
        except TimeoutError:
            self.close()
        if not may_be_busy(self.protocol):
            raise WireError(f"no answer within {GREETING_S:g} s")
        self.notify(
            f"{self.endpoint.address} accepts the connection and has not greeted yet, as when it "
            f"is busy with another client. Waiting for it, up to warmup_s ({limit_s:g} s)"
        )
        return self.protocol.greet(deadline)

    def warm_up(self, query: Query) -> Floats | None:
        # Unusable actions are for an attempt to meet, where they count.
        with suppress(PolicyFailure):
            return self._actions(query, self.endpoint.warmup_s, "warmup_s")
        return None

    def act(self, query: Query) -> Floats:
        return self._actions(query, self.endpoint.timeout_s, "timeout_s")

    def is_up(self, meaning: ActionMeaning) -> bool:
        """Whether the server still answers its warm-up, as the first query of an attempt."""
        if self._warm_up is None:
            return False
        try:
            self.new_session()
            self.reset(Briefing(meaning, seed=0))
            with suppress(PolicyFailure):
                self.act(self._warm_up)
        except Outage:
            return False
        finally:
            self.close()
        return True

    def _actions(self, query: Query, limit_s: float, setting: str) -> Floats:
        with self.call(limit_s, setting, asking=True) as deadline:
            reply = self.protocol.infer(query, deadline)
            if not isinstance(reply, Mapping):
                raise WireError(f"the reply is a {type(reply).__name__}, not a map of keys")
        if setting == "warmup_s":
            self._warm_up = query
        blocks = [self._block(reply, part.key, part.size) for part in self._parts]
        if len({len(block) for block in blocks}) > 1:
            lengths = ", ".join(str(len(block)) for block in blocks)
            raise PolicyFailure(f"the parts of the reply differ in their number of rows: {lengths}")
        rows = np.concatenate(blocks, axis=1, dtype=np.float64)
        return rows[:, self.preset.columns(rows.shape[1])]

    @contextmanager
    def call(
        self, limit_s: float, setting: str, diagnose: bool = False, asking: bool = False
    ) -> Iterator[float]:
        """Gives one exchange its deadline, and turns any fault of the wire into an `Outage`."""
        try:
            yield time.monotonic() + limit_s
        except (WireError, OSError) as error:
            self.close()
            problem = self.endpoint.quote(_problem(error, limit_s, setting))
            if diagnose and not isinstance(error, ServerError):
                found = identify(self.protocol)
                problem += f". {self.endpoint.quote(found)}" if found else ""
            kind: type[Exception] = Outage
            # Within an attempt, a server that has stopped suiting is as good as none.
            if isinstance(error, Mismatch) and setting != "timeout_s":
                kind = InputError
            elif isinstance(error, TimeoutError) and diagnose:
                kind = Silent
            elif isinstance(error, Reported) and not diagnose:
                kind = Erred
            raise kind(f"{self.endpoint.address}: {problem}") from None
        except BaseException as error:
            self.close()
            if isinstance(error, RobotrialError) or not isinstance(error, Exception):
                raise
            # A reply that decodes and then trips the protocol up is unusable, which `is_up` tells
            # from a fault of the protocol's own code. A library's error is not the model's.
            decoded = not isinstance(error, JSONDecodeError | UnicodeDecodeError)
            kind = Erred if isinstance(error, _OF_A_BAD_REPLY) and decoded and asking else Outage
            problem = self.endpoint.quote(f"{type(error).__name__}: {error}")
            raise kind(f"{self.endpoint.address}: the protocol raised {problem}") from error

    def _block(self, reply: Mapping[Any, Any], key: str, size: int) -> NDArray[Any]:
        if key not in reply:
            keys = self.endpoint.quote(", ".join(map(str, islice(reply, _MOST_KEYS))))
            raise PolicyFailure(f"the reply has no {key!r}; its keys are: {keys or 'none'}")
        try:
            block = as_numbers(reply[key])
        except ValueError:
            raise PolicyFailure(f"the rows of {key!r} in the reply differ in length") from None
        if block is None:
            raise PolicyFailure(f"{key!r} in the reply does not hold numbers")
        if block.ndim != 2 or size not in (0, block.shape[1]) or not len(block):
            wanted = f"(rows, {size or 'columns'})"
            raise PolicyFailure(f"{key!r} in the reply has shape {block.shape}, not {wanted}")
        return block


def _problem(error: Exception, limit_s: float, setting: str) -> str:
    if isinstance(error, TimeoutError):
        remedy = f"; if the server is only slow, raise {setting}" if setting else ""
        return f"no answer within {limit_s:g} s{remedy}"
    if isinstance(error, ConnectionRefusedError):
        return "nothing is listening there; start the server, or correct the port in 'url'"
    if isinstance(error, ConnectionError):
        return "the server dropped the connection"
    return str(error)


def protocol_named(name: str) -> type[Protocol]:
    found: type[Protocol] = PROTOCOLS.load(name, Protocol)
    unset = (each for each in ("schemes", "default_port") if not hasattr(found, each))
    if lacking := [*sorted(found.__abstractmethods__), *unset]:
        raise InputError(f"the protocol {name} must define {' and '.join(lacking)}")
    return found


def check_url(preset: Preset, url: str) -> str:
    """The URL with its scheme and port spelt out. Errors never repeat it: it may hold a secret."""
    protocol = protocol_named(preset.protocol)
    usual = protocol.schemes[0]
    example = f"{usual}://127.0.0.1:{protocol.default_port}"
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"{usual}://{url}")
        host, port = parts.hostname, parts.port
        if not host or host.isdigit() or port == 0 or " " in url or "@" in parts.path:
            raise ValueError
        (parts.path + parts.query).encode("ascii")
        host.encode("idna")
    except ValueError:
        raise InputError(f"'url' needs a host and a port up to 65535, as in {example}") from None
    if parts.scheme not in protocol.schemes:
        raise InputError(
            f"the preset speaks {preset.protocol}, so 'url' must start with "
            f"{' or '.join(f'{scheme}://' for scheme in protocol.schemes)}, as in {example}; "
            "if the server is of another kind, change the preset"
        )
    if host == "*":
        raise InputError(f"'url' must name the server's machine instead of '*', as in {example}")
    if port is None and parts.scheme == usual and ("://" not in url or usual == "tcp"):
        parts = parts._replace(netloc=f"{parts.netloc.removesuffix(':')}:{protocol.default_port}")
    return parts._replace(fragment="").geturl()
