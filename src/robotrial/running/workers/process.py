"""A worker's process, from outside: starting it, giving it a job, and ending it."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from robotrial.running.hosts.child_process import how_ended
from robotrial.running.scheduling.worker import Reply

OPEN_S = 900.0
"""For importing a simulator and listing its tasks, perhaps from a busy network disk."""
_EXIT_S = 10.0
_TICK_S = 0.25
_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LP_NUM_THREADS")
"""The last is that of Mesa's software renderer."""
# Not through PYTHONPATH, which a host in its own Python would inherit.
_BOOTSTRAP = """\
import sys
link, *sys.path[:] = sys.argv[1:]
del sys.argv[1:]
from robotrial.running.workers.child import main
main(int(link))
"""


class WorkerProcess:
    """`open` and `work` block, and may be cut short from another thread by `stop`.

    It has a session of its own, so that the terminal's Ctrl-C reaches the coordinator alone.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._stopped = False
        self._starting = threading.Lock()

    def open(self, assignment: str) -> Reply:
        """Starts a new process, the first or one in place of a lost one."""
        with self._starting:
            if self._stopped:
                return Reply(lost="it was stopped")
            link, theirs = Pipe()
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-c", _BOOTSTRAP, str(theirs.fileno()), *map(str, sys.path)],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=dict.fromkeys(_THREAD_POOLS, str(self._threads)) | dict(os.environ),
                    start_new_session=True,
                )
            self._running = process, link
        return self._call(assignment.encode())

    def work(self, job: str, folder: Path) -> Reply:
        """If the reply is that it was lost, nothing writes to `folder` any more."""
        return self._call(job.encode(), os.fsencode(folder.absolute()))

    def stop(self) -> None:
        """Asks it to keep the attempt in hand as interrupted, and to exit. Returns at once."""
        with self._starting:
            self._stopped = True
            if running := self._running:
                running[0].terminate()

    def end(self, grace_s: float = _EXIT_S) -> None:
        """Lets it exit, and then kills what is left of it and of the processes that it forked."""
        if (running := self._running) is None:
            return
        with suppress(subprocess.TimeoutExpired):
            running[0].wait(grace_s)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(running[0].pid, signal.SIGKILL)
        running[0].wait()
        self._running = None

    def _call(self, *parts: bytes) -> Reply:
        if (running := self._running) is None:
            return Reply(lost="its process is no longer there")
        process, link = running
        with suppress(EOFError, OSError):
            for part in parts:
                link.send_bytes(part)
            within_s, waited_s = OPEN_S, 0.0
            # Ticks are counted, so that time that we spent frozen is not held against it.
            while waited_s < within_s:
                if not link.poll(_TICK_S):
                    waited_s += _TICK_S
                    if process.poll() is not None and not link.poll():
                        raise EOFError  # A process that it forked holds the link open.
                elif not (message := link.recv_bytes()).startswith(b"{"):
                    within_s, waited_s = json.loads(message), 0.0
                else:
                    reply = Reply.model_validate_json(message)
                    if reply.lost or reply.refusal:
                        self.end()
                    return reply
            self.end(0)
            return Reply(lost=f"it was silent for {within_s:g} s, and was ended")
        self.end()
        return Reply(lost=f"its process ended ({how_ended(process.returncode)})")
