"""The action that goes on with a command, without asking the policy."""

from collections.abc import Mapping

import numpy as np

from robotrial.core.errors import InputError
from robotrial_hosts.actions import ActionGroup, ActionMeaning, zero_state
from robotrial_hosts.api import Floats

State = Mapping[str, Floats]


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
