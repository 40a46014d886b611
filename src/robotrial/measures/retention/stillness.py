"""The action that keeps the robot still, without asking the policy."""

from collections.abc import Mapping

from robotrial.core.errors import InputError
from robotrial_hosts.actions import ActionMeaning, zero_state
from robotrial_hosts.api import Floats


def check_retainable(meaning: ActionMeaning, state: Mapping[str, int]) -> None:
    for group in meaning.groups:
        if group.kind == "other" and group.still(zero_state(state)) is None:
            raise InputError(
                f"'retention' needs a command that keeps the robot still, and the host names "
                f"none for {meaning}; set 'retention: false'"
            )


def stay(meaning: ActionMeaning, last: Floats, now: Mapping[str, Floats]) -> Floats:
    """The action that keeps the robot where it is, and each gripper as it was last commanded."""
    action = last.copy()
    for group, span in meaning.spans:
        if group.kind != "gripper" and (still := group.still(now)) is not None:
            action[span] = still
    return action
