"""A host that runs under another interpreter, behind the same interface."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from robotrial.core.errors import InputError, RigFault
from robotrial.running.hosts.child_process import ChildLost, ChildProcess
from robotrial_hosts import errors, wire
from robotrial_hosts.actions import ActionMeaning
from robotrial_hosts.api import Floats, Host, NativeTask, Observation, Offer, Scene, Start

DEADLINES_S = {
    "open": 300.0,
    "native_tasks": 300.0,
    "reset": 600.0,
    # The first look at a real rig starts its controllers and opens its cameras.
    "observe": 120.0,
    "step": 30.0,
    "hold": 10.0,
    "release": 120.0,
    "close": 10.0,
}

_log = logging.getLogger(__name__)


class ChildHost(Host):
    """Forwards each call to a child process. `reset` and `observe` replace a child that is lost."""

    def __init__(
        self,
        python: Path,
        target: str,
        options: Mapping[str, Any],
        folder: Path,
        root: Path | None = None,
    ) -> None:
        """`root` is the folder in which the target's package is installed, if it is a plug-in."""
        self._python = python
        self._opening = [target, dict(options), str(folder), str(root or "")]
        self._child: ChildProcess | None = None
        self._closed = False
        try:
            self._offer = self._start()
        except ChildLost as lost:
            raise InputError(
                f"cannot run the host under {python}: {lost}\n"
                "Set `python:` to Python 3.7 or later, with numpy and the host's own packages"
            ) from None
        except wire.WireError as error:
            raise InputError(f"the host's settings must be plain data: {error}") from None

    def offer(self) -> Offer:
        return self._offer

    def native_tasks(self) -> Sequence[NativeTask]:
        self._revive()
        return tuple(self._call("native_tasks"))

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        self._revive()
        start: Start = self._call("reset", scene, meaning)
        return start

    def observe(self, cameras: Sequence[str]) -> Observation:
        self._revive()
        observation: Observation = self._call("observe", tuple(cameras))
        return observation

    def step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        observation: Observation = self._call("step", action, tuple(cameras))
        return observation

    def hold(self) -> None:
        if self._child is None or not self._child.alive:
            return
        try:
            self._call("hold")
        except ChildLost as lost:
            # It sends no more commands, which is all that can be done for the arm from here.
            _log.warning("%s", lost)

    def release(self) -> None:
        self._revive()
        self._call("release")

    def close(self) -> None:
        self._closed = True
        try:
            if self._child is not None and self._child.alive:
                self._call("close")
        except ChildLost as lost:
            _log.warning("%s", lost)
        finally:
            self._end()

    def _start(self) -> Offer:
        self._end()
        self._child = ChildProcess(self._python)
        try:
            offer: Offer = self._call("open", *self._opening)
        except BaseException:
            self._end()
            raise
        return offer

    def _revive(self) -> None:
        if self._closed:
            raise RigFault("the host is closed")
        if self._child is not None and self._child.alive:
            return
        if self._start() != self._offer:
            self._end()
            raise InputError(
                f"the host under {self._python} has changed since this run began, as after an "
                "upgrade. Run the command again to see the difference"
            )

    def _end(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.end()

    def _call(self, method: str, *arguments: Any) -> Any:
        if self._child is None:
            raise RigFault("the host's process has ended; a reset starts a new one")
        error, result = self._child.call(method, arguments, DEADLINES_S[method])
        if error is not None:
            raise getattr(errors, error)(result)
        return result
