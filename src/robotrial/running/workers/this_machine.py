"""The executor whose workers are processes on this machine."""

import os
import time
from pathlib import Path

from robotrial.running.operator import Operator
from robotrial.running.scheduling.executor import Slot
from robotrial.running.scheduling.worker import Reply
from robotrial.running.setup import Setup
from robotrial.running.workers.parallel import STOP_S, ParallelExecutor, ProcessSlot
from robotrial.running.workers.process import WorkerProcess
from robotrial.store.writer import Writer


class _Local(ProcessSlot):
    def __init__(self, number: int, threads: int) -> None:
        super().__init__(f"Worker {number}")
        self.process = WorkerProcess(threads)

    def open(self, assignment: str) -> Reply:
        return self.process.open(assignment)

    def work(self, job: str, folder: Path) -> tuple[Reply, None]:
        return self.process.work(job, folder), None


class ThisMachine(ParallelExecutor):
    def __init__(self, count: int, setup: Setup, writer: Writer, operator: Operator) -> None:
        super().__init__(setup, writer, operator)
        self._count = count
        self._workers: list[_Local] = []

    def arrivals(self, most: int) -> list[Slot]:
        if self._workers:
            return []
        count = min(self._count, most)
        threads = max(_cores() // count, 1)
        self._workers = [_Local(number + 1, threads) for number in range(count)]
        return list(self._workers)

    def interrupt(self) -> None:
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
