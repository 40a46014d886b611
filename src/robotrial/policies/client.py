"""What the clients of all protocols share: deadlines, and who is to blame for a fault."""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

import numpy as np

from robotrial import catalog
from robotrial.errors import InputError, Outage, PolicyFailure
from robotrial.policies.arrays import as_numbers
from robotrial.policies.description import described
from robotrial.policies.endpoint import Endpoint
from robotrial.policies.images import prepare
from robotrial.policies.line import Mismatch, ServerError, WireError
from robotrial.policies.preset import PROTOCOLS, Preset
from robotrial.policies.probe import identify
from robotrial.policies.state import fields_of, join
from robotrial.policy import Needs, Policy, Query

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from robotrial_hosts.api import Floats

__all__ = ["Client", "Endpoint", "check_url", "make_client"]

GREETING_S = 4.0
"""How long a server has to show that it speaks the protocol, whatever `timeout_s` is."""
_MOST_KEYS = 20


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
        self.met = False
        """Whether the server has answered before, here or in another worker."""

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

    def connect(self) -> dict[str, str]:
        self.close()
        # A server that has answered before is not a wrong port, and may be busy with an old query.
        limit_s = max(GREETING_S, self.endpoint.timeout_s) if self.met else GREETING_S
        with self.call(limit_s, "", diagnose=True) as deadline:
            facts = self.greet(deadline)
        self.met = True
        return described(facts, self.endpoint.quote)

    def warm_up(self, query: Query) -> Floats | None:
        # Unusable actions are for an attempt to meet, where they count.
        with suppress(PolicyFailure):
            return self._actions(query, self.endpoint.warmup_s, "warmup_s")
        return None

    def act(self, query: Query) -> Floats:
        return self._actions(query, self.endpoint.timeout_s, "timeout_s")

    def _actions(self, query: Query, limit_s: float, setting: str) -> Floats:
        with self.call(limit_s, setting) as deadline:
            reply = self.infer(query, deadline)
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
            # Within an attempt, a server that has stopped suiting is as good as none.
            ours = isinstance(error, Mismatch) and setting != "timeout_s"
            raise (InputError if ours else Outage)(f"{self.endpoint.address}: {problem}") from None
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
