"""Held commands as a source of actions."""

from collections.abc import Sequence
from dataclasses import replace

from robotrial.designs.command_hold.keys import Hold
from robotrial.designs.command_hold.repeating import repeat
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.rollout import Rollout
from robotrial.running.loop.source import ActionSource, Proposal
from robotrial_hosts.api import Observation


class CommandHoldLoop(LoopPart):
    def around(self, source: ActionSource) -> ActionSource:
        hold = Hold.of(self.rollout.trial)
        self.rollout.rows = hold.rows(self.rollout.rows)
        return HeldCommands(self.rollout, source, hold.steps) if hold.steps > 1 else source


class HeldCommands(ActionSource):
    """Makes each action of another source last several steps."""

    def __init__(self, rollout: Rollout, commands: ActionSource, steps: int) -> None:
        self._rollout, self._commands, self._steps = rollout, commands, steps
        self._left = 0

    def next(self, seen: Sequence[Observation]) -> Proposal:
        rollout = self._rollout
        if not self._left:
            command = self._commands.next(seen)
            self._left, self._looks = self._steps - 1, command.looks
            self._then = rollout.observation.state
            return replace(command, looks=False)
        if self._left == self._steps - 1:
            assert rollout.last is not None
            self._sent = rollout.last
        self._left -= 1
        raw = repeat(rollout.guard.meaning, self._sent, self._then, rollout.observation.state)
        return Proposal(raw, "repeat", snapped=True, looks=self._looks and not self._left)
