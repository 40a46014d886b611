"""A program as a source of actions. Its model may think for minutes, with the arm at rest."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

from robotrial.core.errors import Stopped
from robotrial.programs.transcript import write_transcript
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.source import ActionSource, Proposal
from robotrial.running.policies.matched import MatchedPolicy, blamed

if TYPE_CHECKING:
    from robotrial.programs.policy import ProgramPolicy
    from robotrial.running.loop.rollout import Rollout
    from robotrial_hosts.api import Observation

_STALE_S = 0.25


def program_of(matched: MatchedPolicy) -> ProgramPolicy | None:
    """By the plan's word, so that a study without programs need not import them."""
    return cast("ProgramPolicy", matched.policy) if matched.planned.kind == "program" else None


class ProgramLoop(LoopPart):
    def source(self) -> ActionSource | None:
        program = program_of(self.rollout.matched)
        return ProgramActions(self.rollout, program) if program else None

    def close(self) -> None:
        if program := program_of(self.rollout.matched):
            program.close()
            write_transcript(self.rollout.recorder.folder, program.transcript)


class ProgramActions(ActionSource):
    def __init__(self, rollout: Rollout, program: ProgramPolicy) -> None:
        """Has the model write the program."""
        self._rollout, self._looked_s = rollout, time.monotonic()
        self._fault: Exception | None = None
        """What went wrong outside the policy while that was waiting."""
        write_transcript(rollout.recorder.folder, program.transcript)
        with self._waiting(), rollout.errors_counted(), blamed():
            program.write(rollout.instruction, self._meanwhile)
        # Now, so that a killed run keeps the program that moved the arm.
        write_transcript(rollout.recorder.folder, program.transcript)
        self._look_again(rollout.queried)

    def next(self, seen: Sequence[Observation]) -> Proposal:
        rollout, self._looked_s = self._rollout, time.monotonic()
        with self._waiting():
            reply, latency_s = rollout.ask(seen)
        raw = rollout.guard.admit(reply)[0]
        if latency_s > _STALE_S:
            self._look_again(rollout.watched)
        return Proposal(raw, looks=True, latency_s=latency_s)

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        try:
            yield
        except Stopped:
            if not self._fault:
                raise
        if self._fault:
            raise self._fault

    def _meanwhile(self) -> bool:
        """Keeps the operator's view live while the program waits, and says whether to give up."""
        rollout = self._rollout
        try:
            if not self._fault and time.monotonic() - self._looked_s > _STALE_S:
                self._look_again(rollout.watched)
            return bool(self._fault) or rollout.watch(rollout.recorder.steps, rollout.observation)
        except Exception as error:
            # Raised from here, it would be blamed on the policy.
            self._fault = error
            return True

    def _look_again(self, cameras: tuple[str, ...]) -> None:
        """A real rig goes on while a model thinks. A simulator waits."""
        rig = self._rollout.rig
        if rig.offer().physical:
            self._rollout.observation = rig.observe(cameras)
        self._looked_s = time.monotonic()
