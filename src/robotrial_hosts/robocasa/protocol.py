"""How RoboCasa is shown to a policy and takes its actions, as in its own Gymnasium wrapper."""

from __future__ import annotations

from typing import Any, Mapping

import numpy as np

from robotrial_hosts.api import Floats

CAMERAS = {
    "scene": "robot0_agentview_left",
    "right": "robot0_agentview_right",
    "wrist": "robot0_eye_in_hand",
}
IMAGE_PIXELS = 256
STATE = {
    "ee_position": 3,
    "ee_quaternion": 4,
    "base_position": 3,
    "base_quaternion": 4,
    "gripper_qpos": 2,
}
"""The hand's pose is in the base's frame, and the base's in the world's. Quaternions are xyzw."""
STATE_OBSERVABLES = (
    "robot0_base_to_eef_pos",
    "robot0_base_to_eef_quat",
    "robot0_base_pos",
    "robot0_base_quat",
    "robot0_gripper_qpos",
)
SPLITS = ("pretrain", "target", "all")


def state(observed: Mapping[str, Floats]) -> dict[str, Floats]:
    """The state fields, from a robosuite observation, rounded to float32 as the wrapper does."""
    values = (np.asarray(observed[name], np.float32).astype(float) for name in STATE_OBSERVABLES)
    return dict(zip(STATE, values))


def closes(row: Floats) -> bool:
    return bool(row[-1] >= 0.5)


def native_action(row: Floats, controller: Any) -> Floats:
    """A `robocasa_ee_base_delta` row in the order of robosuite's composite controller."""
    parts = {
        "right": row[:6],
        "base": row[6:9],
        "torso": row[9],
        "right_gripper": 1.0 if closes(row) else -1.0,
    }
    action = np.zeros(len(row))
    for name, values in parts.items():
        action[slice(*controller._action_split_indexes[name])] = values
    action[-1] = 1.0 if row[10] >= 0.5 else -1.0
    return action


def facts(env: Any) -> dict[str, Any]:
    """What a reset drew: the wording, the kitchen, and each object's model."""
    drawn = env.get_ep_meta()
    paths = {cfg["name"]: str(cfg["info"]["mjcf_path"]) for cfg in drawn["object_cfgs"]}
    return {
        "instruction": str(drawn["lang"]),
        "layout": drawn["layout_id"],
        "style": drawn["style_id"],
        "objects": {name: path.rpartition("/objects/")[2] for name, path in paths.items()},
    }
