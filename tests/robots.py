"""Hosts that are no Franka, each reaching its targets at once."""

import numpy as np

import robotrial
from robotrial import ActionGroup, ActionMeaning, JointLimits


def arm(side, at):
    state = f"joints[{at}:{at + 2}]"
    return ActionGroup(side, "joint_position", (-90, -90), 90, "deg", state=state, max_step=(5, 10))


TWO_ARMS = ActionMeaning.of(
    [
        arm("left", 0),
        ActionGroup.gripper(100, 0, "left_gripper"),
        arm("right", 3),
        ActionGroup.gripper(100, 0, "right_gripper"),
    ],
    rate_hz=30,
)
SLIDER = ActionMeaning.of(
    [ActionGroup("push", "pose_change", (-1, -1), 1, "1 = 4 px", state="joints", scale=4)], 10
)


def one_arm(space, frame="joint", units="rad"):
    return ActionMeaning(space, frame, units, (-4.0, -4.0), (4.0, 4.0), 0.0, 1.0, 10.0)


class Robot(robotrial.Host):
    """Succeeds once its first joint has passed `goal`."""

    def __init__(self, kind="two_arms", goal=20.0, physical=False, rated=(), **short):
        self.meaning = {"two_arms": TWO_ARMS, "slider": SLIDER}.get(kind) or one_arm(kind, **short)
        self.short = self.meaning not in (TWO_ARMS, SLIDER)
        self.field = "joint_position" if self.short else "joints"
        self.goal, self.physical, self.rated = goal, physical, tuple(rated)
        self.joints, self.steps = np.zeros(self.meaning.size - self.short), 0

    def offer(self):
        return robotrial.Offer(
            cameras=(),
            state={self.field: len(self.joints)},
            actions=(self.meaning,),
            physical=self.physical,
            judges=True,
            joint_limits=JointLimits((-0.25, -1), (0.25, 1), 0.1) if self.short else None,
            signals={"joint_torque_nm": "N m"},
            torque_limit_nm=self.rated,
        )

    def native_tasks(self):
        return [robotrial.NativeTask("reach", "reach", 8)]

    def reset(self, scene, meaning):
        self.joints, self.steps = np.zeros_like(self.joints), 0
        return robotrial.Start({"seed": np.array([float(scene.seed)])})

    def observe(self, cameras):
        return robotrial.Observation(
            self.steps / self.meaning.rate_hz,
            {},
            {self.field: self.joints.copy()},
            signals={"joint_torque_nm": np.array([2.5, 1.0])},
            judgement=robotrial.Judgement(bool(self.joints[0] > self.goal)),
            reward=float(self.joints[0]),
        )

    def step(self, action, cameras):
        group, moved = self.meaning.groups[0], action[: len(self.joints)]
        self.joints = self.joints + moved * (group.scale or 0.1) if group.relative else moved.copy()
        self.steps += 1
        return self.observe(cameras)


class Constant(robotrial.Policy):
    def __init__(self, row=(90, 0, 1, 0, -45, 0), gripper="as_is", two_arms=False):
        self.row, self.gripper, self.actions = row, gripper, (TWO_ARMS,) if two_arms else None

    def needs(self):
        return robotrial.Needs(self.actions, rows=4, gripper=self.gripper)

    def act(self, query):
        return np.tile(self.row, (4, 1))


class Mirror(Constant):
    """Asks for its own joints, with the first further on."""

    def needs(self):
        return robotrial.Needs((TWO_ARMS,), state=("joints",), rows=1)

    def act(self, query):
        return [query.state["joints"] + [4, 0, 0, 0, 0, 0]]


def study(row=None, gripper="as_is", host=(), **changes):
    options = {"gripper": gripper} | ({} if row is None else {"row": list(row)})
    return {
        "name": "robot",
        "host": {"type": "tests.robots:Robot", **dict(host)},
        "policies": {"constant": {"builtin": "tests.robots:Constant", "options": options}},
        "tasks": ["reach"],
        "scenes": 1,
        **changes,
    }
