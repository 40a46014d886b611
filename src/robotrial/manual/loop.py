"""One attempt of a script: its start-up, its time limit, and the wait until it has gone."""

from __future__ import annotations

import math
import os
import random
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from statistics import median
from typing import TYPE_CHECKING, cast

import numpy as np

from robotrial.core.errors import Finished, InputError, PolicyFailure, Stopped
from robotrial.manual.building import Outside, free_text
from robotrial.manual.keys import PHASE, STARTUP, TIMING, ScriptSettings
from robotrial.manual.script import LOG, Script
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
_JITTER = 0.15
"""Of the longest start-up: a random wait that hides how steady each script's own is."""
_LATE_S = 0.25
"""After the limit, when the script is signalled even if this process has stalled."""
_LAUNCH_S = 5.0
"""More than the watcher takes to start a script."""
_UNSEEN = "was never said to have moved the robot"
ENDING = (
    "The script is ending. Keep clear: the arm may move or fall. Nothing that it does now counts."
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
    _launched_s = math.inf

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
            began_s, head_start_s = time.monotonic(), self._head_start_s()
            try:
                self._watch_until(lambda _: time.monotonic() >= began_s + head_start_s)
                script = self._script = self._launch(self._policy)
                self._await_ready(script)
            finally:
                self.rollout.recorder.waited_s = time.monotonic() - began_s
            if self.rollout.trial.condition == TIMING and self.rollout.trial.id == PRACTICE:
                raise Finished
            script.limit(self._limit_s + _LATE_S)
        return Ticks(self._check, self._startup_s)

    def ended(self, end: End) -> End:
        # Whenever it began, it cannot have had more than its time.
        if self._unready == _UNSEEN and time.monotonic() - self._launched_s <= self._limit_s:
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

    def _head_start_s(self) -> float:
        """A wait before a quick script starts, so that every policy begins to drive as late."""
        if not (self._blind and (plan := self.rollout.plan) and len(plan.policies) > 1):
            return 0.0
        expected = {}
        for name, each in plan.policies.items():
            # A first load is from the disk, and says little of the next.
            later_s = self._host.startups_s[name][1:]
            expected[name] = median(later_s or [ScriptSettings.of(each).startup_s or 0.0])
        longest_s = max(expected.values()) * (1 + _JITTER * random.SystemRandom().random())
        return longest_s - expected[self.rollout.trial.policy]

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
        most_s, self._launched_s = set_s or matched.entry.warm_up_s, time.monotonic()
        script.limit(most_s + self._limit_s + _LAUNCH_S)

        def is_ready(moving: bool) -> bool:
            # Read first, or a script that is ready and fails at once could pass for unstarted.
            status, waited_s = script.status(), time.monotonic() - self._launched_s
            if settings.ready:
                if script.has_printed(settings.ready):
                    return True
            elif script.group and (status == 0 or waited_s >= set_s if set_s else moving):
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
        if not set_s:
            self._startup_s = time.monotonic() - self._launched_s
            self._host.startups_s[matched.name].append(self._startup_s)

    def _watch_until(self, done: Callable[[bool], bool]) -> None:
        """The operator is asked from Start on, or the question would show when a script starts."""
        rollout = self.rollout
        while not done(self._by_operator and rollout.rig.operator.sees_motion()):
            if rollout.watch(0, rollout.rig.observe(rollout.watched)):
                raise Stopped
            time.sleep(_POLL_S)

    def _check(self) -> None:
        if self._script and (status := self._script.status()) is not None:
            raise PolicyFailure(f"the script failed ({_how(status)})") if status else Finished

    def _await_end(self, script: Script, interrupted: bool) -> None:
        wait_for = self.rollout.rig.operator.wait_for
        if not script.has_gone():
            wait_for(Wait(ENDING, lambda: script.has_gone() or script.is_overdue()))
        if script.has_gone():
            return
        # After an interruption there may be nobody left to ask.
        ask = Wait(OVERDUE, script.has_gone, "kill")
        if self._host.ending.kill or (not interrupted and wait_for(ask)):
            script.kill()
            wait_for(Wait(ENDING, script.has_gone))

    def _tell(self, script: Script) -> None:
        notify, failed = self.rollout.rig.operator.notify, self._unready or script.status()
        if self._unready == _UNSEEN:
            notify("Nobody said that the robot moved, so no time limit ran. If it did, retake it.")
        elif self._blind:
            if failed:
                notify(
                    f"The script's output is in {LOG}, in the attempt's folder. Ask someone else "
                    "to read it: it may show whose turn it was."
                )
        elif failed:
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
