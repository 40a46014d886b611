"""The servers that this process starts: which of them are up, and when one is started again."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.running.machine import Machine
from robotrial.running.policies.server_process import LOOPBACK, ServerProcess

MOST_STARTS = 3
"""That fail in a row, before a server is given up."""
_BLINDED_LOG = "not-for-the-operator.log"


@dataclass(frozen=True)
class Launch:
    """How to start one server."""

    policies: Sequence[str]
    """Those that it serves."""
    command: Sequence[str]
    environment: Mapping[str, str]
    within_s: float
    direct: Callable[[str], None]
    """Gives its clients its address, as `host:port`."""
    holds: Callable[[], int] = lambda: 1
    """Once it is up: how many of its policies it had best serve at a time."""


@dataclass(eq=False)
class _Server:
    launch: Launch
    process: ServerProcess
    changed: threading.Condition = field(default_factory=threading.Condition)
    users: int = 0
    suspect: bool = False
    failures: int = 0
    problem: str = ""
    start_s: float = 0.0
    """How long it last took to listen."""


class StartedServers:
    """Any thread may use it. A policy that it does not serve is let be."""

    def __init__(self, machine: Machine, launches: Sequence[Launch], stack: ExitStack) -> None:
        """If all may be up at once, they start now, and load meanwhile. They end with `stack`."""
        self.at_once = self._limit = machine.servers_at_once
        """How many policies with started servers should run at a time, if not all."""
        self._document = machine.document
        self._servers: list[_Server] = []
        for launch in launches:
            with self._document.at("policies", launch.policies[0]):
                process = ServerProcess(launch.command, self._document.folder, launch.environment)
            stack.callback(process.close)
            launch.direct(f"{LOOPBACK}:{process.port}")
            self._servers.append(_Server(launch, process))
        self._of = {name: each for each in self._servers for name in each.launch.policies}
        self.longest_s = MOST_STARTS * sum(launch.within_s for launch in launches)
        """That starting them may take."""
        self._room = threading.Condition()
        self._loaded: dict[str, None] = {}
        """The one that was used last comes last."""
        self._claims: Counter[str] = Counter()
        self._loads: Counter[str] = Counter()
        self._early = self._servers if len(launches) <= (self._limit or len(launches)) else []
        for server in self._early:
            server.process.start()

    def __contains__(self, policy: str) -> bool:
        return policy in self._of

    def wait(self) -> None:
        """For those that started at once."""
        for server in self._early:
            launch = server.launch
            with self._document.at("policies", launch.policies[0]):
                server.process.wait(launch.within_s)
            if self._limit is None and (holds := launch.holds()) < len(launch.policies):
                self.at_once = min(holds, self.at_once or holds)

    def keep_logs(self, folder: Path, blind: bool) -> None:
        """On a blinded run, a file for each would show by its size and time whose turn it is."""
        for server in self._servers:
            own = re.sub(r"[^\w.-]|^\.", "_", server.launch.policies[0])[:60]
            server.process.log.keep(folder / (_BLINDED_LOG if blind else f"{own}.log"))

    @contextmanager
    def serving(self, policy: str) -> Iterator[int | None]:
        """Its server listens throughout, unless it dies. Gives a number that changes whenever the
        policy is loaded afresh, and so must be greeted and warmed up again."""
        if (server := self._of.get(policy)) is None:
            yield None
            return
        with self._room_for(policy):
            with server.changed:
                # Attempts that are under way on a suspect end by themselves, in time or not.
                server.changed.wait_for(lambda: self._is_sound(server) or not server.users)
                if not self._is_sound(server):
                    with self._document.at("policies", policy):
                        self._start(server)
                server.users += 1
            try:
                yield self._loads[policy]
            finally:
                with server.changed:
                    server.users -= 1
                    server.changed.notify_all()

    def suspect(self, policy: str) -> None:
        """After an outage. A hung server looks like any other, so it is started again."""
        if policy in self._of:
            self._of[policy].suspect = True

    def forgive(self, policy: str) -> None:
        """A server that was given up gets its tries again."""
        self._of[policy].failures = 0

    def last_words(self, policy: str) -> str:
        return self._of[policy].process.log.last_words()

    def start_s(self, policy: str) -> float:
        """How long its server takes to start, if each swap does that."""
        server = self._of.get(policy)
        return server.start_s if server and server not in self._early else 0.0

    def _is_sound(self, server: _Server) -> bool:
        return server.process.running and not server.suspect

    def _start(self, server: _Server) -> None:
        """One that has never listened gets a single try, since its command is likely wrong."""
        proven = bool(server.start_s) or server in self._early
        while server.failures < (MOST_STARTS if proven else 1):
            began_s = time.monotonic()
            server.process.start()
            try:
                server.process.wait(server.launch.within_s)
            except InputError as error:
                server.failures, server.problem = server.failures + 1, str(error)
                continue
            server.failures, server.suspect = 0, False
            server.start_s = time.monotonic() - began_s
            self._loads.update(server.launch.policies)
            return
        raise InputError(server.problem)

    @contextmanager
    def _room_for(self, policy: str) -> Iterator[None]:
        with self._room:
            self._room.wait_for(lambda: self._make_room(policy))
            self._claims[policy] += 1
        try:
            yield
        finally:
            with self._room:
                self._claims[policy] -= 1
                self._room.notify_all()

    def _make_room(self, policy: str) -> bool:
        """Without a limit nothing is stopped, and a server of several unloads them by itself."""
        if policy not in self._loaded:
            if self.at_once and len(self._loaded) >= self.at_once:
                idle = next((name for name in self._loaded if not self._claims[name]), None)
                if idle is None:
                    return False
                del self._loaded[idle]
                if self._of[idle] not in self._early:
                    self._of[idle].process.stop()
            self._loads[policy] += 1
        self._loaded.pop(policy, None)
        self._loaded[policy] = None
        return True
