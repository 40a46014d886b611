"""The interface of a wire protocol: how one kind of model server is spoken to."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.typing import NDArray

from robotrial.core.policy import Briefing, Needs, Query
from robotrial.protocols.images import prepare
from robotrial.protocols.preset import Preset, Stock
from robotrial.protocols.serving.served import Served
from robotrial.protocols.state import fields_of, join
from robotrial.protocols.transport import http
from robotrial.protocols.transport.endpoint import Endpoint


class Protocol(ABC):
    """A connection to one kind of model server. A subclass writes `greet` and `infer`:

        class PlainJson(robotrial.Protocol):
            schemes = ("http", "https")
            default_port = 9000

            def greet(self, deadline):
                return json.loads(self.request("/about", deadline))

            def infer(self, query, deadline):
                fields = self.shown(query) | self.constants
                body = json.dumps(fields, default=lambda array: array.tolist())
                return json.loads(self.request("/predict", deadline, body.encode()))

    A preset names it as `protocol: module:Class`, or by its entry point in `robotrial.protocols`.
    A study can then name the presets in the folder `presets` beside its module. robotrial resizes
    the images, checks the replies, reconnects, and makes one instance for each address in `url`.

    A deadline is an instant of `time.monotonic`: raise `TimeoutError` when it passes. Raise
    `Reported` when the server answers a query with an error, `Mismatch` when it does not suit the
    preset, and `WireError` for any other fault. Unusable actions count against the policy. So
    does `Reported`, or a reply that makes `infer` raise an error such as `KeyError` or
    `ValueError`, if the server still answers its warm-up. All else voids the attempt.
    """

    schemes: ClassVar[tuple[str, ...]]
    """The URL schemes that suit it, the usual one first."""
    default_port: ClassVar[int]
    state_dtype: ClassVar[type[np.floating[Any]]] = np.float32
    usual_preset: ClassVar[str | None] = None
    """The one that `robotrial serve` answers as, unless it is given another."""
    server_name: ClassVar[str] = ""
    """With `recognises`, for telling a user what is on a wrong port: "a MolmoAct2 server"."""
    takes_history: ClassVar[bool] = False
    """Whether it carries the earlier frames of a preset's `stock`."""

    def __init__(self, preset: Preset, endpoint: Endpoint) -> None:
        """Sends nothing."""
        self.preset = preset
        """Has the keys of the preset's file as attributes."""
        self.endpoint = endpoint
        """Has the server's `url`, and its `api_key` or None."""
        self.session: dict[str, str] = {}
        """The attempt's id under its wire key, if one is to be sent."""
        self.confirm: Callable[[Mapping[Any, Any]], None] = lambda said: None
        """Give it what the server says on a later connection. Raises if that is another model."""

    @abstractmethod
    def greet(self, deadline: float) -> Mapping[Any, Any]:
        """Makes sure that the right kind of server is there, and returns what it says of itself.
        That is recorded, and a server that later says otherwise counts as another model."""

    @abstractmethod
    def infer(self, query: Query, deadline: float) -> Mapping[Any, Any]:
        """The server's reply: rows of actions under `actions`, or under the preset's `reply`."""

    def reset(self, briefing: Briefing, deadline: float) -> None:
        """Before each attempt."""
        self.close()

    def close(self) -> None:  # noqa: B027
        """Called after every fault, so that a late reply has no connection to arrive on. The next
        call opens a new one."""

    @classmethod
    def serve(cls, served: Served, listener: socket.socket) -> None:
        """For `robotrial serve`: answers requests on this listening socket until interrupted."""
        raise NotImplementedError

    def shown(self, query: Query) -> dict[str, NDArray[Any] | str]:
        """The resized images, the state and the instruction, under the preset's wire keys."""
        preset = self.preset
        shown: dict[str, NDArray[Any] | str] = {}
        for key, camera in preset.images.items():
            shown[key] = prepare(query.images[camera], preset)
        for key, parts in preset.state.items():
            shown[key] = join(parts, query.state).astype(self.state_dtype, copy=False)
        shown[preset.text] = preset.worded(query.instruction)
        return shown

    @property
    def constants(self) -> dict[str, Any]:
        """What goes with every query of an attempt."""
        return self.preset.constants | self.session

    def request(self, route: str, deadline: float, body: bytes | None = None) -> bytes:
        """The answer to an HTTP GET, or to a POST of JSON. It sends the API key, keeps the deadline
        and a limit of size, and raises the right fault for any status but 200."""
        return http.checked(*http.request(self.endpoint, route, deadline, body))

    def needs(self) -> Needs:
        """What the preset asks of a host. Asked again after `greet`, which may refine it."""
        return Needs(
            actions=(meaning,) if (meaning := self.preset.meaning) else None,
            cameras=tuple(dict.fromkeys(self.preset.images.values())),
            state=fields_of(self.preset.state.values()),
            rows=self.preset.rows,
            gripper=self.preset.gripper,
        )

    def ignored(self) -> Iterator[str]:
        """A sentence for each key of the preset that would change nothing, to refuse it with."""
        preset = self.preset
        if not preset.images and (preset.image_size or preset.crop_area < 1):
            yield "the preset sizes or crops images, and has no 'images'; name its cameras"
        plain = Stock(rows=preset.stock.rows)
        if not self.takes_history and preset.stock.model_dump() != plain.model_dump():
            yield "'version', 'history' and 'flat' under the preset's 'stock' are for GR00T alone"

    @classmethod
    def recognises(cls, get: Callable[[str], bytes]) -> bool:
        """Whether a port has its server. `get` gives the first bytes that the port sends by itself
        or, failing that, for an HTTP GET of a route."""
        return False

    def _as_in_format_1(self) -> None:
        """Goes on sending what the release that wrote format 1 did."""
        return


class ShippedProtocol(Protocol):
    server_module: ClassVar[str]
    """Has its server's `run`. Only `robotrial serve` imports it, with its web framework."""

    @classmethod
    def serve(cls, served: Served, listener: socket.socket) -> None:
        import_module(cls.server_module).run(served, listener)


class CheckpointProtocol(Protocol):
    """One whose `robotrial serve` loads a checkpoint under another interpreter, and no policy."""

    @classmethod
    @abstractmethod
    def serve_checkpoint(
        cls, checkpoint: str, python: str | None, listener: socket.socket, url: str
    ) -> NoReturn:
        """The server announces `url` itself, once it has loaded."""
