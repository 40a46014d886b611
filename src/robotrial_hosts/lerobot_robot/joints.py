"""The columns of a robot's action, with the limits that its calibration or its user gives."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Mapping, Sequence

from robotrial_hosts.action_groups import ActionGroup
from robotrial_hosts.errors import InputError
from robotrial_hosts.lerobot_config import advice
from robotrial_hosts.lerobot_robot.driver import Driver
from robotrial_hosts.lerobot_robot.servos import Range, is_gripper

STATE = "observation.state"
STEP_DEG, GRIPPER_STEP_DEG = 15.0, 30.0
"""The furthest that a target may be from the measured joint, unless the study says otherwise."""


@dataclass(frozen=True)
class Joint:
    key: str
    """LeRobot's, such as `left_elbow_flex.pos`."""
    low: float
    high: float
    units: str
    max_step: float | None
    """None for a velocity."""
    span: float
    """Its whole range, of which the study may use less."""
    calibrated: bool

    @property
    def name(self) -> str:
        return short(self.key)


def short(key: str) -> str:
    return key[: -len(".pos")] if key.endswith(".pos") else key


def joints_of(
    driver: Driver,
    state: Sequence[str],
    units: object,
    limits: object,
    max_step: object,
    moves: bool,
) -> list[Joint]:
    """`state` are the keys that the robot measures. `moves` is false if it is only to be read or
    released. The rest are the host's settings."""
    keys = list(driver.robot.action_features)
    positions = [key for key in keys if not key.endswith(".vel")]
    for key in positions:
        if key not in state or key.endswith((".torque", ".effort")):
            raise InputError(
                f"the robot's action {key!r} is neither a velocity nor a position that it "
                "measures, so it could not be guarded. Set the robot to take positions"
            )
    ranges = {k: r for servos in driver.servos for k, r in servos.ranges().items() if k in keys}
    bounds = {k: _pair(k, v) for k, v in by_key("limits", limits or {}, keys).items()}
    for key, (low, high) in _lerobots_limits(driver, ranges).items():
        own = bounds.get(key, (low, high))
        bounds[key] = max(low, own[0]), min(high, own[1])
    unmeasured = [short(k) for k, each in ranges.items() if not (each.measured or k in bounds)]
    if unmeasured and moves:
        raise InputError(
            "this arm's calibration gives every joint a whole turn, so a policy could drive it "
            f"into its stops. Give 'limits' for {', '.join(unmeasured)}, as in "
            f"limits: {{{unmeasured[0]}: [-50, 50]}}. `robotrial pose` reads a joint"
        )
    if max_step is not None and not isinstance(max_step, Mapping):
        max_step = dict.fromkeys(positions, max_step)
    steps = {**_lerobots_steps(driver, ranges), **by_key("max_step", max_step or {}, positions)}
    unknown = [key for key in keys if key not in ranges]
    lacking = {
        "units": unknown if not units else [],
        "limits": [key for key in unknown if key not in bounds],
        "max_step": [key for key in unknown if key in positions and key not in steps],
    }
    if any(lacking.values()):
        lines = "".join(f"\n  {k}: {', '.join(map(short, v))}" for k, v in lacking.items() if v)
        raise InputError(
            "LeRobot declares no units or limits for some of this robot's joints, so it moves only "
            f"once the host has these settings, for these joints:{lines}\nFor example: "
            f"units: deg, limits: {{{short(unknown[0])}: [-90, 90]}}, max_step: 5"
        )
    if units and not unknown:
        raise InputError("leave out 'units': this robot's come from its own settings")
    return [_joint(key, ranges.get(key), bounds.get(key), steps.get(key), units) for key in keys]


def groups_of(joints: Sequence[Joint], state: Sequence[str]) -> list[ActionGroup]:
    """A group for each arm, gripper and base. A gripper stands alone, as the guard shortens a
    group's whole move when one of its joints lags, and a gripper that grasps always does."""

    def part(joint: Joint) -> tuple[str, str]:
        side = next((s for s in ("left_", "right_") if joint.key.startswith(s)), "")
        if joint.max_step is None:
            return f"{side}velocity", joint.units
        return joint.name if is_gripper(joint.key) else f"{side}arm", joint.units

    groups: list[ActionGroup] = []
    for (name, units), run in groupby(joints, part):
        own = list(run)
        name += f"_{len(groups) + 1}" * any(group.name == name for group in groups)
        low, high = tuple(j.low for j in own), tuple(j.high for j in own)
        if own[0].max_step is None:
            groups.append(ActionGroup(name, "other", low, high, units, rest=0.0))
            continue
        guarded: dict[str, Any] = {
            "state": tuple(f"{STATE}[{state.index(joint.key)}]" for joint in own),
            "max_step": tuple(joint.max_step for joint in own),
        }
        if is_gripper(name) and own[0].calibrated:
            groups.append(ActionGroup.gripper(high[0], low[0], name, **guarded))
        else:
            groups.append(ActionGroup(name, "joint_position", low, high, units, "joint", **guarded))
    return groups


def pose_of(home: object, joints: Sequence[Joint]) -> list[float]:
    """A value for each joint, and 0 for a velocity."""
    placed = [joint for joint in joints if joint.max_step is not None]
    given = by_key("home", home, [joint.key for joint in placed])
    absent = [joint.name for joint in placed if joint.key not in given]
    if absent:
        raise InputError(f"'home' lacks {', '.join(absent)}; `robotrial pose` prints all of it")
    pose = {key: _number(f"'home' of {short(key)}", value) for key, value in given.items()}
    for joint in placed:
        # An arm at rest leans on its stops, a little past where it was calibrated.
        slack = joint.span / 50 if joint.calibrated else 0.0
        if not joint.low - slack <= pose[joint.key] <= joint.high + slack:
            raise InputError(
                f"'home' has {joint.name} at {pose[joint.key]:g}, outside its range of "
                f"{joint.low:.4g} to {joint.high:.4g} ({joint.units})"
            )
    return [min(max(pose.get(j.key, 0.0), j.low), j.high) for j in joints]


def by_key(setting: str, given: object, keys: Sequence[str]) -> dict[str, Any]:
    """A joint may be named with its `.pos` or without, in any case."""
    if not isinstance(given, Mapping):
        raise InputError(f"{setting!r} takes joints by name, as in {{{short(keys[0])}: ...}}")
    known = {spelling.lower(): key for key in keys for spelling in (key, short(key))}
    found = {}
    for word, value in given.items():
        key = known.get(str(word).strip().lower().replace(" ", "_").replace("-", "_"))
        if key is None:
            valid = [short(key) for key in keys]
            raise InputError(
                f"unknown joint {str(word)[:80]!r} in {setting!r}; {advice(word, valid)}"
            )
        if key in found:
            raise InputError(f"{setting!r} has {short(key)} twice")
        found[key] = value
    return found


def _joint(
    key: str, known: Range | None, bounds: tuple[float, float] | None, step: Any, units: object
) -> Joint:
    name = short(key)
    if step is not None:
        step = _number(f"'max_step' of {name}", step)
        if step <= 0:
            raise InputError(f"'max_step' of {name} must be above 0")
    if known is None:
        assert bounds
        if key.endswith(".vel") and not bounds[0] <= 0 <= bounds[1]:
            raise InputError(f"the 'limits' of {name} must include 0, or it could never stop")
        return Joint(key, *bounds, str(units), step, bounds[1] - bounds[0], False)
    low, high = bounds or (known.low, known.high)
    low, high = max(low, known.low), min(high, known.high)
    if low >= high:
        raise InputError(
            f"the 'limits' of {name} lie outside its calibrated range of {known.low:.4g} to "
            f"{known.high:.4g} ({known.units})"
        )
    usual = (GRIPPER_STEP_DEG if is_gripper(key) else STEP_DEG) * known.per_degree
    return Joint(key, low, high, known.units, step or usual, known.high - known.low, True)


def _lerobots_steps(driver: Driver, ranges: Mapping[str, Range]) -> dict[str, Any]:
    """Takes over `max_relative_target`, so that the trace shows each command as it was sent."""
    steps = {}
    for prefix, part in driver.parts:
        most = getattr(getattr(part, "config", None), "max_relative_target", None)
        keys = [key for key in part.action_features if prefix + key in ranges]
        if most is not None and keys:
            each = most if isinstance(most, Mapping) else dict.fromkeys(keys, most)
            for key, step in by_key("max_relative_target", each, keys).items():
                steps[prefix + key] = step
            part.config.max_relative_target = None
    return steps


def _lerobots_limits(driver: Driver, ranges: Mapping[str, Range]) -> dict[str, tuple[float, float]]:
    """Takes over `joint_limits`, to which the driver would snap a joint that starts outside."""
    bounds = {}
    for prefix, part in driver.parts:
        given = getattr(getattr(part, "config", None), "joint_limits", None)
        keys = [key for key in part.action_features if prefix + key in ranges]
        if given and keys:
            for key, pair in by_key("joint_limits", given, keys).items():
                bounds[prefix + key] = _pair(key, pair)
            part.config.joint_limits = None
    return bounds


def _pair(key: str, value: Any) -> tuple[float, float]:
    what = f"the 'limits' of {short(key)}"
    if isinstance(value, (list, tuple)) and len(value) == 2:
        low, high = (_number(what, each) for each in value)
        if low < high:
            return low, high
    raise InputError(f"{what} must be its lowest and highest value, as in [-90, 90]")


def _number(what: str, value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, (int, float)) or not math.isfinite(value):
        raise InputError(f"{what} must be a number, unquoted, not {str(value)[:40]!r}")
    return float(value)
