"""VLABench's Franka, in the terms that policies use: a pose from the base, and a gripper."""

from __future__ import annotations

from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation
from VLABench.utils.utils import euler_to_quaternion, quaternion_to_euler

from robotrial_hosts.api import Floats
from robotrial_hosts.vlabench.protocol import FINGER_OPEN_M


class Arm:
    def __init__(self, env: Any) -> None:
        self._robot, self._physics = env.robot, env.physics
        self._base_m = env.get_robot_frame_position()

    def controls(self, action: Floats) -> tuple[Floats, bool]:
        """Seven joint targets and two for the fingers, and whether the pose was within reach.

        As in VLABench's evaluator, the solver's last try is used if it was not.
        """
        converged, joints_rad = self._robot.get_qpos_from_ee_pos(
            physics=self._physics,
            pos=action[:3] + self._base_m,
            quat=euler_to_quaternion(*action[3:6]),
        )
        return np.append(joints_rad, [FINGER_OPEN_M * action[6]] * 2), bool(converged)

    def state(self) -> dict[str, Floats]:
        native = np.array(self._robot.get_ee_state(self._physics), dtype=float)
        pose = np.append(native[:3] - self._base_m, quaternion_to_euler(native[3:7]))
        return {
            "ee_pose": pose,
            # Upstream calls this flag `open`. It is 1 when closed, and policies learnt it so.
            "gripper_closed": native[7:],
            "joint_position": np.array(self._robot.get_qpos(self._physics), dtype=float),
            "ee_pose_at_rest": self._at_rest(pose),
        }

    def _at_rest(self, pose: Floats) -> Floats:
        """The command under which the hand stays at `pose`.

        The servos do not allow for gravity, so an arm that is sent its own pose sinks.
        """
        physics, robot = self._physics, self._robot
        model, data = physics.model.ptr, physics.data.ptr
        jacobian = np.zeros((6, model.nv))
        site = model.site(robot.end_effector_site.full_identifier).id
        mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], site)
        servos = slice(robot.n_dof)
        dofs = model.jnt_dofadr[model.actuator_trnid[servos, 0]]
        sag = jacobian[:, dofs] @ (data.qfrc_bias[dofs] / model.actuator_gainprm[servos, 0])
        turned = Rotation.from_rotvec(sag[3:]) * Rotation.from_euler("xyz", pose[3:])
        return np.append(pose[:3] + sag[:3], turned.as_euler("xyz"))
