"""The workers as the coordinator sees them: who is free, who has failed, and what they say."""

import itertools
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from robotrial.core.errors import InputError
from robotrial.running.sitting import Where, is_broken
from robotrial.running.workers.crew import STOP_S, Crew, Files, Worker
from robotrial.running.workers.messages import Job, Reply
from robotrial.store import staging

_TICK_S = 0.5


@dataclass(eq=False)
class Post:
    """A worker's place, which outlasts its process."""

    worker: Worker
    number: int
    task: str | None = None
    """The one that its host has built."""
    where: Where = None
    """Of its errand."""
    faults: list[Where] = field(default_factory=list)
    """In a row."""


@dataclass(frozen=True)
class Errand:
    job: Job
    folder: Path
    at: int
    """The trial's place among those pending."""


Heard = tuple[Post, Errand | None, Reply, Files | None]


class Posts:
    """Only the coordinator's thread writes to the run. The others just wait for a worker."""

    def __init__(self, crew: Crew, assignment: str, notify: Callable[[str], None]) -> None:
        self.free: list[Post] = []
        self.busy = 0
        self._crew, self._assignment, self._notify = crew, assignment, notify
        self._inbox: queue.SimpleQueue[Heard] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._opening = 0
        self._any_opened = False
        self._problem = ""
        self._left_s: float | None = None
        """When a machine last left the cluster."""

    def recruit(self, most: int) -> None:
        for worker in self._crew.recruits(most):
            self._open(Post(worker, next(self._numbers)))
        if any(post.worker.gone for post in self.free):
            self.free = [post for post in self.free if not post.worker.gone]
            self._left_s = time.monotonic()

    def more_may_come(self) -> bool:
        """Asked when nobody is busy, and nothing is left that the free ones can take."""
        if self._opening or self.free:
            return bool(self._opening)
        if self._left_s is not None and time.monotonic() < self._left_s + self._crew.wait_s:
            self._notify(f"No worker is left. Waiting up to {self._crew.wait_s:g} s for another.")
            return True
        if not self._any_opened:
            raise InputError(f"no worker can run this study. {self._problem}".strip())
        self._notify("No worker is left, so the other trials stay pending.")
        return False

    def send(self, post: Post, errand: Errand) -> None:
        self.free.remove(post)
        self.busy += 1
        post.task, job = errand.job.trial.task, errand.job.model_dump_json()
        post.where = post.task, errand.job.trial.scene
        self._call(post, errand, lambda: post.worker.work(job, errand.folder))

    def hear(self) -> tuple[Post, Errand, Reply] | None:
        """The next errand that is over, with its attempt staged. The caller then rests its post."""
        try:
            post, errand, reply, files = self._inbox.get(timeout=_TICK_S)
        except queue.Empty:
            return None
        if errand is None:
            self._opening -= 1
            self._any_opened |= not (reply.lost or reply.refusal)
            self.rest(post, reply, failed=None)
            return None
        self._take_back(errand, files)
        return post, errand, reply

    def rest(self, post: Post, reply: Reply, failed: bool | None) -> None:
        """Frees it, replaces its process or retires it. `failed` is None if nothing was run."""
        worker = post.worker
        if reply.lost or failed is not None:
            post.faults = [*post.faults, post.where] if reply.lost or failed else []
        if reply.refusal or reply.lost:
            what = "refused" if reply.refusal else "lost"
            self._problem = f"{worker.name} is {what}: {reply.refusal or reply.lost}"
            self._notify(self._problem)
        if worker.gone:
            self._left_s = time.monotonic()
        elif reply.refusal:
            worker.retired = True
        elif is_broken(post.faults):
            worker.retired = True
            count = len(post.faults)
            self._notify(f"{worker.name} gets no more trials, after {count} faults in a row.")
        elif reply.lost:
            self._open(post)
        else:
            self.free.append(post)

    def dismiss(self) -> None:
        """Stages what comes back of the attempts in hand."""
        self._crew.dismiss()
        deadline_s = time.monotonic() + STOP_S
        with suppress(queue.Empty):
            while self.busy:
                left_s = max(deadline_s - time.monotonic(), 0)
                _, errand, _, files = self._inbox.get(timeout=left_s)
                if errand:
                    self._take_back(errand, files)

    def _take_back(self, errand: Errand, files: Files | None) -> None:
        self.busy -= 1
        if files is not None and not errand.job.survey:
            staging.receive(errand.folder, files)

    def _open(self, post: Post) -> None:
        self._opening += 1
        post.task = post.where = None
        self._call(post, None, lambda: (post.worker.open(self._assignment), None))

    def _call(
        self, post: Post, errand: Errand | None, call: Callable[[], tuple[Reply, Files | None]]
    ) -> None:
        def wait() -> None:
            try:
                self._inbox.put((post, errand, *call()))
            except BaseException as error:
                self._inbox.put(
                    (post, errand, Reply(lost=f"{type(error).__name__}: {error}"), None)
                )

        threading.Thread(target=wait, daemon=True).start()
