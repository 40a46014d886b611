"""What the scheduler asks of whatever carries its jobs out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field

from robotrial.running.operator import Operator
from robotrial.running.scheduling.worker import Job, Reply
from robotrial.running.setup import Setup
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.writer import Writer
from robotrial.study.plan import Trial


@dataclass(eq=False)
class Slot:
    """A worker as the scheduler sees it. It outlasts the worker's process."""

    name: str
    job: Job | None = None
    """The one in hand, or the last. None until its process has had one."""
    at: int | None = None
    """The place of that job's trial in the backlog."""
    faults: list[int | None] = field(default_factory=list)
    """The `at` of each, in a row."""
    retired: bool = False
    """Whether it was refused or has failed too often, and so gets no more work."""
    gone: bool = False
    """Whether its machine has left the cluster, so that it cannot be replaced."""


Answer = tuple[Slot, Reply, Attempt | None]


class Executor(ABC):
    """It starts workers, carries jobs to them, and puts their attempts in the run. It decides
    nothing. Each `open` and each `send` gets one answer, which `receive` returns."""

    parallel: bool
    """Whether attempts are made at once, and wait outside the run until they are entered."""
    wait_s = 0.0
    """How long to wait for new workers when none is left."""

    def __init__(self, setup: Setup, writer: Writer, operator: Operator) -> None:
        self.setup, self.writer, self.operator = setup, writer, operator

    def resume(self) -> None:  # noqa: B027
        """Takes up what earlier invocations left, before the scheduler looks at the run."""

    @abstractmethod
    def arrivals(self, most: int) -> list[Slot]:
        """Those that have come since the last call."""

    @abstractmethod
    def open(self, slot: Slot) -> None:
        """Starts its worker, the first or one in place of a lost one."""

    @abstractmethod
    def send(self, slot: Slot, job: Job) -> None: ...

    @abstractmethod
    def receive(self) -> Answer | None:
        """The next answer, or None if a short wait brings none."""

    @abstractmethod
    def enter(self, attempt: Attempt) -> Attempt:
        """Makes it part of the run."""

    def review(self, trial: Trial, attempt: Attempt) -> Attempt:
        """The entered attempt as an operator leaves it, who may make it void."""
        return attempt

    def notify(self, message: str) -> None:
        self.operator.notify(message)

    @abstractmethod
    def close(self, discard: bool) -> None:
        """Ends every worker. With `discard`, attempts that were not entered are not wanted."""


MakeExecutor = Callable[[Setup, Writer, Operator], Executor]
