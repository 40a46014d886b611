"""Held commands as a source of actions, each going on without asking the policy."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from robotrial.core.errors import InputError
from robotrial.designs.command_hold.keys import Hold
from robotrial.running.loop.part import LoopPart
from robotrial.running.loop.rollout import Rollout
from robotrial.running.loop.source import ActionSource, Proposal
from robotrial_hosts.actions import ActionGroup, ActionMeaning, zero_state
from robotrial_hosts.api import Floats, Observation

State = Mapping[str, Floats]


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


def check_repeatable(meaning: ActionMeaning, state: Mapping[str, int]) -> None:
    """`state` has the length of each of the host's state fields."""
    sample = zero_state(state)
    for group in meaning.groups:
        if group.relative:
            shaped = group.kind == "joint_velocity" or group.size in (1, 2, 3, 6)
            known = bool(shaped and group.scale and group.measured(sample) is not None)
        else:
            known = group.kind != "other" or group.measured(sample) is not None
        if not known:
            raise InputError(f"'command_hold' cannot work out the target of an action in {meaning}")


def repeat(meaning: ActionMeaning, command: Floats, then: State, now: State) -> Floats:
    """The action that aims, from the state `now`, where `command` aimed from the state `then`.

    Sending a change again would double its motion.
    """
    action = command.copy()
    for group, span in meaning.spans:
        if group.relative:
            action[span] = _remaining(group, command[span], then, now)
    return action


def _remaining(group: ActionGroup, change: Floats, then: State, now: State) -> Floats:
    was, has, scale = group.measured(then), group.measured(now), np.array(group.scale)
    assert was is not None and has is not None
    left: Floats = change - (has - was) / scale
    if group.kind == "pose_change" and group.size == 6:
        from scipy.spatial.transform import Rotation

        turn, before, after = (Rotation.from_rotvec(v[3:]) for v in (change * scale, was, has))
        left[3:] = (turn * before * after.inv()).as_rotvec() / scale[3:]
    return left
