"""A host's state fields as the vectors that a model takes, and back again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from robotrial.core.errors import InputError
from robotrial_hosts import franka
from robotrial_hosts.api import Floats
from robotrial_hosts.robocasa import protocol as robocasa
from robotrial_hosts.vlabench import protocol as vlabench

STATE_PART = re.compile(r"([A-Za-z_][\w.]*)(?:\[([0-9]{1,3})\])?")
"""A whole field, or one of its values."""

_SIZES = {**franka.STATE, "eef_9d": 9, "ee_position": 3, "ee_axis_angle": 3, "gripper_qpos": 2}
_SIZES |= robocasa.STATE | vlabench.STATE
_GROOT_AXES = np.array([[0.0, 0.0, -1.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])


def _parse(part: str) -> tuple[str, int | None]:
    name, _, index = part.rstrip("]").partition("[")
    return name, int(index) if index else None


def fields_of(vectors: Iterable[Sequence[str]]) -> tuple[str, ...]:
    """The host's state fields that these vectors are made from."""
    names = (_parse(part)[0] for parts in vectors for part in parts)
    return tuple(dict.fromkeys("cartesian_position" if n == "eef_9d" else n for n in names))


def join(parts: Sequence[str], state: Mapping[str, Floats]) -> Floats:
    pieces = []
    for name, index in map(_parse, parts):
        values = eef_9d(state["cartesian_position"]) if name == "eef_9d" else np.ravel(state[name])
        if index is not None and index >= len(values):
            raise InputError(f"the preset asks for {name}[{index}], of only {len(values)} values")
        pieces.append(values if index is None else values[index : index + 1])
    return np.concatenate(pieces, dtype=np.float64)


def split(
    layout: Mapping[str, Sequence[str]], vectors: Mapping[str, Floats], shipped: bool = True
) -> dict[str, Floats]:
    """The state fields inside the vectors of a request.

    Only a `shipped` robot's fields have known lengths. Another's field takes what the rest leave.
    """
    sizes = _SIZES if shipped else {}
    found: dict[str, dict[int, float]] = defaultdict(dict)
    for key, parts in layout.items():
        values = np.ravel(vectors[key])
        parsed = list(map(_parse, parts))
        lengths = [sizes.get(name, 0) if index is None else 1 for name, index in parsed]
        if lengths.count(0) > 1:
            raise ValueError(f"{key} joins fields of unknown lengths; give each its own wire key")
        slots = [
            (name, slot)
            for (name, index), length in zip(parsed, lengths, strict=True)
            for slot in (range(length or len(values) - sum(lengths)) if index is None else [index])
        ]
        if len(slots) != len(values):
            raise ValueError(f"{key} must hold {len(slots)} value(s), not {len(values)}")
        for (name, slot), value in zip(slots, values.tolist(), strict=True):
            found[name][slot] = value
    state = {
        name: np.array([given.get(i, np.nan) for i in range(max(given) + 1)], dtype=np.float64)
        for name, given in found.items()
    }
    if "eef_9d" in state:
        state["cartesian_position"] = _cartesian_position(state.pop("eef_9d"))
    return state


def shortest(axis_angle: Floats) -> Floats:
    """The same rotation, with an angle of at most π."""
    angle = np.linalg.norm(axis_angle)
    return axis_angle * float(1 - 2 * np.pi / angle) if angle > np.pi else axis_angle


def eef_9d(cartesian_position: Floats) -> Floats:
    """GR00T's pose: the position, then two rows of a rotation matrix.

    DROID's angles are extrinsic, yet GR00T's DROID example reads them as intrinsic. The model is
    sent what that example sends.
    """
    from scipy.spatial.transform import Rotation

    rotation = Rotation.from_euler("XYZ", np.array(cartesian_position[3:])).as_matrix()
    return np.concatenate([cartesian_position[:3], (rotation @ _GROOT_AXES)[:2].ravel()])


def _cartesian_position(pose: Floats) -> Floats:
    from scipy.spatial.transform import Rotation

    first, second = pose[3:6], pose[6:9]
    rotation = np.stack([first, second, np.cross(first, second)]) @ _GROOT_AXES.T
    if not np.linalg.det(rotation) > 0:
        # Clients warm a server up with all zeros, which is no rotation.
        return np.concatenate([pose[:3], np.zeros(3)])
    return np.concatenate([pose[:3], Rotation.from_matrix(rotation).as_euler("XYZ")])
