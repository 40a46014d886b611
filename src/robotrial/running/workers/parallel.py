"""What the executors with workers in other processes share."""

import math
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from robotrial.running.operator import Operator
from robotrial.running.policies import connections
from robotrial.running.scheduling.executor import Answer, Executor, Slot
from robotrial.running.scheduling.serving import served
from robotrial.running.scheduling.worker import Job, Reply
from robotrial.running.setup import Setup
from robotrial.running.workers.assignment import assignment
from robotrial.store import staging
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.events import Connected
from robotrial.store.records import Opening, now
from robotrial.store.writer import Writer

STOP_S = 10.0
"""How long workers have to put their attempts away."""
_TICK_S = 0.5

Files = dict[str, bytes]


class ProcessSlot(Slot, ABC):
    """Its calls block, so each is made on a thread. If one raises, the worker is lost."""

    @abstractmethod
    def open(self, assignment: str) -> Reply: ...

    @abstractmethod
    def work(self, job: str, folder: Path) -> tuple[Reply, Files | None]:
        """A local one leaves the attempt in `folder`. A remote one returns it, if it can."""


class ParallelExecutor(Executor):
    """Only the scheduler's thread writes to the run. The others just wait for a worker."""

    parallel = True
    remote = False

    def __init__(self, setup: Setup, writer: Writer, operator: Operator) -> None:
        super().__init__(setup, writer, operator)
        self._assignment = assignment(setup, writer).model_dump_json()
        self._inbox: queue.SimpleQueue[tuple[Slot, Reply, Files | None]] = queue.SimpleQueue()
        self._folders: dict[Slot, Path] = {}
        """Where each trial in hand is staged."""
        self._logged: list[tuple[str, Mapping[str, str]]] = []
        self._noted_s: dict[str, float] = {}

    @abstractmethod
    def interrupt(self) -> None:
        """Every worker. Their calls return soon, or are given up."""

    def open(self, slot: Slot) -> None:
        self._call(slot, lambda worker: (worker.open(self._assignment), None))

    def send(self, slot: Slot, job: Job) -> None:
        folder, blind = self.writer.stage(job.trial), self.writer.manifest.plan.blind
        if not job.survey:
            self._folders[slot] = folder
            if self.remote:
                manifest = self.writer.manifest_sha256
                opening = Opening(trial=job.trial.id, manifest=manifest, started_at=now())
                staging.reserve(folder, opening)

        def work(worker: ProcessSlot) -> tuple[Reply, Files | None]:
            servers = self.setup.servers
            return served(servers, lambda x: worker.work(x.model_dump_json(), folder), blind, job)

        self._call(slot, work)

    def receive(self) -> Answer | None:
        try:
            slot, reply, folder = self._staged(_TICK_S)
        except queue.Empty:
            return None
        for note in reply.notes:
            self.notify(note)
        for name, said in reply.connected.items():
            if (name, said) not in self._logged:
                self._logged.append((name, said))
                self.writer.log(Connected(policy=name, server=dict(said)))
        if folder is None or reply.refusal:
            return slot, reply, None
        return slot, reply, staging.closed(folder, reply.lost or "")

    def enter(self, attempt: Attempt) -> Attempt:
        return self.writer.admit(attempt)

    def notify(self, message: str) -> None:
        """Every worker meets the same outage, which is worth one line."""
        if time.monotonic() > self._noted_s.get(message, -math.inf) + connections.AWAY_S:
            self._noted_s[message] = time.monotonic()
            self.operator.notify(message)

    def close(self, discard: bool) -> None:
        try:
            self.interrupt()
            deadline_s = time.monotonic() + STOP_S
            with suppress(queue.Empty):
                while self._folders:
                    self._staged(max(deadline_s - time.monotonic(), 0))
        finally:
            self.writer.gather(discard)

    def _staged(self, within_s: float) -> tuple[Slot, Reply, Path | None]:
        slot, reply, files = self._inbox.get(timeout=within_s)
        if (folder := self._folders.pop(slot, None)) and files is not None:
            staging.receive(folder, files)
        return slot, reply, folder

    def _call(self, slot: Slot, call: Callable[[ProcessSlot], tuple[Reply, Files | None]]) -> None:
        assert isinstance(slot, ProcessSlot)

        def wait() -> None:
            try:
                self._inbox.put((slot, *call(slot)))
            except BaseException as error:
                self._inbox.put((slot, Reply(lost=f"{type(error).__name__}: {error}"), None))

        threading.Thread(target=wait, daemon=True).start()
