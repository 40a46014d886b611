"""Policies whose actions reveal what they were shown."""

import numpy as np

from robotrial.core.policy import Needs, Policy
from robotrial_hosts.actions import DROID_JOINT_VELOCITY


class Echo(Policy):
    def needs(self):
        return Needs(actions=None, cameras=("scene",))

    def reset(self, briefing):
        self.meaning, self.asked = briefing.meaning, 0

    def act(self, query):
        if query.instruction == "crash":
            raise RuntimeError("told to crash")
        if query.instruction == "ragged":
            return [[0.0], [0.0, 0.0]]
        self.asked += 1
        scene, wrist = query.images["scene"], query.images.get("wrist", np.zeros((1, 3)))
        state = query.state.get("joint_position", query.state.get("ee_axis_angle", np.zeros(3)))
        rows = np.zeros((2, self.meaning.size))
        rows[:, :5] = (
            self.asked,
            scene[..., 0].max(),
            wrist[..., 2].max(),
            state[2],
            len(query.instruction),
        )
        rows[:, -1] = self.meaning.gripper_open, self.meaning.gripper_closed
        return rows


class Needy(Echo):
    declared = Needs(actions=(DROID_JOINT_VELOCITY,))

    def needs(self):
        return self.declared
