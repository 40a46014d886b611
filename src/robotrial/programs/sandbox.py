"""A program in the restricted process: Monty, an interpreter with no way out but to ask its host.

This file grants it the tools and the robot's clock, and refuses whatever else it asks for.
"""

from __future__ import annotations

import difflib
import subprocess
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import pydantic_monty as monty

from robotrial.core.errors import Outage, PolicyFailure

MODULES = ("math", "random", "time", "json", "re", "itertools", "functools", "collections")
"""Those of the interpreter's own modules that programs are told of."""
CLOCK = "time.time"
_EXITS = ("exit", "quit")
_SLEEPS = ("time.sleep", "asyncio.sleep")
_POLL_S = 0.02
_SHOWN = 500
"""Characters of an error's message."""
_ADVICE = {
    "cannot suspend in this synchronous context": "call tools in a loop, not from map or a key",
    "module 'sys' has no attribute 'exit'": "call exit() instead",
    "exceptions can only be called with": "give an exception one text, or call exit()",
    "does not support subclassing": "raise RuntimeError, and derive only from your own classes",
    "name 'robot' is not defined": "the tools are plain functions",
}
"""For what models often write, by the interpreter's words for it."""
_GRACE_S = 5.0
_WATCHDOG = 'read -r _; kill -9 "$0" 2>/dev/null'
"""Its input ends when we close it or die. A busy interpreter would notice neither by itself."""


@dataclass(frozen=True)
class Limits:
    """What one program may use. Passing any of these is its policy's failure."""

    timeout_s: float = 30.0
    """Of the program's own computing between two tool calls."""
    total_s: float = 120.0
    """Of computing in all, or `timeout_s` if that is more. Motion and perception do not count."""
    calls: int = 2000
    """Reading the clock counts as a call."""
    looks: int = 100
    """Calls of perception tools, since each may be a paid request."""
    memory_bytes: int = 128 * 2**20
    source_characters: int = 100_000
    argument_size: int = 2000
    """Numbers, characters and containers in the arguments of one call."""
    printed_characters: int = 100_000


class Process:
    """A fresh Monty interpreter, with an empty environment. It can be ended at any moment, and
    ends with us."""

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


@dataclass(frozen=True)
class Request:
    """The program has paused, and waits for the result of a tool or for the `CLOCK`."""

    name: str
    args: tuple[object, ...]
    kwargs: Mapping[str, object]
    line: int | None


class Sandbox:
    """`start`, `give` and `throw` each run the program to its next request, or return None.

    `heed` is called again and again while the program computes, and may raise.
    """

    def __init__(
        self,
        source: str,
        tools: Collection[str],
        limits: Limits,
        seed: int,
        heed: Callable[[], None],
    ) -> None:
        self._source = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._encoded = self._source.encode(errors="replace")
        self._tools, self._limits, self._seed = tools, limits, seed
        self._heed = heed
        self._process: Process | None = None
        self._paused: Any = None
        self._line: int | None = None
        """Of the latest request."""
        self._printed: list[str] = []
        self._room = limits.printed_characters
        self.computed_s = 0.0

    @property
    def printed(self) -> str:
        return "".join(self._printed)

    def start(self) -> Request | None:
        limits = self._limits
        if len(self._source) > limits.source_characters:
            raise PolicyFailure(f"the program has over {limits.source_characters:,} characters")
        self._process = Process(limits, self._seed)
        feed = self._process.session.feed_start
        return self._run(partial(feed, self._encoded.decode(), print_callback=self._print))

    def give(self, value: object) -> Request | None:
        return self._run(partial(self._paused.resume, {"return_value": value}))

    def throw(self, error: Exception) -> Request | None:
        return self._run(partial(self._paused.resume, {"exception": error}))

    def close(self) -> None:
        self._paused = None
        process, self._process = self._process, None
        if process:
            process.close()

    def _run(self, resume: Callable[[], Any]) -> Request | None:
        assert self._process
        began_s = time.monotonic()
        turn = self._process.begin(partial(self._to_request, resume))
        try:
            while not wait([turn], _POLL_S).done:
                self._heed()
                self._check(time.monotonic() - began_s)
            self._check(0.0)
            paused = turn.result()
        except monty.MontyError as error:
            if str(error) == "SystemExit":
                return None
            raise self._explain(error) from None
        finally:
            self.computed_s += time.monotonic() - began_s
        if isinstance(paused, monty.MontyComplete):
            return None
        if paused.function_name in _EXITS:
            if any(paused.args):
                raise fault(self._line_of(paused), "it called exit with an error")
            return None
        self._paused, self._line = paused, self._line_of(paused)
        name = "wait" if paused.function_name in _SLEEPS else paused.function_name
        return Request(name, paused.args, paused.kwargs, self._line)

    def _to_request(self, resume: Callable[[], Any]) -> Any:
        paused = resume()
        while not isinstance(paused, monty.MontyComplete) and not self._is_request(paused):
            paused = self._answer(paused)
        return paused

    def _check(self, turn_s: float) -> None:
        limits = self._limits
        if self._room < 0:
            raise self._fault(None, f"it printed over {limits.printed_characters:,} characters")
        if turn_s > limits.timeout_s:
            problem = f"it made no tool call for {limits.timeout_s:g} s, which is timeout_s"
            raise self._fault(None, problem)

    def _is_request(self, paused: Any) -> bool:
        names = (*self._tools, *_EXITS, *_SLEEPS, CLOCK)
        return isinstance(paused, monty.FunctionSnapshot) and paused.function_name in names

    def _answer(self, paused: Any) -> Any:
        """Whatever is asked for that is no tool."""
        if isinstance(paused, monty.NameLookupSnapshot):
            name = paused.variable_name
            return paused.resume(value=_handle(name)) if name in self._tools else paused.resume()
        if not isinstance(paused, monty.FunctionSnapshot):
            raise fault(self._line_of(paused), "it awaits something that will never come")
        name = paused.function_name
        if not paused.is_os_function:
            near = difflib.get_close_matches(name, self._tools, 1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            return paused.resume({"exception": NameError(f"name {name!r} is not defined{hint}")})
        # These end the program even inside `try`, so that every such attempt is seen.
        if name == "import":
            problem = (
                f"it imports {paused.args[0]!s:.80}, but has only {', '.join(MODULES)}; "
                "the tools need no import"
            )
        else:
            problem = f"it uses {name}, but has no files, network, environment or calendar"
        raise fault(self._line_of(paused), problem)

    def _print(self, _: str, text: str) -> None:
        if self._room > 0:
            self._printed.append(text[: self._room])
        self._room -= len(text)

    def _explain(self, error: monty.MontyError) -> PolicyFailure:
        line, problem = None, str(error)[:_SHOWN]
        if isinstance(error, monty.MontySyntaxError | monty.MontyRuntimeError):
            line = next((frame.line for frame in reversed(error.traceback())), None)
            problem = error.display("type-msg")[:_SHOWN]
        if problem.startswith("MemoryError"):
            problem = f"it needs over {self._limits.memory_bytes / 2**20:g} MiB of memory"
        for words, advice in _ADVICE.items():
            if words in problem:
                problem += f"; {advice}"
        return self._fault(line, problem)

    def _fault(self, line: int | None, problem: str) -> PolicyFailure:
        if line is None and self._line:
            return PolicyFailure(f"the program failed after line {self._line}: {problem}")
        return fault(line, problem)

    def _line_of(self, paused: Any) -> int | None:
        """None inside `eval` or `exec`, whose text has positions of its own."""
        position = paused.position
        if position.filename == "<string>":
            return None
        return self._encoded.count(b"\n", 0, position.start) + 1


def fault(line: int | None, problem: str) -> PolicyFailure:
    return PolicyFailure(f"the program failed{f' at line {line}' if line else ''}: {problem}")


def _handle(name: str) -> Callable[[], None]:
    """A tool as a value, as in `retry(move_to, pose)`. Only its name crosses to the program."""

    def handle() -> None: ...

    handle.__name__ = name
    return handle
