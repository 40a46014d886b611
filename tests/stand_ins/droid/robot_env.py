"""The stand-in's `RobotEnv`."""

import numpy as np

from droid import bench
from droid.cameras import CameraReader, now_ms
from droid.controller import HOME_RAD, Controller
from droid.misc import parameters

_SPACES = [f"{a}_{b}" for a in ("cartesian", "joint") for b in ("position", "velocity")]
_MATRIX = np.array([[520.0, 0, 630], [0, 525, 350], [0, 0, 1]])


def load_calibration_info():
    return bench.SETTINGS["calibration"]


class RobotEnv:
    def __init__(
        self,
        action_space="cartesian_velocity",
        gripper_action_space=None,
        camera_kwargs=None,
        do_reset=True,
    ):
        assert action_space in _SPACES
        self.action_space, self.gripper_action_space = action_space, gripper_action_space
        self.DoF = 8 if action_space.startswith("joint") else 7
        self.control_hz = 15
        self.reset_joints = HOME_RAD.copy()
        self._controller = Controller()
        self.camera_reader = CameraReader(self._controller)
        if do_reset:
            self.reset()

    def reset(self, randomize=False):
        self._controller.go_home()

    def step(self, action):
        assert len(action) == self.DoF
        if self.action_space.endswith("velocity"):
            assert action.min() >= -1 and action.max() <= 1
        return self.update_robot(action, self.action_space, self.gripper_action_space)

    def update_robot(
        self, action, action_space="cartesian_velocity", gripper_action_space=None, blocking=False
    ):
        assert not blocking, "the stand-in blocks only to reset"
        return self._controller.command(action.tolist(), action_space, gripper_action_space)

    def get_state(self):
        start_ms = now_ms()
        self._controller.readings += 1
        state, stamps = self._controller.state()
        return state, {**stamps, "read_start": start_ms, "read_end": now_ms()}

    def read_cameras(self):
        return self.camera_reader.read_cameras(self._controller.joints)

    def get_observation(self):
        state, state_stamps = self.get_state()
        images, camera_stamps = self.read_cameras()
        return {
            "timestamp": {"robot_state": state_stamps, "cameras": camera_stamps},
            "robot_state": state,
            **images,
            "camera_type": {parameters.hand_camera_id: 0, parameters.varied_camera_1_id: 1},
            "camera_extrinsics": {},
            "camera_intrinsics": {key: _MATRIX.copy() for key in images.get("image", ())},
        }
