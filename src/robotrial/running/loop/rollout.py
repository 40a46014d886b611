"""The one rollout loop, for every host and every policy."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from robotrial.core.errors import Finished, PolicyFailure, Stopped
from robotrial.protocols.client import Client, Erred
from robotrial.running.hosts.rig import Rig
from robotrial.running.loop import holding
from robotrial.running.loop.guard import Guard
from robotrial.running.policies.matched import MatchedPolicy, make_query
from robotrial.store.attempts.recorder import Action, Recorder
from robotrial.store.records import End
from robotrial.study.plan import RETENTION_STEPS, Trial
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Observation

if TYPE_CHECKING:
    from robotrial_hosts.api import Floats

_STALE_S = 0.25


@dataclass
class Rollout:
    """Its last fields say how far it got, also when it ends by raising."""

    rig: Rig
    matched: MatchedPolicy
    guard: Guard
    recorder: Recorder
    trial: Trial
    task: Task
    instruction: str
    watched: tuple[str, ...]
    """The cameras wanted at every step, for the video or the operator."""
    observation: Observation
    last: Floats | None = None
    """The latest action that was sent."""
    unfinished: bool = False
    """Whether the host is still carrying it out."""
    _looked_s: float = field(default_factory=time.monotonic)
    _fault: Exception | None = None
    """What went wrong outside a program policy while that was waiting."""

    def run(self, stopped: Callable[[int, Observation], bool]) -> End:
        try:
            if self.matched.program:
                self.matched.keep_transcript(self.recorder.folder)
                with self._errors_counted():
                    self.matched.write(self.instruction, lambda: self._meanwhile(stopped))
                # Now, so that a killed run keeps the program that moved the arm.
                self.matched.keep_transcript(self.recorder.folder)
                self._look_again((*self.watched, *self.matched.policy.needs().cameras))
            return self._loop(stopped)
        except Stopped:
            if self._fault:
                raise self._fault from None
            return End.STOPPED
        except Finished:
            return End.FINISHED

    def _loop(self, stopped: Callable[[int, Observation], bool]) -> End:
        needs, guard, hold = self.matched.policy.needs(), self.guard, self.trial.hold
        queried = tuple(dict.fromkeys((*self.watched, *needs.cameras)))
        past = deque([self.observation.images], maxlen=max(needs.history, default=0) + 1)
        rows: deque[Floats] = deque()
        attained = False

        for step in range(self.task.max_steps):
            latency_s, now, fresh = math.nan, self.observation, step % hold.steps == 0
            frozen = False
            if fresh and not rows:
                query = make_query(needs, self.instruction, now, past)
                with self._errors_counted():
                    reply, latency_s = self.matched.ask(query)
                if self._fault:
                    raise self._fault
                rows.extend(guard.admit(reply)[: hold.rows(needs.rows)])
                frozen = not self.matched.program and _all_rows_equal(reply)
                if self.matched.program and latency_s > _STALE_S:
                    now = self._look_again(self.watched)
            # Asked after the query, so that a stop during a slow inference lets nothing through.
            if stopped(step, now):
                return End.STOPPED

            if fresh:
                raw, then = rows.popleft(), now.state
                sent, clipped = guard.limit(raw, then)
                command = sent
            else:
                raw = holding.repeat(guard.meaning, command, then, now.state)
                sent, clipped = guard.limit(raw, now.state, snapped=True)
            query_next = not rows and (step + 1) % hold.steps == 0
            self._step(
                Action(raw, sent, "command" if fresh else "repeat", clipped, latency_s, frozen),
                queried if query_next or needs.history else self.watched,
            )
            past.append(self.observation.images)
            attained |= self.task.attained(self.observation.judgement)
            if self.observation.ended or (attained and self.task.stop_at_success):
                break
        if attained:
            return End.ATTAINED if self.task.pair else End.SUCCESS
        return End.STEP_LIMIT if step + 1 == self.task.max_steps else End.EPISODE_END

    @contextmanager
    def _errors_counted(self) -> Iterator[None]:
        """A server's error is its policy's failure, unless it now errs on its warm-up too."""
        try:
            yield
        except Erred as error:
            if stop := self.rig.hold():
                raise stop from None
            policy = self.matched.policy
            asker = policy if isinstance(policy, Client) else self.matched.program
            if not (asker and asker.is_up(self.matched.meaning(self.rig.offer()))):
                raise
            self.recorder.server_error = True
            raise PolicyFailure(str(error)) from None

    def retain(self) -> bool:
        """Holds the arm and gripper, and says whether what was attained held at every step."""
        attained = self.observation.judgement
        assert attained and self.last is not None
        still = holding.stay(self.guard.meaning, self.last, self.observation.state)
        retained = True
        for _ in range(RETENTION_STEPS):
            sent, _ = self.guard.limit(still, self.observation.state, snapped=True)
            self._step(Action(still, sent, "retention"), self.watched)
            retained &= self.task.retained(attained, self.observation.judgement)
        return retained

    def _meanwhile(self, stopped: Callable[[int, Observation], bool]) -> bool:
        """Keeps the operator's view live while a program waits, and says whether to give up."""
        try:
            if not self._fault and time.monotonic() - self._looked_s > _STALE_S:
                self._look_again(self.watched)
            return bool(self._fault) or stopped(self.recorder.steps, self.observation)
        except Exception as error:
            # Raised from here, it would be blamed on the policy.
            self._fault = error
            return True

    def _look_again(self, cameras: tuple[str, ...]) -> Observation:
        """A real rig goes on while a model thinks, which may be for minutes. A simulator waits."""
        if self.rig.offer().physical:
            self.observation = self.rig.observe(tuple(dict.fromkeys(cameras)))
        self._looked_s = time.monotonic()
        return self.observation

    def _step(self, action: Action, cameras: tuple[str, ...]) -> None:
        self.last, self.unfinished = action.sent, True
        self.observation = self.rig.step(action.sent.copy(), cameras)
        self.unfinished, self._looked_s = False, time.monotonic()
        self.recorder.append(action, self.observation)


def _all_rows_equal(reply: object) -> bool:
    """As a model gives when it fails to decode its actions. The guard has admitted `reply`."""
    chunk = np.atleast_2d(np.asarray(reply))
    return len(chunk) > 1 and bool((chunk == chunk[0]).all())
