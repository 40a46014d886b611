"""One run of one program, turned into actions for the one loop."""

import time
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial
from typing import Any

from robotrial.core.errors import InputError
from robotrial.core.policy import Needs, Query
from robotrial.programs import tools
from robotrial.programs.perception import Perception, ToolError
from robotrial.programs.sandbox import CLOCK, Limits, Request, Sandbox, fault
from robotrial.programs.tools import arguments
from robotrial.programs.tools.arm import Arm, Motion
from robotrial.programs.tools.control import Control
from robotrial.programs.tools.sight import Sight
from robotrial.programs.transcript import Call
from robotrial_hosts.actions import DROID_JOINT_POSITION, ActionMeaning
from robotrial_hosts.api import Floats

MEANING = DROID_JOINT_POSITION
_STATE = ("joint_position", "gripper_position")
_UNFINISHED = "the attempt ended during this call"


class _Stopped(Exception):
    """By the operator, while the program was computing."""


def needs(perception: Perception) -> Needs:
    """What a policy that runs programs with this perception requires of a host."""
    own = perception.needs()
    return replace(own, actions=(MEANING,), state=tuple(dict.fromkeys(_STATE + own.state)), rows=1)


class Execution:
    """Reset the perception first. The process starts at the first `advance`.

    One `advance` may take longer than `limits.timeout_s`, since it may hold many calls.
    """

    def __init__(
        self,
        source: str,
        perception: Perception,
        meaning: ActionMeaning,
        limits: Limits,
        seed: int = 0,
    ) -> None:
        if meaning != MEANING:
            raise InputError(f"programs act in {MEANING}, not {meaning}")
        self._limits = limits
        self._sandbox = Sandbox(source, tools.TOOLS, limits, seed, self._heed)
        self._stopped: Callable[[], bool] = bool
        self._arm = Arm(perception.table_m)
        self._owners = {Control: Control(self._arm), Sight: Sight(self._arm, perception)}
        self._rows = self._run()
        self._calls: list[Call] = []
        self._steps = self._requests = self._looks = 0
        self._planned_s = 0.0
        self._clock_read_at: int | None = None

    @property
    def calls(self) -> tuple[Call, ...]:
        return tuple(self._calls)

    @property
    def printed(self) -> str:
        return self._sandbox.printed

    def advance(self, query: Query, stopped: Callable[[], bool] = bool) -> Floats | None:
        """The next action, (1, 8), or None once the program has ended.

        Raises `PolicyFailure` for the program's own faults, and lets `Outage` through.
        `stopped` is asked while the program computes. True ends it, and the action keeps still.
        """
        self._arm.sense(query)
        self._stopped = stopped
        try:
            row = next(self._rows, None)
        except _Stopped:
            return self.keep_still()
        self._steps += 1
        return None if row is None else row[None]

    def keep_still(self) -> Floats:
        """(1, 8): keeps the arm and the gripper as last commanded, after any `advance`."""
        return self._arm.still()[None]

    def close(self) -> None:
        self._rows.close()

    def _heed(self) -> None:
        if self._stopped():
            raise _Stopped

    def _run(self) -> Motion[None]:
        try:
            request = self._sandbox.start()
            while request:
                self._heed()
                self._count(request)
                if request.name == CLOCK:
                    request = self._sandbox.give((yield from self._clock_s()))
                    continue
                try:
                    resume = partial(self._sandbox.give, (yield from self._call(request)))
                except ToolError as error:
                    resume = partial(self._sandbox.throw, RuntimeError(f"{request.name}: {error}"))
                if tools.TOOLS[request.name].owner is Sight:
                    # A look may take seconds. What follows it gets new images and joints.
                    yield self._arm.still()
                request = resume()
        finally:
            self._sandbox.close()

    def _clock_s(self) -> Motion[float]:
        """Steps are the only time there is, so a loop that waits on the clock has to take them."""
        if self._clock_read_at == self._steps:
            yield self._arm.still()
        self._clock_read_at = self._steps
        return self._steps / MEANING.rate_hz

    def _call(self, request: Request) -> Motion[Any]:
        tool = tools.TOOLS[request.name]
        call = Call(step=self._steps, line=request.line, tool=request.name, error=_UNFINISHED)
        self._calls.append(call)

        def note(**fields: object) -> None:
            self._calls[-1] = self._calls[-1].model_copy(update=fields)

        try:
            given = arguments.named(tool, request.args, request.kwargs, self._limits.argument_size)
            note(arguments=arguments.for_trace(given))
            began_s = time.monotonic()
            try:
                result = arguments.call(tool, self._owners[tool.owner], given)
            finally:
                self._planned_s += (time.monotonic() - began_s) * (tool.owner is Control)
            if isinstance(result, Generator):
                result = yield from result
            result = arguments.rounded(result)
        except arguments.TooLarge:
            problem = f"its arguments hold over {self._limits.argument_size:,} values or characters"
            note(error=problem)
            raise fault(request.line, f"{request.name}: {problem}") from None
        except Exception as error:
            note(error=str(error) or type(error).__name__)
            raise
        note(result=result, error=None)
        return result

    def _count(self, request: Request) -> None:
        limits, tool = self._limits, tools.TOOLS.get(request.name)
        self._requests += 1
        self._looks += bool(tool and tool.owner is Sight)
        total_s = max(limits.total_s, limits.timeout_s)
        if self._requests > limits.calls:
            raise fault(request.line, f"it made over {limits.calls:,} tool calls")
        if self._looks > limits.looks:
            raise fault(request.line, f"it made over {limits.looks:,} calls of perception tools")
        if self._sandbox.computed_s + self._planned_s > total_s:
            raise fault(request.line, f"it computed for over {total_s:g} s in all")
