"""Scripts that drive the stand-in."""

import numpy as np

from robotrial.core.policy import Needs, Policy
from robotrial_hosts.actions import VLABENCH_EE_POSE

BASE_M = np.array([0, -0.4, 0.78])


def carrying(pose, source_m, destination_m):
    """Rows that pick up what is at one place in the world, and lower it over another."""
    up = np.array([0, 0, 0.15])
    source_m, destination_m = source_m[:3] - BASE_M, destination_m[:3] - BASE_M
    route = [
        (source_m + up, 1, 5),
        (source_m + up / 15, 1, 5),
        (source_m + up / 15, 0, 3),
        (source_m + up, 0, 5),
        (destination_m + up, 0, 5),
        (destination_m + up / 3, 0, 5),
    ]
    rows, at_m = [], pose[:3]
    for to_m, gripper, steps in route:
        path_m = np.linspace(at_m, to_m, steps)[1:]
        rows += [[*point, np.pi, 0, pose[5], gripper] for point in [*path_m, to_m]]
        at_m = to_m
    return np.array(rows)


class Carrier(Policy):
    """Sees true poses, and carries the first object that its request names."""

    def needs(self):
        return Needs((VLABENCH_EE_POSE,), rows=28, privileged=True)

    def act(self, query):
        named = [name for name in query.world if name.split("_")[0] in query.instruction.split()]
        if not named:
            return [[*query.state["ee_pose_at_rest"], 1]]
        return carrying(query.state["ee_pose"], query.world[named[0]], query.world["plate_seen"])


class Riser(Policy):
    """Asks for five poses, each 1 cm above the last, with the gripper all but closed."""

    def needs(self):
        return Needs((VLABENCH_EE_POSE,), cameras=("right",), state=("ee_pose",))

    def act(self, query):
        return [[*query.state["ee_pose"] + [0, 0, 0.01 * i, 0, 0, 0], 0.05] for i in range(1, 6)]
