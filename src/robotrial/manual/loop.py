"""One attempt of a script: its start-up, its time limit, and the wait until it has gone."""

from __future__ import annotations

import math
import os
import random
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from robotrial.core.errors import Finished, InputError, PolicyFailure, Stopped
from robotrial.manual.building import Outside, free_text
from robotrial.manual.keys import PHASE, STARTUP, TIMING, ScriptSettings
from robotrial.manual.script import LOG, Script
from robotrial.manual.timetable import Timetable, timetable
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.source import ActionSource, Proposal
from robotrial.running.operator import Wait
from robotrial.running.policies import command_words
from robotrial.store.records import End
from robotrial.store.run import PRACTICE
from robotrial_hosts.api import Observation

if TYPE_CHECKING:
    from robotrial.manual.host import Manual

_POLL_S = 0.02
_ENDING_S = (0.2, 1.0)
"""About as long as a script takes to end while it is loading."""
_LATE_S = 0.25
"""After the limit, when the script is signalled even if this process has stalled."""
_LAUNCH_S = 5.0
"""More than the watcher takes to start a script."""
_UNSEEN = "was never said to have moved the robot"
ENDING = (
    "The script is ending. Keep clear: the arm may move or fall. Nothing that it does now counts."
)
UNMARKED = (
    "The usual start-up is over, so the time limit has begun to run. If the script is still "
    "loading, stop and retake."
)
OVERDUE = (
    "The script has not ended in the time allowed, and may still be driving the robot. Keep clear, "
    "or use the emergency stop. If you kill it, the arm may fall or stay powered."
)


class ScriptLoop(LoopPart):
    _script: Script | None = None
    _unready: str | None = None
    """Why the script's time limit has not begun to run, where only a failure can follow."""
    _startup_s = math.nan
    _began_s = math.inf
    """When Start was pressed. What the operator can see goes by this, which all policies share."""
    _times = Timetable()

    @cached_property
    def _policy(self) -> Outside | None:
        policy = self.rollout.matched.policy
        return policy if isinstance(policy, Outside) else None

    @property
    def _host(self) -> Manual:
        return cast("Manual", self.rollout.rig.host)

    @property
    def _blind(self) -> bool:
        rollout = self.rollout
        return bool(rollout.plan and rollout.plan.blind and rollout.trial.id != PRACTICE)

    @property
    def _is_timing(self) -> bool:
        return (self.rollout.trial.id, self.rollout.trial.condition) == (PRACTICE, TIMING)

    @property
    def _since_start_s(self) -> float:
        return time.monotonic() - self._began_s

    @property
    def _limit_s(self) -> float:
        return self.rollout.task.max_steps / self.rollout.rig.offer().rate_hz

    @cached_property
    def _settings(self) -> ScriptSettings:
        return ScriptSettings.of(self.rollout.matched.planned)

    @property
    def _by_operator(self) -> bool:
        """Whether only the operator can say when the script has begun."""
        return not (self._settings.ready or self._settings.startup_s)

    def columns(self) -> Mapping[str, object]:
        return {STARTUP: math.nan} if self._policy else {}

    def source(self) -> ActionSource | None:
        if not self._policy:
            return None
        if self._policy.words:
            # A script that never says so may drive all the same, with no limit running.
            if self._settings.ready:
                self._unready = "had not printed its 'ready' text"
            elif self._by_operator:
                self._unready = _UNSEEN
            self._began_s = time.monotonic()
            if self._blind and (plan := self.rollout.plan) and len(plan.policies) > 1:
                self._times = timetable(plan, self._host.startups_s, self.rollout.trial.policy)
            try:
                self._watch_until(lambda _: self._since_start_s >= self._times.launch_s)
                script = self._script = self._launch(self._policy)
                self._await_ready(script)
            finally:
                self.rollout.recorder.waited_s = self._since_start_s
            if self._is_timing:
                raise Finished
            script.limit(self._limit_s + _LATE_S)
        return Ticks(self._check, self._startup_s)

    def ended(self, end: End) -> End:
        # Whenever it began, it cannot have had more than its time.
        if self._unready == _UNSEEN and self._since_start_s <= self._limit_s:
            self._unready = None
        return End.NOT_STARTED if self._unready else end

    def close(self) -> None:
        if self._script:
            self._script.stop()

    def settle(self, interrupted: bool) -> None:
        if not self._policy:
            return
        if not (script := self._script):
            if not self._policy.words:
                self.rollout.rig.operator.notify("The attempt is over. Stop the robot yourself.")
            elif self._times.launch_s:
                self._warn(lambda: True)
                self._tell(None)
            return
        try:
            self._await_end(script, interrupted)
            self._tell(script)
        finally:
            if not script.has_gone():
                print(
                    f"warning: the script, process group {script.group}, has been signalled and "
                    "is still running. The robot may move, and no study of this folder starts "
                    "until it has gone.",
                    file=sys.stderr,
                )
            script.close()

    def _launch(self, policy: Outside) -> Script:
        rollout, trial = self.rollout, self.rollout.trial
        told = free_text(rollout.task, trial) | {
            "scene": str(trial.scene),
            "seed": str(policy.seed),
            "seconds": str(math.ceil(self._limit_s)),
            "attempt": rollout.recorder.folder.name,
        }
        # Python would otherwise keep what it prints, `ready` too, until it ends.
        environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
        environment |= {f"ROBOTRIAL_{name.upper()}": value for name, value in told.items()}
        words, log = command_words.fill(policy.words, told), rollout.recorder.folder / LOG
        ending = self._host.ending
        try:
            with policy.lock() as lock:
                return Script(words, policy.folder, environment, log, ending, lock.fileno())
        except (OSError, ValueError, InputError) as error:
            self._unready = getattr(error, "strerror", None) or str(error)
            rollout.rig.operator.notify(f"The script could not be started: {self._unready}.")
            raise Finished from None

    def _await_ready(self, script: Script) -> None:
        matched, settings = self.rollout.matched, self._settings
        assert matched.entry
        set_s = None if settings.ready else settings.startup_s
        most_s, launched_s = set_s or matched.entry.warm_up_s, time.monotonic()
        script.limit(most_s + self._limit_s + _LAUNCH_S)

        def is_late() -> bool:
            return self._by_operator and self._since_start_s > self._times.latest_s

        def is_ready(moving: bool) -> bool:
            # Read first, or a script that is ready and fails at once could pass for unstarted.
            status, waited_s = script.status(), time.monotonic() - launched_s
            if settings.ready:
                if script.has_printed(settings.ready):
                    return True
            elif script.group and (
                status == 0 or waited_s >= set_s if set_s else moving or is_late()
            ):
                return True
            if script.never_ran():
                self._unready = "could not be started"
            elif status or (status == 0 and settings.ready):
                self._unready = f"ended before it was ready ({_how(status)})"
            elif status is None and (set_s or waited_s <= most_s):
                return False
            raise Finished

        self._watch_until(is_ready)
        self._unready = None
        if is_late():
            self.rollout.rig.operator.notify(UNMARKED)
        elif not set_s:
            self._startup_s = time.monotonic() - launched_s
            self._host.startups_s[matched.name].append(self._startup_s)

    def _watch_until(self, done: Callable[[bool], bool]) -> None:
        """The operator is asked from Start on, or the question would show when a script starts."""
        rollout = self.rollout
        while True:
            moving = self._by_operator and rollout.rig.operator.sees_motion()
            if done(moving and self._since_start_s >= self._times.earliest_s):
                return
            if rollout.watch(0, rollout.rig.observe(rollout.watched)):
                raise Stopped
            time.sleep(_POLL_S)

    def _check(self) -> None:
        if self._script and (status := self._script.status()) is not None:
            raise PolicyFailure(f"the script failed ({_how(status)})") if status else Finished

    def _warn(self, has_ended: Callable[[], bool]) -> None:
        """After a stop in a hidden start-up, for a while even if no script has started yet."""
        hidden = self._times.launch_s and not self.rollout.recorder.steps
        until_s = time.monotonic() + (random.SystemRandom().uniform(*_ENDING_S) if hidden else 0)
        wait = Wait(ENDING, lambda: time.monotonic() >= until_s and has_ended())
        if hidden or not has_ended():
            self.rollout.rig.operator.wait_for(wait)

    def _await_end(self, script: Script, interrupted: bool) -> None:
        wait_for = self.rollout.rig.operator.wait_for
        self._warn(lambda: script.has_gone() or script.is_overdue())
        if script.has_gone():
            return
        # After an interruption there may be nobody left to ask.
        ask = Wait(OVERDUE, script.has_gone, "kill")
        if self._host.ending.kill or (not interrupted and wait_for(ask)):
            script.kill()
            wait_for(Wait(ENDING, script.has_gone))

    def _tell(self, script: Script | None) -> None:
        """If blinded, the same whether or not the script's turn to start had come."""
        notify, status = self.rollout.rig.operator.notify, script and script.status()
        failed = self._unready or status
        if self._is_timing and not status:
            # What it printed may name a policy that the operator has just watched.
            if math.isnan(self._startup_s):
                notify("That start-up was not timed. Let it run until the robot begins to move.")
        elif self._unready == _UNSEEN:
            notify("Nobody said that the robot moved, so no time limit ran. If it did, retake it.")
        elif self._blind:
            if failed:
                notify(
                    f"The script's output is in {LOG}, in the attempt's folder. Ask someone else "
                    "to read it: it may show whose turn it was."
                )
        elif failed and script:
            printed = f" It last printed: {words}" if (words := script.last_words()) else ""
            notify(f"The script {self._unready or 'failed'}.{printed}")
        elif self.rollout.trial.condition == PRACTICE and not math.isnan(self._startup_s):
            notify(f"The script was ready after {self._startup_s:.1f} s.")


class Ticks(ActionSource):
    """Nothing to send, at each step of the host's clock."""

    def __init__(self, check: Callable[[], None], startup_s: float) -> None:
        self._check, self._columns = check, {STARTUP: startup_s}

    def next(self, seen: Sequence[Observation]) -> Proposal:
        self._check()
        return Proposal(np.zeros(1), PHASE, columns=self._columns)


def _how(status: int) -> str:
    return f"exit status {status}" if status >= 0 else f"signal {-status}"
