"""What the numbers in an action mean."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Iterable, Mapping

import numpy as np

from robotrial_hosts import franka
from robotrial_hosts.action_groups import ActionGroup as ActionGroup
from robotrial_hosts.arrays import Floats
from robotrial_hosts.errors import InputError

_JOINTS = ("joint_position", "joint_velocity")
_RAD_A_SECOND = re.compile(r"rad(ians?)? *((/|per|a) *s(ec(ond)?)?|s\^?-1)")
_LIKE_A_CHANGE = re.compile(
    r"(?i)(?<![a-z])(d?q?vel|rel|diff|dq|speed|twist)|delta|velocit|relative|incr|change|offset"
)
_SUMMARY = ("space", "frame", "units", "low", "high", "gripper_open", "gripper_closed")


@dataclass(frozen=True)
class ActionMeaning:
    """One convention for an action row: named groups of columns, at a rate.

    `ActionMeaning.of` describes any robot. The constructor is the short form for one arm and a
    trailing gripper. Either way `groups` is the whole description, which the rest sums up.
    """

    space: str
    frame: str
    units: str
    low: tuple[float, ...]
    """Bounds of the columns that are no gripper's, in `units`."""
    high: tuple[float, ...]
    gripper_open: float | None
    """Of the first gripper, if there is one."""
    gripper_closed: float | None
    rate_hz: float
    groups: tuple[ActionGroup, ...] = ()

    def __post_init__(self) -> None:
        if not 0 < self.rate_hz < math.inf:
            raise InputError(f"an action's 'rate_hz' must be above 0, not {self.rate_hz}")
        for name in ("low", "high"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        if self.groups and _summary(self.groups) == tuple(getattr(self, k) for k in _SUMMARY):
            return
        # `dataclasses.replace` brings the old groups along with a new summary.
        if self.groups and (not self._short or any(g.max_step or g.state_low for g in self.groups)):
            raise InputError("to change this action, change its groups and call ActionMeaning.of")
        object.__setattr__(self, "groups", _arm_and_gripper(self))

    @classmethod
    def of(cls, groups: Iterable[ActionGroup], rate_hz: float) -> ActionMeaning:
        """The groups in the order of their columns."""
        groups = tuple(groups)
        names = [group.name for group in groups if group.name]
        if not groups or len(set(names)) < len(names):
            raise InputError("an action needs at least one group, and no two with one name")
        return cls(*_summary(groups), float(rate_hz), groups)  # type: ignore[call-arg]

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> ActionMeaning:
        return cls.of((ActionGroup(**group) for group in data["groups"]), data["rate_hz"])

    def to_data(self) -> dict[str, Any]:
        return {"groups": [group.to_data() for group in self.groups], "rate_hz": self.rate_hz}

    @property
    def size(self) -> int:
        return sum(group.size for group in self.groups)

    @property
    def spans(self) -> list[tuple[ActionGroup, slice]]:
        """Each group with its columns."""
        ends = accumulate(group.size for group in self.groups)
        return [(group, slice(end - group.size, end)) for group, end in zip(self.groups, ends)]

    @property
    def relative(self) -> bool:
        """Whether all but the grippers is a change from where it is, so zeros hold it still."""
        arms = _arms(self.groups)
        return bool(arms) and all(group.relative for group in arms)

    def still(self, state: Mapping[str, Floats]) -> Floats | None:
        """The values, grippers aside, that keep the robot where it is, if the state says."""
        parts = [group.still(state) for group in _arms(self.groups)]
        known = [part for part in parts if part is not None]
        return np.concatenate([np.empty(0), *known]) if len(known) == len(parts) else None

    def fits(self, offered: ActionMeaning) -> bool:
        """Whether a host's action agrees with all that this one says."""
        alike = self.rate_hz == offered.rate_hz and len(self.groups) == len(offered.groups)
        return alike and all(map(ActionGroup.fits, self.groups, offered.groups))

    @property
    def _short(self) -> bool:
        return [(g.kind == "gripper", g.name == "gripper") for g in self.groups] == [
            (False, False),
            (True, True),
        ]

    def __str__(self) -> str:
        if self._short and self.space:
            return f"{self.space} ({self.groups[0]}; {self.groups[1]}; {self.rate_hz:g} Hz)"
        parts = (
            str(g) if g.kind == "gripper" else f"{g.name} ({g.kind}: {g})".lstrip()
            for g in self.groups
        )
        return f"[{'; '.join(parts)}] at {self.rate_hz:g} Hz"


@dataclass(frozen=True)
class JointLimits:
    """What the guard enforces on the joints of an action, in the order of their columns."""

    low_rad: tuple[float, ...]
    high_rad: tuple[float, ...]
    jump_rad: float
    """The furthest a target may be from the measured joint. It is also what a joint velocity of 1
    is, unless the velocity has a scale of its own."""
    own_range: bool = False
    """Whether they stand in place of the bounds of the action's joint positions. Otherwise both
    hold. `droid_joint_position` has a Panda's bounds, which an FR3's range passes."""


def zero_state(sizes: Mapping[str, int]) -> Mapping[str, Floats]:
    """A state with fields of these lengths, to try which groups it can measure."""
    return {name: np.zeros(size) for name, size in sizes.items()}


def guarded(
    meaning: ActionMeaning, limits: JointLimits | None, state: Mapping[str, int]
) -> ActionMeaning:
    """The action with a host's joint limits written into its groups.

    `state` has the length of each state field. A limit that cannot be enforced is refused.
    """
    sample = zero_state(state)
    groups = list(meaning.groups)
    if limits:
        joints = [at for at, group in enumerate(groups) if group.kind in _JOINTS]
        count = sum(groups[at].size for at in joints)
        sized = count == len(limits.low_rad) == len(limits.high_rad)
        if not (sized and all(_in_radians(groups[at]) for at in joints)):
            raise InputError(
                f"the host's joint_limits are for {len(limits.low_rad)} joints, and cannot be "
                f"enforced on {meaning}, which does not command so many in radians. Describe the "
                "action with ActionMeaning.of: give its joints their kind, or, in place of "
                "joint_limits, give each group its own bounds and max_step"
            )
        for at, end in zip(joints, accumulate(groups[at].size for at in joints)):
            groups[at] = _limited(groups[at], limits, slice(end - groups[at].size, end), sample)
    for group in groups:
        measures = group.state_low if group.relative else group.max_step
        if measures and group.measured(sample) is None:
            raise InputError(
                f"the limits of the action group {group.name!r} cannot be enforced: the host's "
                f"state has no {group.size} value(s) under {' and '.join(group.state) or 'it'}. "
                "Offer that state field, or name the right one as the group's 'state'"
            )
    return ActionMeaning.of(groups, meaning.rate_hz)


def _in_radians(group: ActionGroup) -> bool:
    """A change needs none of its own, as its scale turns it into the state's."""
    units = group.units.lower()
    if group.relative:
        return bool(group.scale) or not ("deg" in units or "°" in units)
    return not units or "rad" in units


def _limited(
    group: ActionGroup, limits: JointLimits, span: slice, sample: Mapping[str, Floats]
) -> ActionGroup:
    changes: dict[str, Any] = {"max_step": np.minimum(group.max_step or np.inf, limits.jump_rad)}
    # In a longer field, as one with grippers, nothing says where the joints lie.
    shared = len(sample.get("joint_position", ())) == len(limits.low_rad)
    if shared and group.measured(sample) is None:
        changes["state"] = f"joint_position[{span.start}:{span.stop}]"
    low, high = ("state_low", "state_high") if group.relative else ("low", "high")
    least, most = ((), ()) if limits.own_range else (getattr(group, low), getattr(group, high))
    changes[low] = np.maximum(least or -np.inf, limits.low_rad[span])
    changes[high] = np.minimum(most or np.inf, limits.high_rad[span])
    if group.relative:
        changes["scale"] = group.scale or limits.jump_rad
    return replace(group, **changes)


def _arms(groups: Iterable[ActionGroup]) -> list[ActionGroup]:
    return [group for group in groups if group.kind != "gripper"]


def _summary(groups: tuple[ActionGroup, ...]) -> tuple[Any, ...]:
    arms = _arms(groups)
    grippers = [(group.open, group.closed) for group in groups if group.kind == "gripper"]
    return (
        "+".join(group.name for group in arms),
        " and ".join(dict.fromkeys(group.frame for group in arms)),
        " and ".join(dict.fromkeys(group.units for group in arms)),
        sum((group.low for group in arms), ()),
        sum((group.high for group in arms), ()),
        *(grippers[0] if grippers else (None, None)),
    )


def _arm_and_gripper(short: ActionMeaning) -> tuple[ActionGroup, ...]:
    """The groups that the short form stands for. Only here does a name say anything."""
    if short.gripper_open is None or short.gripper_closed is None:
        raise InputError("describe an action with no gripper with ActionMeaning.of")
    bounded = replace(_arm(short), low=short.low, high=short.high)
    return bounded, ActionGroup.gripper(short.gripper_open, short.gripper_closed)


def _arm(short: ActionMeaning) -> ActionGroup:
    said = (short.space, short.frame, short.units, len(short.low))
    for shipped in (meaning.groups[0] for meaning in MEANINGS.values()):
        if said == (shipped.name, shipped.frame, shipped.units, shipped.size):
            return shipped
    space, units = short.space, short.units.strip().lower()
    radians = units in ("rad", "radian", "radians")
    details: dict[str, Any] = {}
    if space.endswith(("_delta", "_velocity")):
        scale = 1.0 if radians else 1 / short.rate_hz if _RAD_A_SECOND.fullmatch(units) else ()
        of_joints = "joint" in f"{space} {short.frame}".lower()
        # The size of a change in other units is unknown, unless JointLimits gives it.
        known = of_joints and (scale or space.endswith("_velocity"))
        kind = "joint_velocity" if known else "pose_change"
        details = {"state": "joint_position", "scale": scale} if known else {}
    else:
        # Were a change guarded as a target, a small one would be sent as the arm's whole angle.
        of_joints = (radians or space == "joint_position") and not _LIKE_A_CHANGE.search(space)
        kind = "joint_position" if of_joints else "pose" if space.endswith("_pose") else "other"
        details = {"state": space or (), "rest": f"{space}_at_rest"}
    return ActionGroup(space, kind, short.low, short.high, short.units, short.frame, **details)


def _one_arm(rate_hz: float, gripper: tuple[float, float], **arm: Any) -> ActionMeaning:
    return ActionMeaning.of((ActionGroup(**arm), ActionGroup.gripper(*gripper)), rate_hz)


DROID_JOINT_VELOCITY = _one_arm(
    franka.RATE_HZ,
    gripper=(0.0, 1.0),
    name="joint_velocity",
    kind="joint_velocity",
    low=(-1.0,) * 7,
    high=1.0,
    units="1 = 0.2 rad a step",
    frame="joint",
    state="joint_position",
    scale=franka.JUMP_RAD,
)
DROID_JOINT_POSITION = _one_arm(
    franka.RATE_HZ,
    gripper=(0.0, 1.0),
    name="joint_position",
    kind="joint_position",
    low=franka.JOINT_LOW_RAD,
    high=franka.JOINT_HIGH_RAD,
    units="rad",
    frame="joint",
    state="joint_position",
    rest="joint_position_at_rest",
)
LIBERO_EE_DELTA = _one_arm(
    20.0,
    gripper=(-1.0, 1.0),
    name="ee_delta",
    kind="pose_change",
    low=(-1.0,) * 6,
    high=1.0,
    units="1 = 0.05 m or 0.5 rad a step",
    frame="world",
    state=("ee_position", "ee_axis_angle"),
    scale=(0.05,) * 3 + (0.5,) * 3,
)
ROBOCASA_EE_BASE_DELTA = _one_arm(
    20.0,
    gripper=(0.0, 1.0),
    # The hand's position and axis-angle, three values for the base, the torso, the control mode.
    name="ee_base_delta",
    kind="pose_change",
    low=(-1.0,) * 11,
    high=1.0,
    units="1 = 0.05 m or 0.5 rad a step",
    frame="base",
)
VLABENCH_EE_POSE = _one_arm(
    10.0,
    gripper=(1.0, 0.0),
    # The hand's position less the base's, along the world's axes; then extrinsic xyz angles.
    name="ee_pose",
    kind="pose",
    # Well past the arm's reach; and models give angles beyond a half turn, which are not faults.
    low=(-1.5,) * 3 + (-4 * math.pi,) * 3,
    high=(1.5,) * 3 + (4 * math.pi,) * 3,
    units="m and rad",
    frame="base-centred world",
    state="ee_pose",
    rest="ee_pose_at_rest",
)

MEANINGS = {
    "droid_joint_velocity": DROID_JOINT_VELOCITY,
    "droid_joint_position": DROID_JOINT_POSITION,
    "libero_ee_delta": LIBERO_EE_DELTA,
    "robocasa_ee_base_delta": ROBOCASA_EE_BASE_DELTA,
    "vlabench_ee_pose": VLABENCH_EE_POSE,
}
"""The names by which YAML files refer to a meaning."""
