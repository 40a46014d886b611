"""A host whose pictures show its state, so that a frame beside the wrong row is noticed."""

from dataclasses import replace

import numpy as np

import robotrial

TURN = robotrial.ActionMeaning.of(
    [
        robotrial.ActionGroup("arm", "joint_position", (-99, -99), 99, "deg", state="angles"),
        robotrial.ActionGroup.gripper(1, 0),
    ],
    rate_hz=20,
)
SIZES = {"top": (48, 64), "wrist": (33, 35)}


def grey(angle, camera):
    return 20 + 20 * angle if camera == "top" else 235 - 20 * angle


class Turntable(robotrial.Host):
    def offer(self):
        state = {"angles": 2, "gripper": 1, "battery": 1}
        signals = {"arm_force_n": "N"}
        return robotrial.Offer(tuple(SIZES), state, (TURN,), False, judges=True, signals=signals)

    def native_tasks(self):
        return [robotrial.NativeTask(name, f"turn it {name} =✓", 8) for name in ("left", "right")]

    def reset(self, scene, meaning):
        self.action, self.steps = np.array([0.0, scene.index, 0.0]), 0
        return robotrial.Start({"index": np.array([float(scene.index)])})

    def observe(self, cameras):
        angle = self.action[0]
        images = {c: np.full((*SIZES[c], 3), grey(angle, c), np.uint8) for c in cameras}
        state = {"angles": self.action[:2], "gripper": self.action[2:], "battery": np.ones(1)}
        signals, won = {"arm_force_n": 300.0 * (angle == 4)}, robotrial.Judgement(bool(angle >= 6))
        return robotrial.Observation(self.steps / 20, images, state, signals=signals, judgement=won)

    def step(self, action, cameras):
        self.action, self.steps = action.copy(), self.steps + 1
        return self.observe(cameras)


class Paying(Turntable):
    """Names its joints, and gives a reward only from its second scene on."""

    def offer(self):
        joints = ("pan.pos", "lift.pos")
        return replace(
            super().offer(), names={"angles": joints, "action": (*joints, "gripper.pos")}
        )

    def step(self, action, cameras):
        return replace(super().step(action, cameras), reward=2.0 if action[1] else None)


class Turner(robotrial.Policy):
    def __init__(self, speed):
        self.speed = speed

    def needs(self):
        return robotrial.Needs((TURN,), state=("angles",), rows=2)

    def act(self, query):
        angle, other = query.state["angles"]
        return [[angle + self.speed * row, other, 7.0] for row in (1, 2)]


def study(**keys):
    speeds = {"quick": 1, "slow": 0.5}
    policies = {
        n: {"builtin": f"{__name__}:Turner", "options": {"speed": s}} for n, s in speeds.items()
    }
    return {"host": {"type": f"{__name__}:Turntable"}, "policies": policies, "scenes": 2} | keys
