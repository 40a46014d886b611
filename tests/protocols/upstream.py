"""Messages as the stock clients and servers write them, built with no code of robotrial's.

Their keys, order and types follow openpi's DROID and LIBERO examples, GR00T's `server_client.py`
(N1.6 and N1.7) and `service.py` (N1.5), and MolmoAct2's `host_server_droid.py`. The encoders of
arrays are held against openpi-client, msgpack-numpy and json-numpy in `test_upstream_bytes.py`.
"""

import base64
import io
import json

import msgpack
import numpy as np
from scipy.spatial.transform import Rotation

from tests.protocols.fakes import QUERY, SCENE, WRIST

LANGUAGE = "annotation.language.language_instruction"
_CAMERAS = {"exterior_image_1_left": "scene", "wrist_image_left": "wrist"}


def openpi(message):
    def encode(a):
        layout = {b"dtype": a.dtype.str, b"shape": a.shape}
        return {b"__ndarray__": True, b"data": a.tobytes(), **layout}

    return msgpack.packb(message, default=encode)


def msgpack_numpy(message):
    def encode(a):
        layout = {b"type": a.dtype.str, b"kind": b"", b"shape": a.shape}
        return {b"nd": True, **layout, b"data": a.tobytes()}

    return msgpack.packb(message, default=encode)


def json_numpy(message):
    def encode(a):
        data = base64.b64encode(a.tobytes()).decode()
        return {"__numpy__": data, "dtype": a.dtype.str, "shape": a.shape}

    return json.dumps(message, default=encode).encode()


def groot(version, message):
    def npy(array):
        np.save(file := io.BytesIO(), array)
        return {"__ndarray_class__": True, "as_npy": file.getvalue()}

    return msgpack_numpy(message) if version == "n17" else msgpack.packb(message, default=npy)


def chunk(rows, columns, dtype):
    """No two values are equal, so that a row or column out of place shows."""
    return np.linspace(-0.9, 0.9, rows * columns, dtype=dtype).reshape(rows, columns)


def openpi_request(robot):
    state = QUERY.state
    if robot == "droid":
        observation = {"exterior_image_1_left": SCENE, "wrist_image_left": WRIST}
        observation |= {key: state[key] for key in ("joint_position", "gripper_position")}
    else:
        parts = [state[key] for key in ("ee_position", "ee_axis_angle", "gripper_qpos")]
        observation = {"image": SCENE, "wrist_image": WRIST, "state": np.concatenate(parts)}
    named = {f"observation/{key}": value for key, value in observation.items()}
    return openpi(named | {"prompt": QUERY.instruction})


def molmoact2_request():
    state = np.append(QUERY.state["joint_position"], QUERY.state["gripper_position"])
    seen = {"external_cam": SCENE, "wrist_cam": WRIST, "instruction": QUERY.instruction}
    return json_numpy(seen | {"state": state.astype(np.float32)})


def _groot_state(version):
    state = {key: QUERY.state[key] for key in ("joint_position", "gripper_position")}
    if version != "n17":
        return state
    position, angles = np.split(QUERY.state["cartesian_position"], 2)
    turned = Rotation.from_euler("XYZ", angles).as_matrix() @ [[0, 0, -1], [-1, 0, 0], [0, 1, 0]]
    return {"eef_9d": np.append(position, turned[:2]), **dict(sorted(state.items()))}


def groot_modality(version):
    """N1.5 writes each config as JSON text, with its kind before each key."""
    parts = list(_groot_state(version))
    configs = {
        "video": ([-15, 0] if version == "n17" else [0], list(_CAMERAS)),
        "state": ([0], parts),
        "action": (list(range(40 if version == "n17" else 16)), parts),
        "language": ([0], [LANGUAGE]),
    }
    marker = "__ModalityConfig__" if version == "n17" else "__ModalityConfig_class__"
    unset = ("sin_cos_embedding_keys", "mean_std_embedding_keys", "action_configs")
    reply = {}
    for kind, (deltas, keys) in configs.items():
        prefix = f"{kind}." if version == "n15" and kind != "language" else ""
        body = {"delta_indices": deltas, "modality_keys": [prefix + key for key in keys]}
        extras = dict.fromkeys(unset)
        if kind == "action":
            style = {"rep": "RELATIVE", "type": "NON_EEF", "format": "DEFAULT", "state_key": None}
            extras["action_configs"] = [style] * len(keys)
        body = json.dumps(body, separators=",:") if version == "n15" else body | extras
        reply[kind] = {marker: True, "as_json": body}
    return msgpack.packb(reply)


def groot_request(version):
    """N1.7's example nests its keys, and the others' do not. N1.5 has no axis for the batch."""
    batch = ... if version == "n15" else None
    moments = [QUERY.earlier[15], QUERY.images] if version == "n17" else [QUERY.images]
    video = {key: np.stack([m[camera] for m in moments])[batch] for key, camera in _CAMERAS.items()}
    state = {key: np.float32([values])[batch] for key, values in _groot_state(version).items()}
    if version == "n17":
        data = {"video": video, "state": state, "language": {LANGUAGE: [[QUERY.instruction]]}}
    else:
        data = {f"video.{key}": frames for key, frames in video.items()}
        data |= {f"state.{key}": values for key, values in state.items()}
        data[LANGUAGE] = [QUERY.instruction]
    if version != "n15":
        data = {"observation": data, "options": None}
    return groot(version, {"endpoint": "get_action", "data": data})


def groot_reply(version, rows):
    """`rows` are seven joints and a gripper. N1.5 squeezes a single column flat."""
    joints, gripper = rows[:, :7], rows[:, 7:]
    if version == "n15":
        parts = {"action.joint_position": joints, "action.gripper_position": gripper[:, 0]}
        return groot(version, parts)
    if version == "n16":
        parts = {"action.joint_position": joints, "action.gripper_position": gripper}
    else:
        parts = {"eef_9d": np.ones((len(rows), 9), np.float32), "gripper_position": gripper}
        parts["joint_position"] = joints
    return groot(version, [{key: values[None] for key, values in parts.items()}, {}])
