"""What a server's greeting declares, compared with the preset.

The keys are those of RoboArena's policy server, which DreamZero's and others follow, and the
`action` of `robotrial serve`. A key that is absent, or whose value is of no known form, declares
nothing.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from robotrial.protocols.preset import Preset
from robotrial.protocols.transport.connection import Mismatch
from robotrial_hosts.actions import MEANINGS, ActionMeaning

SESSION_ID = "session_id"
_KINDS = {
    "joint_position": "joint_position",
    "joint_velocity": "joint_velocity",
    "cartesian_position": "pose",
    "cartesian_velocity": "pose_change",
}

Conflict = tuple[str, str, str]
"""The greeting's key, what the preset does instead, and the remedy."""


def check_greeting(said: Mapping[Any, Any], preset: Preset, meaning: ActionMeaning | None) -> None:
    for key, ours, remedy in (*_actions(said, meaning), *_images(said, preset)):
        if key not in preset.accepts:
            raise Mismatch(
                f"the server declares {key}: {said[key]}, and the preset {ours}; {remedy}, or, "
                f"if the declaration is wrong, add 'accepts: {key}' to the preset"
            )


def session_key(said: Mapping[Any, Any], preset: Preset) -> str | None:
    """The wire key under which each attempt's id goes, if the preset or the server wants one."""
    return preset.session_id or (SESSION_ID if said.get("needs_session_id") is True else None)


def _actions(said: Mapping[Any, Any], meaning: ActionMeaning | None) -> Iterator[Conflict]:
    if meaning is None:
        return
    kinds = {group.kind for group in meaning.groups}
    if (kind := _KINDS.get(str(said.get("action_space")))) and kind not in kinds:
        remedy = f"choose a preset whose action is a {kind.replace('_', ' ')}"
        yield "action_space", f"reads {meaning.space}", remedy
    served = str(said.get("action")) if str(said.get("server")) == "robotrial serve" else ""
    if MEANINGS.get(served, meaning) != meaning and meaning in MEANINGS.values():
        yield "action", f"reads {meaning.space}", "give the study and `serve` the same preset"


def _images(said: Mapping[Any, Any], preset: Preset) -> Iterator[Conflict]:
    size = said.get("image_resolution")
    size = size.tolist() if isinstance(size, np.ndarray) else size
    is_size = isinstance(size, list) and [type(side) for side in size] == [int, int]
    if is_size and preset.images and size != list(preset.image_size or ()):
        ours = f"sends {list(preset.image_size)}" if preset.image_size else "resizes nothing"
        yield "image_resolution", ours, f"give a preset of your own 'image_size: {size}'"
    wrists = [key for key, camera in preset.images.items() if "wrist" in f"{key} {camera}"]
    rights = [key for key in preset.images if key.endswith("_right")]
    remedy = "add the cameras to a preset's 'images'"
    if said.get("needs_wrist_camera") is True and not wrists:
        yield "needs_wrist_camera", "sends no wrist image", remedy
    if said.get("needs_stereo_camera") is True and not rights:
        yield "needs_stereo_camera", "sends no key that ends in _right", remedy
    outside = len(preset.images.keys() - set(wrists))
    if type(wanted := said.get("n_external_cameras")) is int and wanted > outside:
        yield "n_external_cameras", f"sends {outside}", remedy
