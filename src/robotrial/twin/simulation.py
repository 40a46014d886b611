"""One scene's physics, driven the way DROID drives its arm."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import mujoco
import numpy as np

from robotrial.core.errors import Diverged
from robotrial.study.tasks.definition import Definition
from robotrial.study.tasks.placement import Placement
from robotrial.twin import cloth, kinematics, rig
from robotrial.twin.model import SUBSTEPS, bodies_of, build_model
from robotrial_hosts import franka
from robotrial_hosts.api import Floats
from robotrial_hosts.probe import Probe

_SETTLING_STEPS, _DRAPING_STEPS = 4, 12
_LOW_RAD = np.add(franka.JOINT_LOW_RAD, franka.RANGE_MARGIN_RAD)
_HIGH_RAD = np.subtract(franka.JOINT_HIGH_RAD, franka.RANGE_MARGIN_RAD)


class Simulation:
    """Built afresh for each attempt, so that nothing of an earlier one can reach it."""

    def __init__(
        self, definition: Definition, placements: Mapping[str, Placement], start_rad: Floats
    ) -> None:
        self.model: Any = build_model(definition, placements)
        self.data: Any = mujoco.MjData(self.model)
        self.bodies = bodies_of(definition)
        self.after_substep: Callable[[], None] | None = None
        """Sees each physics substep's contacts, and its torque demand in `data.ctrl[:7]`."""
        self._cloths = [name for name, prop in definition.props.items() if prop.kind == "cloth"]
        self.body_ids = {name: self._body_ids(name) for name in definition.props}
        """Each object's one body, or a cloth's vertices."""
        draping = any(item.under for item in definition.objects)
        self.settling_steps = _DRAPING_STEPS if draping else _SETTLING_STEPS
        self._probe: Probe | None = None
        self.closing = False
        """Whether the gripper is commanded to close, or to stay as it closed."""
        self.data.qpos[:7] = start_rad
        mujoco.mj_forward(self.model, self.data)
        for _ in range(self.settling_steps):
            self.advance(start_rad, 0.0)
        self.data.time = 0.0
        self._probe = Probe(self.model, self.data, self.bodies.roles, 7)
        self.signals = self._probe.read(self.closing)
        """Over the latest control period."""

    def _body_ids(self, name: str) -> slice:
        if name in self._cloths:
            return cloth.vertex_bodies(self.model, name)
        return slice(self.model.body(name).id, self.model.body(name).id + 1)

    @property
    def joints_rad(self) -> Floats:
        return np.array(self.data.qpos[:7])

    @property
    def gripper(self) -> float:
        """0 open to 1 closed."""
        return min(max(float(self.data.qpos[7] + self.data.qpos[8]) / rig.OPENING_M, 0.0), 1.0)

    @property
    def squeezing(self) -> bool:
        """Whether the gripper is commanded further shut than it is."""
        return bool(self.data.ctrl[7] / rig.OPENING_M > self.gripper + 1e-3)

    def advance(self, target_rad: Floats, gripper: float) -> None:
        """Track a joint target and a gripper position for one control period."""
        model, data = self.model, self.data
        target_rad = np.clip(target_rad, _LOW_RAD, _HIGH_RAD)
        stiffness, damping = rig.impedance(kinematics.forward(self.joints_rad)[1])
        travel_m = np.clip(gripper, 0.0, 1.0) * rig.OPENING_M
        eased, data.ctrl[7] = travel_m < data.ctrl[7], travel_m
        joints, speeds, torques = data.qpos[:7], data.qvel[:7], data.ctrl[:7]
        gravity_and_coriolis = data.qfrc_bias[:7]
        with _warnings_raised():
            for _ in range(SUBSTEPS):
                spring = stiffness @ (target_rad - joints)
                torques[:] = spring - damping @ speeds + gravity_and_coriolis
                mujoco.mj_step(model, data)
                if self._probe:
                    self._probe.sample(torques)
                if self.after_substep:
                    self.after_substep()
            # A step checks the state that it starts from, and leaves poses one substep behind.
            mujoco.mj_checkPos(model, data)
            mujoco.mj_checkVel(model, data)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mj_flex(model, data)
        # Fingers that have lost their object and met no longer squeeze, but nobody let go.
        self.closing = self.squeezing or (self.closing and not eased)
        if self._probe:
            self.signals = self._probe.read(self.closing)

    def state(self) -> dict[str, Floats]:
        """DROID's state fields. Its Cartesian position is the flange's."""
        flange = self.data.body(self.bodies.hand)
        angles = kinematics.euler_xyz(flange.xmat.reshape(3, 3))
        return {
            "joint_position": self.joints_rad,
            "gripper_position": np.array([self.gripper]),
            "cartesian_position": np.array([*flange.xpos, *angles]),
        }

    def world(self) -> dict[str, Floats]:
        """Each object's position in m, then its quaternion as w, x, y, z.

        A cloth has the mean of its vertices and no rotation, and so has each of its corners.
        """
        poses = {}
        for name, ids in self.body_ids.items():
            points_m, quat = self.points_m(name), self.data.xquat[ids.start]
            poses[name] = np.concatenate([points_m.mean(axis=0), quat])
            if name in self._cloths:
                for key, vertex in zip(rig.corners_of(name), cloth.CORNERS, strict=True):
                    poses[key] = np.concatenate([points_m[vertex], quat])
        return poses

    def points_m(self, name: str) -> Floats:
        """(n, 3): a cloth's vertices, or any other object's centre."""
        return np.array(self.data.xpos[self.body_ids[name]])

    def arrays(self) -> dict[str, Floats]:
        """All that the next step depends on, besides the model."""
        names = ("qpos", "qvel", "ctrl", "qacc_warmstart", "qfrc_bias")
        return {name: np.array(getattr(self.data, name)) for name in names}


@contextmanager
def _warnings_raised() -> Iterator[None]:
    """Left alone, MuJoCo answers a blow-up by writing a log file and silently starting again."""
    warnings: list[str] = []
    previous = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(warnings.append)
    try:
        yield
    except mujoco.FatalError as error:
        warnings.append(str(error))
    finally:
        mujoco.set_mju_user_warning(previous)
    if warnings:
        raise Diverged(f"the twin's physics diverged: {warnings[0]}")
