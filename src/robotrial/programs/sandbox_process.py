"""The process that a program runs in. It can be ended at any moment, and ends with us."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

import pydantic_monty as monty

from robotrial.core.errors import Outage
from robotrial.programs.limits import Limits

_GRACE_S = 5.0
_WATCHDOG = 'read -r _; kill -9 "$0" 2>/dev/null'
"""Its input ends when we close it or die. A busy interpreter would notice neither by itself."""


class Process:
    """A fresh Monty interpreter. It starts with an empty environment."""

    def __init__(self, limits: Limits, seed: int) -> None:
        self._turn: Future[Any] | None = None
        with ExitStack() as stack:
            try:
                self.session = _session(stack, limits, seed)
                self._watchdog = subprocess.Popen(
                    ["/bin/sh", "-c", _WATCHDOG, str(self.session.worker_pid)],
                    stdin=subprocess.PIPE,
                    start_new_session=True,
                )
            except (OSError, RuntimeError, monty.MontyError) as error:
                raise Outage(f"the process for programs did not start: {error}") from error
            # A call into the interpreter blocks, and would keep Ctrl-C and the stop key waiting.
            self._thread = stack.enter_context(ThreadPoolExecutor(1, "program"))
            self._open = stack.pop_all()

    def begin(self, turn: Callable[[], Any]) -> Future[Any]:
        self._turn = self._thread.submit(turn)
        return self._turn

    def close(self) -> None:
        if self._turn is None or self._turn.done():
            # It may have ended already, and its number may be another's by now.
            self._watchdog.kill()
        self._watchdog.communicate()
        self._open.close()


def _session(stack: ExitStack, limits: Limits, seed: int) -> monty.MontySession:
    pool = monty.Monty(
        min_processes=0,
        max_processes=1,
        max_checkouts_per_worker=1,
        request_timeout=limits.timeout_s + _GRACE_S,
    )
    session = stack.enter_context(pool).checkout(
        script_name="program.py",
        limits={
            "max_memory": limits.memory_bytes,
            # A backstop. Looking up a tool's name is a suspension too.
            "max_suspensions": 10 * limits.calls,
        },
        os_policy={"sleep": "call_host", "datetime": "call_host", "random_start": {"seed": seed}},
    )
    return stack.enter_context(session)
