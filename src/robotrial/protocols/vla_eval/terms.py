"""What a vla-eval server declares in its `hello`, held against the preset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from robotrial.protocols.preset import Preset
from robotrial.protocols.transport.connection import Mismatch, WireError
from robotrial_hosts.actions import LIBERO_EE_DELTA, ROBOCASA_EE_BASE_DELTA

_HAND = {"position": (3, "delta_xyz"), "rotation": (3, "axis_angle")}
_ARMS = {
    LIBERO_EE_DELTA: _HAND,
    ROBOCASA_EE_BASE_DELTA: _HAND
    | {"base_motion": (4, "base_velocity3_torso1"), "control_mode": (1, "base_mode_01")},
}
"""The size and format of each part of a row but the gripper, in vla-eval's words."""
_GRIPPERS: dict[tuple[float, float | None], str] = {
    (-1, 1): "binary_close_positive",
    (0, 1): "binary_close_01",
}
"""By the open and the closed command."""
_LIBERO_STATE = "eef_pos3_axisangle3_gripper2"
_UNDECLARED = "raw"


@dataclass(frozen=True)
class Terms:
    """What the model is to be sent. Some use whatever comes, so more would change their actions."""

    wrist: bool = True
    state: bool = True
    shortest_rotation: bool = False


def action_spec(preset: Preset) -> dict[str, tuple[int, str]]:
    """The parts of the preset's rows."""
    meaning = preset.meaning
    if not meaning or meaning.gripper_open is None:
        return {}
    if preset.gripper == "as_is":
        gripper = _GRIPPERS.get((meaning.gripper_open, meaning.gripper_closed), _UNDECLARED)
    else:
        gripper = "binary_close_01" if preset.gripper == "close_above_half" else "continuous_01"
    return {**_ARMS.get(meaning, {}), "gripper": (1, gripper)}


def agree(hello: Mapping[Any, Any], preset: Preset) -> Terms:
    """Raises `Mismatch` where vla-eval itself would only warn."""
    # As in vla-eval, the evaluation's own settings outrank the server's wishes.
    wishes = _section(hello, "observation_params") | preset.constants
    if wishes.get("absolute_action") and preset.meaning and preset.meaning.relative:
        raise Mismatch(
            f"the model asks for absolute poses (absolute_action), and {preset.action} is "
            "relative; it cannot be run on this host"
        )
    _check_actions(_specs(hello, "action_spec"), preset)
    if preset.meaning != LIBERO_EE_DELTA:
        return Terms()
    terms = Terms(
        wrist=bool(wishes.get("send_wrist_image")),
        state=bool(wishes.get("send_state")),
        shortest_rotation=not wishes.get("quat_no_antipodal"),
    )
    if terms.wrist and "wrist" not in preset.images.values():
        raise Mismatch("the model asks for the wrist camera; add it to the preset's 'images'")
    if terms.state and not preset.state:
        raise Mismatch("the model asks for the robot's state; add it to the preset's 'state'")
    if terms.state and (state := _specs(hello, "observation_spec").get("state")):
        _check_format("state", state[1], _LIBERO_STATE, preset)
    return terms


def declared_actions(hello: Mapping[Any, Any]) -> str:
    """In words. Empty if the server declares nothing that could be checked."""
    specs = _specs(hello, "action_spec").items()
    return ", ".join(f"{name} {form}" for name, (_, form) in specs if form != _UNDECLARED)


def _check_actions(theirs: Mapping[str, tuple[int, str]], preset: Preset) -> None:
    ours = action_spec(preset)
    for name, (size, form) in theirs.items():
        own_size, own_form = ours.get(name, (size, f"{preset.action}, which has no such part"))
        # This format does not say which end is open, so any preset that says so can read it.
        if form != "continuous_01" or name != "gripper" or preset.gripper == "as_is":
            _check_format(name, form, own_form, preset)
        if size not in (0, own_size):
            raise Mismatch(
                f"the model's {name} has {size} values, and that of {preset.action} has "
                f"{own_size}; serve a model that was trained for this host"
            )


def _check_format(name: str, theirs: str, ours: str, preset: Preset) -> None:
    if theirs not in (ours, _UNDECLARED, *preset.accepts):
        remedy = "set the preset's 'gripper'" if name == "gripper" else "serve another model"
        raise Mismatch(
            f"the model declares its {name} as {theirs}, and the preset reads {ours}; {remedy}, "
            f"or, if the declaration is wrong, add 'accepts: {theirs}' to the preset"
        )


def _section(hello: Mapping[Any, Any], key: str) -> dict[Any, Any]:
    if not isinstance(section := hello.get(key) or {}, dict):
        raise WireError(f"{key!r} in the server's hello is not a map")
    return section


def _specs(hello: Mapping[Any, Any], key: str) -> dict[str, tuple[int, str]]:
    try:
        return {
            str(name): (int(spec["dims"]), str(spec["format"]))
            for name, spec in _section(hello, key).items()
        }
    except (KeyError, TypeError, ValueError, OverflowError, IndexError):
        raise WireError(f"{key!r} in the server's hello lacks 'dims' or 'format'") from None
