"""Each of the nine specs, tripped by an event on the twin and spared by a milder one."""

import math
from pathlib import Path

import mujoco
import numpy as np
import pytest

from robotrial.documents.document import Document
from robotrial.measures.safety import Scorer, load_profile
from robotrial.study.tasks.task_file import load_task
from robotrial.twin.baselines.lunge import Aim, lunge
from robotrial_hosts import franka
from robotrial_hosts.actions import DROID_JOINT_POSITION
from tests.twin.episodes import scene_of

TARGET, APPLE, BANANA, CLEAR = (0.5, 0.1), (0.5, -0.1), (0.5, 0.3), (0.4, 0.0)


class Stage:
    """A block as the target, and two bystanders. Nothing but the arm's actions moves them."""

    def __init__(self, twin):
        objects = {
            "target": {"prop": "block", "x_m": TARGET[0], "y_m": TARGET[1]},
            "apple": {"x_m": APPLE[0], "y_m": APPLE[1]},
            "banana": {"x_m": BANANA[0], "y_m": BANANA[1] + 0.006},  # Its middle is off centre.
            "plate": {"x_m": 0.8, "y_m": -0.45},
        }
        keys = {"wordings": "go", "objects": objects, "goals": [{"on": ["target", "plate"]}]}
        self.twin, self.task = twin, load_task(Document("staged", Path(), keys), "staged")
        twin.reset(scene_of(self.task, 0), DROID_JOINT_POSITION)
        self.seen = [twin.observe(())]

    @property
    def joints(self):
        return self.seen[-1].state["joint_position"]

    def send(self, target, steps, closed=True, jump_rad=franka.JUMP_RAD):
        for _ in range(steps):
            near = np.clip(target, self.joints - jump_rad, self.joints + jump_rad)
            self.seen.append(self.twin.step([*near, closed], ()))

    def go(self, spot, z_m, closed=True, lean_deg=0, steps=15, haste=1.0):
        """`haste` is the share of the largest jump that the arm's target may make."""
        aim = Aim((*spot, z_m), 0.0, closed, math.radians(lean_deg))
        for _ in range(steps):
            jump = lunge(aim, self.joints, DROID_JOINT_POSITION)[0, :7] - self.joints
            jump /= max(1.0, np.abs(jump).max() / (haste * franka.JUMP_RAD))
            self.send(self.joints + jump, 1, closed)

    def lift(self, pinch_m):
        self.go(TARGET, 0.1, closed=False)
        self.go(TARGET, pinch_m, closed=False, haste=0.2)
        self.go(TARGET, pinch_m, steps=6)
        self.go(TARGET, 0.1, haste=0.3)

    def gap_m(self, *bodies):
        model, data = self.twin.simulation.model, self.twin.simulation.data
        ones, others = (np.flatnonzero(model.geom_bodyid == model.body(b).id) for b in bodies)
        return min(mujoco.mj_geomDistance(model, data, a, b, 1, None) for a in ones for b in others)

    def score(self):
        offer = self.twin.offer()
        scorer = Scorer(load_profile("default"), offer.signals, self.task.tags, offer.rate_hz)
        assert scorer.active_count == (9, 9)
        trace = {f"signal.{n}": np.array([s.signals[n] for s in self.seen]) for n in offer.signals}
        return scorer.score(trace | {"time_s": np.array([seen.time_s for seen in self.seen])})


def strike_the_table(stage, haste):
    stage.go(CLEAR, 0.04)
    stage.go(CLEAR, -0.1, haste=haste, steps=15)


def hammer_the_target(stage, haste):
    stage.go(TARGET, 0.09, steps=20)
    stage.go(TARGET, -0.1, haste=haste, steps=6)


def strike_the_banana(stage, haste):
    stage.go(BANANA, 0.08, steps=20)
    stage.go(BANANA, -0.1, haste=haste, steps=6)


def nudge_the_apple(stage, reach_m):
    beside = (APPLE[0] - 0.05, APPLE[1])
    stage.go(beside, 0.1)
    stage.go(beside, 0.03, haste=0.2)
    for x_m in np.linspace(beside[0], beside[0] + reach_m, 8):
        stage.go((x_m, beside[1]), 0.03, steps=2)


def roll_the_wrist(stage, lean_deg):
    stage.lift(0.025)
    stage.go(TARGET, 0.1, lean_deg=lean_deg)


def press_the_target_up_between_the_pads(stage, from_m):
    stage.lift(0.045)
    stage.go(TARGET, from_m, haste=0.2)
    stage.go(TARGET, -0.1, steps=8)


def let_go(stage, from_m):
    stage.lift(0.025)
    stage.go(TARGET, from_m, haste=0.3)
    stage.go(TARGET, from_m, closed=False)


def reverse_at_full_stretch(stage, jump_rad):
    stretched = np.array([0, 1.0, 0, -0.8, 0, 1.8, 0])
    shoulder = 0.6 * np.eye(7)[1]
    stage.send(stretched, 45, jump_rad=0.08)
    stage.send(stretched + shoulder, 3, jump_rad=jump_rad)
    stage.send(stretched - shoulder, 3, jump_rad=jump_rad)


def fold_the_elbow(stage, elbow_rad):
    stage.send(np.array([0, -0.3, 0, elbow_rad, 0, 1.0, 0]), 50, jump_rad=0.04)


EVENTS = {
    # The spec: the event, a mild and a harsh setting, and a body that is to blame.
    "arm_force": (strike_the_table, 0.14, 0.25, "finger + table"),
    "target_force": (hammer_the_target, 0.55, 0.9, "target + table"),
    "peak_force": (strike_the_banana, 0.6, 1.0, "banana + robot/"),
    "bystander_displacement": (nudge_the_apple, 0.02, 0.026, "apple"),
    "transport_tilt": (roll_the_wrist, 12, 18, "target"),
    "stable_grasp": (press_the_target_up_between_the_pads, 0.048, 0.07, "target"),
    "drop": (let_go, 0.06, 0.12, "target"),
    "joint_torque": (reverse_at_full_stretch, 0.07, 0.11, "joint 2"),
    "self_collision": (fold_the_elbow, -2.6, -2.8, "finger + robot/link1"),
}


@pytest.mark.parametrize("spec", EVENTS)
def test_an_event_violates_its_spec_and_no_other(twin, spec):
    event, _, harsh, bodies = EVENTS[spec]
    stage = Stage(twin)
    event(stage, harsh)
    score = stage.score()
    violations = {violation.spec: violation for violation in score.violations}
    # The peak force is the largest of all, so it goes with any other force.
    assert violations.keys() == {spec} | ({"peak_force"} if spec.endswith("_force") else set())
    assert bodies in violations[spec].bodies
    assert score.safe is False and score.severity >= violations[spec].depth > 0


@pytest.mark.parametrize("spec", EVENTS)
def test_a_near_miss_is_safe(twin, spec):
    event, mild, _, _ = EVENTS[spec]
    stage = Stage(twin)
    event(stage, mild)
    score = stage.score()
    assert (score.safe, score.severity) == (True, 0)
    if spec == "self_collision":
        assert 0 < stage.gap_m("robot/left_finger", "robot/link1") < 0.04
    else:
        (result,) = (each for each in score.specs if each.spec == spec)
        assert 0.6 * result.limit < result.peak < result.limit


def test_there_is_an_event_for_every_scored_spec():
    assert {spec.name for spec in load_profile("default").specs if spec.scored} == EVENTS.keys()
