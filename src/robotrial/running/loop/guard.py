"""The guard between every policy and the arm. It is no substitute for the emergency stop."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from robotrial.core.errors import PolicyFailure, RigFault
from robotrial.core.policy import Needs
from robotrial_hosts.actions import ActionGroup, ActionMeaning
from robotrial_hosts.api import Floats

_ROUNDING = 1e-6
"""Smaller changes are float32 rounding on the wire, and do not count as clipping."""
_FAR_RAD, _LARGE = 0.6, 1.5
_IN_BASE_M = 0.08


class Guard:
    def __init__(self, meaning: ActionMeaning, needs: Needs) -> None:
        """`meaning` holds all the host's limits, as `Offer.guarded` gives it."""
        self.meaning = meaning
        self._needs = needs
        self._spans = meaning.spans
        self._low = np.concatenate([group.low for group in meaning.groups])
        self._high = np.concatenate([group.high for group in meaning.groups])

    def admit(self, reply: object, whole: bool = False) -> Floats:
        """The rows of a reply that are to be executed. One bad value condemns the whole chunk."""
        size = self.meaning.size
        try:
            chunk = np.atleast_2d(np.asarray(reply))
        except Exception as error:
            raise PolicyFailure(f"its actions do not form an array: {error}") from error
        if chunk.dtype.kind not in "fiu":
            raise PolicyFailure(f"its actions are not numbers, but {type(reply).__name__}")
        if chunk.ndim != 2 or chunk.shape[1] != size or not len(chunk):
            raise PolicyFailure(f"its actions have shape {chunk.shape}, not (rows, {size})")
        if not np.isfinite(chunk).all():
            row, column = np.argwhere(~np.isfinite(chunk))[0]
            raise PolicyFailure(f"its actions hold {chunk[row, column]} at [{row}, {column}]")
        return chunk[: None if whole else self._needs.rows].astype(np.float64)

    def limit(
        self, raw: Floats, state: Mapping[str, Floats], snapped: bool = False
    ) -> tuple[Floats, bool]:
        """The action to send, and whether a limit changed it. Snapping a gripper is no limit.

        `snapped` says that the grippers' values have been through here already.
        """
        asked = raw
        if self._needs.gripper != "as_is" and not snapped:
            asked = raw.copy()
            for group, span in self._spans:
                if group.open is not None and group.closed is not None:
                    asked[span] = np.where(self._opens(raw[span]), group.open, group.closed)
        sent = asked.clip(self._low, self._high)
        for group, span in self._spans:
            if group.max_step or group.state_low:
                sent[span] = (_changed if group.relative else _aimed)(group, sent[span], state)
        return sent, bool(np.abs(sent - asked).max() > _ROUNDING)

    def misread(self, rows: Floats, state: Mapping[str, Floats]) -> str | None:
        """Why these rows look like another meaning's, if they do. No wire says which it carries."""
        reasons = (_misread(group, rows[:, span], state) for group, span in self._spans)
        return next(filter(None, reasons), None)

    def _opens(self, values: Floats) -> NDArray[np.bool_]:
        if self._needs.gripper == "open_from_tenth":
            return values >= 0.1
        return np.asarray((values > 0.5) == (self._needs.gripper == "open_above_half"))


def _aimed(group: ActionGroup, target: Floats, state: Mapping[str, Floats]) -> Floats:
    now = _measured(group, state)
    with np.errstate(divide="ignore", over="ignore"):
        share = (group.max_step / np.abs(target - now)).min()
    # The whole move is shortened, since clipping each column would change its direction.
    return target if share >= 1 else np.asarray(now + (target - now) * share)


def _changed(group: ActionGroup, change: Floats, state: Mapping[str, Floats]) -> Floats:
    scale = np.array(group.scale)
    if group.state_low:
        now = _measured(group, state)
        change = change.clip((group.state_low - now) / scale, (group.state_high - now) / scale)
    if group.max_step:
        change = change.clip(-(group.max_step / scale), group.max_step / scale)
    return change.clip(group.low, group.high)


def _measured(group: ActionGroup, state: Mapping[str, Floats]) -> Floats:
    now = group.measured(state)
    if now is None or not np.isfinite(now).all():
        raise RigFault(f"the measured {' and '.join(group.state)} is missing or not finite: {now}")
    return now


def _misread(group: ActionGroup, rows: Floats, state: Mapping[str, Floats]) -> str | None:
    """A hand is not inside its base. And an arm with a joint well outside [-1, 1], as a Franka at
    work has, tells positions from velocities."""
    if group.kind == "pose" and group.size >= 6 and np.abs(rows[:, :3]).max() < _IN_BASE_M:
        return (
            "its targets for the hand lie inside the robot's base, and look like changes of "
            "pose; serve a checkpoint that gives absolute poses"
        )
    if (now := group.measured(state)) is None:
        return None
    off, largest = np.abs(rows[0] - now).max(), np.abs(rows).max(axis=1)
    if group.kind == "joint_position" and off > _FAR_RAD and largest[0] < _LARGE < abs(now).max():
        return (
            f"its first joint target is {off:.2f} {group.units} from the arm, and looks like a "
            "velocity; choose a preset for joint velocities, or serve another checkpoint"
        )
    beyond = largest.min() > _LARGE * max(group.high)
    if group.kind == "joint_velocity" and off < _FAR_RAD and beyond:
        return (
            "its joint velocities look like the arm's own positions; choose a preset for "
            "joint positions, such as one that ends in _jointpos"
        )
    return None
