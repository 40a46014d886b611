"""The server's process: threads speak HTTP, and the main thread alone runs the models.

GET /act describes the checkpoint. POST /act takes `observation`, `seed` and `query`, and gives
`actions`, or `mismatch` if the observation does not suit the checkpoint. Arrays are json-numpy's.
With several checkpoints, the page of the one numbered N is /N/act.

For real-time chunking a query also has `rtc`: how many rows of the last reply are `unplayed`, and
the `delay` in steps. POST /load with `rtc` gives `mismatch` if the policy has none.

An attempt keeps one connection, to which its memory belongs. It may begin with POST /load, which
returns the description once the checkpoint is in memory. It stays there until the connection ends.
"""

from __future__ import annotations

import base64
import json
import os
import queue
import re
import signal
import socket
import sys
import threading
import traceback
from collections import deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator, Mapping, NoReturn, Sequence, Tuple

from robotrial_hosts.errors import InputError
from robotrial_hosts.lerobot_server.files import read_checkpoint
from robotrial_hosts.lerobot_server.gathering import Gathering
from robotrial_hosts.lerobot_server.imports import importing_for
from robotrial_hosts.lerobot_server.loaded import Loaded, how_many_fit

if TYPE_CHECKING:
    from robotrial_hosts.lerobot_server.model import Model

MAX_REQUEST_BYTES = 64 * 2**20

_BACKLOG = 1024
_LOADING = {"error": "the checkpoint is still loading; try again soon"}
_WAKE_S = 0.25
"""A signal that lands on another thread is seen only when the main thread's wait ends."""
_NO_MEMORY = re.compile(r"MemoryError|out of memory|can.{1,2}t allocate memory")
_PAGE = re.compile(r"(?:/([0-9]{1,4}))?/(act|load)")

_Reply = Tuple[int, Mapping[str, Any]]


@dataclass(eq=False)
class _Attempt:
    """What the server knows of one connection."""

    number: int = 0
    """Its checkpoint's."""
    next_query: int = 0
    replies: queue.SimpleQueue[_Reply] = field(default_factory=queue.SimpleQueue)


class _Server(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, count: int, facts: Mapping[str, Any]) -> None:
        super().__init__(listener.getsockname()[:2], _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.count = count
        self.facts = facts
        self.jobs: queue.SimpleQueue[tuple[_Attempt, str, bytes]] = queue.SimpleQueue()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    """So that a reply's headers and body leave together."""

    def handle(self) -> None:
        # An attempt may pause for long, so it is the system that notices a client that vanished.
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self._attempt = _Attempt()
        with suppress(OSError):
            super().handle()
        self.server.jobs.put((self._attempt, "end", b""))

    def finish(self) -> None:
        with suppress(OSError):
            super().finish()

    def do_GET(self) -> None:
        if self._page():
            self._reply(503 if "error" in self.server.facts else 200, self.server.facts)

    def do_POST(self) -> None:
        page = self._page()
        if not page:
            return
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and len(length) < 12 and int(length) <= MAX_REQUEST_BYTES):
            limit = f"{MAX_REQUEST_BYTES // 2**20} MiB"
            self._reply(413, {"error": f"a request needs a Content-Length of at most {limit}"})
            return
        self.server.jobs.put((self._attempt, page, self.rfile.read(int(length))))
        self._reply(*self._attempt.replies.get())

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each query would bury the errors."""

    def _page(self) -> str | None:
        found = _PAGE.fullmatch(self.path.partition("?")[0])
        if not found or int(found[1] or 0) >= self.server.count:
            self._reply(404, {"error": "the only pages are /act and /load"})
            return None
        self._attempt.number = int(found[1] or 0)
        return found[2]

    def _reply(self, status: int, content: Mapping[str, Any]) -> None:
        body = json.dumps({"protocol": "lerobot", **content}).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if status != 200:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


def main(
    place: int, checkpoints: Sequence[Mapping[str, Any]], url: str | None, most: int | None
) -> int:
    """Serves until interrupted, and returns the exit status.

    Each checkpoint has the arguments of `load`, and `most` of them are in memory at once. `place`
    is the port to listen on once they are. For a server started by hand it is an inherited socket,
    and `url` is announced.
    """
    if url:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
    # Libraries print as they load, and a script reads the URL from the first line.
    announcements, sys.stdout = sys.stdout, sys.stderr
    try:
        if url:
            server = _Server(socket.socket(fileno=place), 1, _LOADING)
            loaded = _by_hand(checkpoints[0]["source"])
            server.facts = loaded.models[0].facts
            print(f"Serving {checkpoints[0]['source']} at {url}", file=announcements, flush=True)
        else:
            loaded = _for_a_study(checkpoints, most)
            listener = socket.create_server(("127.0.0.1", place), backlog=_BACKLOG)
            server = _Server(listener, len(checkpoints), {"holds": loaded.holds})
        _work(loaded, server.jobs)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        # At an ordinary exit torch's libraries print pages, which would bury this line.
        os._exit(2)
    except KeyboardInterrupt:
        return 130


def _by_hand(source: str) -> Loaded:
    with _explained(source), importing_for(()):
        from robotrial_hosts.lerobot_server.checkpoint import fastest_device, load
    with _explained(source):
        loaded = Loaded(lambda _: load(source, fastest_device()), 1, 1)
        loaded.fill()
    return loaded


def _for_a_study(checkpoints: Sequence[Mapping[str, Any]], most: int | None) -> Loaded:
    """Even those that must wait for room are checked as far as they can be without weights."""
    read = [read_checkpoint(Path(each["source"]), each["options"]) for each in checkpoints]
    with _explained(checkpoints[0]["source"]), importing_for(read):
        from robotrial_hosts.lerobot_server.checkpoint import configured, load, room_bytes
    devices = set()
    for checkpoint, each in zip(read, checkpoints):
        with _explained(each["source"]):
            devices.add(str(configured(checkpoint, each["options"]).device))

    def load_one(number: int) -> Model:
        with _explained(checkpoints[number]["source"]):
            return load(**checkpoints[number])

    sizes = [each.weights_bytes for each in read]
    # The user's own limit stands in place of our guess.
    holds = most or how_many_fit(sizes, min(map(room_bytes, devices)))
    loaded = Loaded(load_one, len(read), holds)
    loaded.fill()
    return loaded


@contextmanager
def _explained(source: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{source} cannot run under {sys.executable}: {error}. Give a 'python' that has "
            "LeRobot 0.4 or later with the policy's extra, as after "
            "`pip install 'lerobot[smolvla]'`"
        ) from error
    except InputError:
        raise
    except Exception as error:
        traceback.print_exc()
        # The config's parser wraps what the config itself objects to.
        cause = error.__cause__ or error
        raise InputError(
            f"LeRobot cannot load {source}: {type(cause).__name__}: {str(cause).rstrip('.')}. "
            "Use the version of LeRobot that it was trained with, and check any 'options'"
        ) from error


def _work(loaded: Loaded, jobs: queue.SimpleQueue[tuple[_Attempt, str, bytes]]) -> NoReturn:
    # Served in order, so that one whose checkpoint must be loaded is not passed for ever.
    waiting: deque[tuple[_Attempt, str, bytes]] = deque()

    def serve_one(within_s: float) -> bool:
        """A query that waits for a batch calls this too."""
        try:
            attempt, page, _ = job = jobs.get(timeout=within_s)
        except queue.Empty:
            return False
        if page == "end":
            loaded.release(attempt)
        elif attempt in loaded.users:
            attempt.replies.put(_answer(loaded, gathering, *job))
        else:
            waiting.append(job)
        while waiting and loaded.can_take(waiting[0][0].number):
            job = waiting.popleft()
            job[0].replies.put(_answer(loaded, gathering, *job))
        return True

    gathering = Gathering(serve_one, loaded.beside)
    while True:
        serve_one(_WAKE_S)


def _answer(
    loaded: Loaded, gathering: Gathering, attempt: _Attempt, page: str, body: bytes
) -> _Reply:
    try:
        if attempt not in loaded.users:
            loaded.take(attempt.number, attempt)
        if page == "load" and b'"rtc"' in body:
            loaded.users[attempt].real_time()
    except InputError as error:
        return 200, {"mismatch": str(error)}
    model = loaded.users[attempt]
    return (200, model.facts) if page == "load" else _act(model, gathering, attempt, body)


def _act(model: Model, gathering: Gathering, attempt: _Attempt, body: bytes) -> _Reply:
    try:
        request = json.loads(body, object_hook=_array)
        observation, seed, query = dict(request["observation"]), request["seed"], request["query"]
        rtc = (request["rtc"]["unplayed"], request["rtc"]["delay"]) if "rtc" in request else None
        if not all(type(number) is int and number >= 0 for number in (seed, query, *(rtc or ()))):
            raise ValueError("'seed' and 'query' must be whole numbers from 0, like those in 'rtc'")
    except Exception as error:  # Rubbish makes the parsers raise almost anything.
        return 400, {"error": f"the request cannot be read: {type(error).__name__}: {error}"}
    problem = model.mismatch(observation)
    if problem:
        return 200, {"mismatch": problem}
    if (model.remembers or rtc) and query not in (0, attempt.next_query):
        return 503, {"error": "the attempt's memory was lost with its connection"}
    attempt.next_query = query + 1
    # What is the machine's fault, or ours, is not to count as the policy's failure.
    status = 503
    try:
        if query == 0:
            model.begin(attempt)
        status = 500
        actions = model.act(attempt, observation, seed, query, rtc, gathering)
    except Exception as error:
        traceback.print_exc()
        status = 503 if _NO_MEMORY.search(repr(error)) else status
        return status, {"error": f"inference failed: {type(error).__name__}: {error}"}
    data = base64.b64encode(actions.tobytes()).decode()
    return 200, {
        "actions": {"__numpy__": data, "dtype": actions.dtype.str, "shape": actions.shape},
        "weights_sha256": model.facts["weights_sha256"],
    }


def _array(item: dict[str, Any]) -> Any:
    if "__numpy__" not in item:
        return item
    import numpy as np  # Not above, so that a Python without it gets the message of `_explained`.

    if item["dtype"] not in ("|u1", "<f4"):
        raise ValueError("an array must be uint8 or float32")
    data = base64.b64decode(item["__numpy__"], validate=True)
    return np.frombuffer(data, item["dtype"]).reshape(item["shape"])
