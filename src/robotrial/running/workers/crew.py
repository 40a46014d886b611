"""Where workers come from: this machine, or a Dask cluster."""

import os
import time
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.running.workers.messages import Reply
from robotrial.running.workers.process import WorkerProcess

MAX_WORKERS = 1000
STOP_S = 10.0
"""How long workers have to put their attempts away."""

Files = dict[str, bytes]


class Worker(ABC):
    """Its calls block, so the coordinator makes each on a thread. If one raises, it is lost."""

    name: str
    remote = False
    retired = False
    """Whether it was refused or has failed too often, and so gets no more work."""
    gone = False
    """Whether its machine has left the cluster, so that it cannot be replaced."""

    @abstractmethod
    def open(self, assignment: str) -> Reply: ...

    @abstractmethod
    def work(self, job: str, folder: Path) -> tuple[Reply, Files | None]:
        """A local one leaves the attempt in `folder`. A remote one returns it, if it can."""


class Crew(ABC):
    label: str
    """For the run's record."""
    wait_s = 0.0
    """How long to wait for new workers when none is left."""

    @abstractmethod
    def recruits(self, most: int) -> list[Worker]:
        """Those that have come since the last call."""

    @abstractmethod
    def dismiss(self) -> None:
        """Interrupts every worker. Their calls return soon, or are given up."""


class _Local(Worker):
    def __init__(self, number: int, threads: int) -> None:
        self.name, self.process = f"Worker {number}", WorkerProcess(threads)

    def open(self, assignment: str) -> Reply:
        return self.process.open(assignment)

    def work(self, job: str, folder: Path) -> tuple[Reply, None]:
        return self.process.work(job, folder), None


class _ThisMachine(Crew):
    def __init__(self, count: int) -> None:
        self.label, self._count = str(count), count
        self._workers: list[_Local] = []

    def recruits(self, most: int) -> list[Worker]:
        if self._workers:
            return []
        count = min(self._count, most)
        threads = max(_cores() // count, 1)
        self._workers = [_Local(number + 1, threads) for number in range(count)]
        return list(self._workers)

    def dismiss(self) -> None:
        try:
            for worker in self._workers:
                worker.process.stop()
            deadline_s = time.monotonic() + STOP_S
            for worker in self._workers:
                worker.process.end(max(deadline_s - time.monotonic(), 0))
        finally:
            # Even after a second Ctrl-C, none may still be writing when its attempt is entered.
            for worker in self._workers:
                worker.process.end(0)


def _cores() -> int:
    """Those that this process may use, as under Slurm. macOS cannot tell."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Staffing:
    """What a user asked for. With a scheduler, `workers` is the most that are taken."""

    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        count = self.workers
        if count is not None and not (isinstance(count, Integral) and 1 <= count <= MAX_WORKERS):
            raise InputError(f"workers must be from 1 to {MAX_WORKERS:,}, not {count!r}")
        if not isinstance(self.scheduler, str | None):
            raise InputError("scheduler must be an address, such as a cluster's scheduler_address")

    @property
    def alone(self) -> bool:
        return self.scheduler is None and self.workers in (None, 1)

    def open(self) -> AbstractContextManager[Crew]:
        """No worker is started yet, but a cluster is reached and must have some."""
        most = int(self.workers or MAX_WORKERS)
        if self.scheduler is None:
            return nullcontext(_ThisMachine(most))
        try:
            from robotrial.running.workers.cluster import connect
        except ImportError as error:
            raise InputError(
                f"a scheduler needs Dask ({error}); install it with: pip install 'robotrial[dask]'"
            ) from None
        return connect(self.scheduler, most)
