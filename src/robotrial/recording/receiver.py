"""Takes in what a script's processes send, on a thread for each connection."""

import socket
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from robotrial.core.errors import InputError, StoreError
from robotrial.recording.endings import VANISHED, Endings, Episode
from robotrial.recording.recorded_run import RecordedRun
from robotrial.store.attempts.recorder import Action
from robotrial_hosts import wire
from robotrial_hosts.api import Offer
from robotrial_hosts.record import link

_TICK_S = 0.1
_STRAGGLERS_S = 5.0
_MOST_WARNINGS = 10


class Receiver:
    def __init__(self, run: RecordedRun, address: Path) -> None:
        self.endings = Endings()
        self.counts: Counter[str] = Counter()
        self.refusal: str | None = None
        """Why the script's first environment cannot be recorded."""
        self.error: Exception | None = None
        """The first failure to store something."""
        self._run = run
        self._lock = threading.RLock()
        self._warned: set[str] = set()
        self._open: dict[threading.Thread, socket.socket] = {}
        self._hung_up = False
        self._listener = socket.socket(socket.AF_UNIX)
        try:
            self._listener.bind(str(address))
        except OSError as error:
            self._listener.close()
            raise InputError(
                f"cannot listen at {address}: {error}. Set TMPDIR to a local folder with a short "
                "path"
            ) from error
        self._listener.listen(socket.SOMAXCONN)
        self._listener.settimeout(_TICK_S)

    def accept(self) -> bool:
        """Waits a moment for a connection, and says whether one came."""
        with self._lock, self._storing():
            self._run.save()
        self._open = {thread: each for thread, each in self._open.items() if thread.is_alive()}
        try:
            connection, _ = self._listener.accept()
        except TimeoutError:
            return False
        thread = threading.Thread(target=self._take, args=(connection,), daemon=True)
        self._open[thread] = connection
        thread.start()
        return True

    def close(self, script: int, status: int, interrupted: bool) -> None:
        """Once the script has ended. A worker that outlives it is not waited for."""
        deadline_s = time.monotonic() + _STRAGGLERS_S
        while (self.accept() or self._open) and time.monotonic() < deadline_s:
            pass
        self._listener.close()
        self._hung_up = True
        for thread, connection in self._open.items():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RD)
            thread.join()
        with self._storing():
            self.endings.close(script, status, interrupted)

    def _take(self, connection: socket.socket) -> None:
        episode: Episode | None = None
        with connection, self._storing():
            try:
                for kind, *content in _messages(connection):
                    if kind == "step" and episode:
                        action, observation = content
                        episode.attempt.recorder.append(Action(action, action), observation)
                        episode.judgement, episode.stepped_s = (
                            observation.judgement,
                            time.monotonic(),
                        )
                    elif kind == "end" and episode:
                        episode.ending, episode.detail = content
                    elif kind == "begin":
                        episode = self._begin(*content)
                        with suppress(OSError):
                            connection.send(b".")
                    else:
                        self._note(kind, *content)
            finally:
                if episode:
                    episode.attempt.recorder.close()
            if episode:
                if self._hung_up and episode.ending == VANISHED:
                    episode.ending = link.CRASHED
                with self._lock:
                    self.endings.ended(episode)

    def _begin(self, process: int, daemon: bool, offer: Offer, *opening: Any) -> Episode:
        with self._lock:
            attempt = self._run.begin(offer, *opening)
            host = self._run.host
            if host and (host.rate_hz, host.versions) != (offer.rate_hz, offer.versions):
                self.counts["unlike"] += 1
            episode = Episode(attempt, process, daemon)
            self.endings.began(episode)
            return episode

    def _note(self, kind: str, text: str) -> None:
        with self._lock:
            if kind == "count":
                self.counts[text] += 1
            elif kind == "refuse" and not self._run.trials:
                self.refusal = text
            else:
                self.counts["refused"] += kind == "refuse"
                self._warn(text)

    def _warn(self, text: str) -> None:
        if text not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(text)
            with suppress(OSError):
                print(f"robotrial: {text}", file=sys.stderr)

    @contextmanager
    def _storing(self) -> Iterator[None]:
        """The script goes on whatever fails here. An attempt left without a result is void."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error
            cause = error.__cause__ if isinstance(error, StoreError) else error
            self._warn(f"an episode could not be stored: {cause!r}")


def _messages(connection: socket.socket) -> Iterator[list[Any]]:
    with suppress(EOFError, ConnectionError):
        while True:
            yield wire.receive(connection)
