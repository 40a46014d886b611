"""What the clients of all protocols share: deadlines, and who is to blame for a fault."""

from __future__ import annotations

import sys
import time
import uuid
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

import numpy as np

from robotrial.core import registry as catalog
from robotrial.core.errors import InputError, Outage, PolicyFailure
from robotrial.core.policy import Briefing, Needs, Policy, Query
from robotrial.protocols.declared import hold_against, session_key
from robotrial.protocols.description import described, of_the_model
from robotrial.protocols.images import prepare
from robotrial.protocols.preset import PROTOCOLS, Preset
from robotrial.protocols.probe import identify, may_be_busy
from robotrial.protocols.state import fields_of, join
from robotrial.protocols.transport.arrays import as_numbers
from robotrial.protocols.transport.connection import Mismatch, Reported, ServerError, WireError
from robotrial.protocols.transport.endpoint import Endpoint

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from robotrial_hosts.actions import ActionMeaning
    from robotrial_hosts.api import Floats

__all__ = ["Client", "Endpoint", "Erred", "Silent", "check_url", "make_client"]

GREETING_S = 4.0
"""After this long without a greeting, the port is asked what it is. A busy one gets `warmup_s`."""
_MOST_KEYS = 20


class Erred(Outage):
    """The server answered with an error. That is its policy's failure if it is still up."""


class Silent(Outage):
    """The port has had all of `warmup_s` to greet."""


class Client(Policy):
    """A protocol implements `greet`, `infer` and `close`, and raises `WireError` for faults.

    Deadlines are instants of `time.monotonic`. `close` is called after every fault, so that a late
    reply has no connection to arrive on, and the next call must open a new one.
    """

    schemes: ClassVar[tuple[str, ...]]
    """The URL schemes that suit the protocol, the usual one first."""
    default_port: ClassVar[int]
    state_dtype: ClassVar[type[np.floating[Any]]] = np.float32

    def __init__(self, preset: Preset, endpoint: Endpoint) -> None:
        self.preset = preset
        self.endpoint = endpoint
        self._parts = preset.parts
        self.notify: Callable[[str], None] = partial(print, file=sys.stderr)
        """Tells the user of a long wait."""
        self.heeded: Callable[[Mapping[str, str]], Mapping[str, str]] = of_the_model
        """The part of what the server says of itself that may not change."""
        self._said: Mapping[Any, Any] = {}
        self._warm_up: Query | None = None
        """The warm-up that the server last answered."""
        self.new_session()

    @abstractmethod
    def greet(self, deadline: float) -> Mapping[Any, Any]:
        """Makes sure that the right kind of server is there, and returns what it says of itself."""

    @abstractmethod
    def infer(self, query: Query, deadline: float) -> Mapping[Any, Any]:
        """The server's reply, with two-dimensional arrays under the keys of `preset.parts`."""

    def needs(self) -> Needs:
        return Needs(
            actions=(meaning,) if (meaning := self.preset.meaning) else None,
            cameras=tuple(dict.fromkeys(self.preset.images.values())),
            state=fields_of(self.preset.state.values()),
            rows=self.preset.rows,
            gripper=self.preset.gripper,
        )

    def shown(self, query: Query) -> dict[str, NDArray[Any] | str]:
        """The images, state and text that would go on the wire, under their wire keys."""
        preset = self.preset
        shown: dict[str, NDArray[Any] | str] = {}
        for key, camera in preset.images.items():
            shown[key] = prepare(query.images[camera], preset)
        for key, parts in preset.state.items():
            shown[key] = join(parts, query.state).astype(self.state_dtype, copy=False)
        shown[preset.text] = preset.worded(query.instruction)
        return shown

    @property
    def session(self) -> dict[str, str]:
        """The attempt's id under its wire key, if one is to be sent."""
        key = session_key(self._said, self.preset)
        return {key: self._session_id} if key else {}

    @property
    def constants(self) -> dict[str, Any]:
        """What goes with every query of an attempt."""
        return self.preset.constants | self.session

    def connect(self) -> dict[str, str]:
        self.close()
        self.new_session()
        limit_s = max(GREETING_S, self.endpoint.warmup_s)
        with self.call(limit_s, "warmup_s", diagnose=True) as deadline:
            self._said = self._await_greeting(limit_s, deadline)
        self.hold_to(self.preset.meaning)
        return described(self._said, self.endpoint.quote)

    def hold_to(self, meaning: ActionMeaning | None) -> None:
        """Refuses a server whose greeting contradicts the preset, or this meaning of its rows."""
        with self.call(0, ""):
            hold_against(self._said, self.preset, meaning)

    def new_session(self) -> None:
        self._session_id = str(uuid.uuid4())

    def _await_greeting(self, limit_s: float, deadline: float) -> Mapping[Any, Any]:
        try:
            return self.greet(time.monotonic() + GREETING_S)
        except TimeoutError:
            self.close()
        if not may_be_busy(self.endpoint.url, self.preset.protocol):
            raise WireError(f"no answer within {GREETING_S:g} s")
        self.notify(
            f"{self.endpoint.address} accepts the connection and has not greeted yet, as when it "
            f"is busy with another client. Waiting for it, up to warmup_s ({limit_s:g} s)"
        )
        return self.greet(deadline)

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
        with self.call(limit_s, setting) as deadline:
            reply = self.infer(query, deadline)
        if setting == "warmup_s":
            self._warm_up = query
        blocks = [self._block(reply, part.key, part.size) for part in self._parts]
        if len({len(block) for block in blocks}) > 1:
            lengths = ", ".join(str(len(block)) for block in blocks)
            raise PolicyFailure(f"the parts of the reply differ in their number of rows: {lengths}")
        rows = np.concatenate(blocks, axis=1, dtype=np.float64)
        return rows[:, self.preset.columns(rows.shape[1])]

    def as_chunk(self, actions: Any) -> Any:
        """For servers that may answer with one bare action. Anything else is left as it is."""
        if isinstance(actions, list) and all(isinstance(each, int | float) for each in actions):
            actions = np.array(actions)
        if not isinstance(actions, np.ndarray) or actions.ndim != 1:
            return actions
        if self.preset.rows > 1:
            raise Mismatch(
                f"the server gives one action a query, so {self.preset.rows} cannot be executed; "
                "give the policy 'rows: 1'"
            )
        return actions[None]

    @contextmanager
    def call(self, limit_s: float, setting: str, diagnose: bool = False) -> Iterator[float]:
        """Gives one exchange its deadline, and turns any fault of the wire into an `Outage`."""
        try:
            yield time.monotonic() + limit_s
        except (WireError, OSError) as error:
            self.close()
            problem = self.endpoint.quote(_problem(error, limit_s, setting))
            if diagnose and not isinstance(error, ServerError):
                found = identify(self.endpoint.url, self.preset.protocol)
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
        except BaseException:
            self.close()
            raise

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


def make_client(preset: Preset, endpoint: Endpoint) -> Client:
    """The client of the preset's protocol. Nothing is sent until `connect`."""
    return _build(preset, replace(endpoint, url=check_url(preset, endpoint.url)))


def _build(preset: Preset, endpoint: Endpoint) -> Client:
    target = catalog.find(preset.protocol, PROTOCOLS, "protocol")
    client: Client = catalog.build(target, Client, {"preset": preset, "endpoint": endpoint})
    return client


def check_url(preset: Preset, url: str) -> str:
    """The URL with its scheme and port spelt out. Errors never repeat it: it may hold a secret."""
    client = _build(preset, Endpoint("", 0.0, 0.0))
    usual = client.schemes[0]
    example = f"{usual}://127.0.0.1:{client.default_port}"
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
    if parts.scheme not in client.schemes:
        raise InputError(
            f"the preset speaks {preset.protocol}, so 'url' must start with "
            f"{' or '.join(f'{scheme}://' for scheme in client.schemes)}, as in {example}; "
            "if the server is of another kind, change the preset"
        )
    if host == "*":
        raise InputError(f"'url' must name the server's machine instead of '*', as in {example}")
    if port is None and parts.scheme == usual and ("://" not in url or usual == "tcp"):
        parts = parts._replace(netloc=f"{parts.netloc.removesuffix(':')}:{client.default_port}")
    return parts._replace(fragment="").geturl()
