"""What runs inside a Dask worker: it keeps a process of ours, and sends back what that wrote.

A simulator wants a main thread, may crash and may hang, so it never runs in Dask's own process.
"""

import threading
import weakref
from pathlib import Path
from tempfile import TemporaryDirectory

from distributed import get_worker

from robotrial.running.scheduling.worker import Reply
from robotrial.running.workers.process import WorkerProcess

Answer = tuple[str, dict[str, bytes] | None]
"""A reply, and the attempt's files if they can be told."""

_processes: dict[str, WorkerProcess] = {}


class _Lease:
    """Dask drops a result when its client is gone, however that went. The process ends with it."""


def lease(key: str) -> object:
    held, _processes[key] = _Lease(), WorkerProcess(threads=1)
    weakref.finalize(held, stop, key)
    return held


def open(key: str, assignment: str) -> Answer:
    process = _processes.get(key)
    return (process.open(assignment).model_dump_json(), None) if process else _absent()


def work(key: str, job: str) -> Answer:
    if (process := _processes.get(key)) is None:
        return _absent()
    with TemporaryDirectory(dir=get_worker().local_directory) as scratch:
        folder = Path(scratch, "attempt")
        reply = process.work(job, folder)
        return reply.model_dump_json(), {path.name: path.read_bytes() for path in folder.glob("*")}


def stop(prefix: str) -> None:
    """Runs on Dask's event loop, and so must not wait."""
    for key in [key for key in list(_processes) if key.startswith(prefix)]:
        if process := _processes.pop(key, None):
            process.stop()
            threading.Thread(target=process.end, daemon=True).start()


def _absent() -> Answer:
    """Dask runs a task again on a worker that came back under the same address."""
    return Reply(lost="its Dask worker was restarted").model_dump_json(), None
