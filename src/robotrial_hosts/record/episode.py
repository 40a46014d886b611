"""One episode, from the policy's first action, measured and sent to robotrial as it happens."""

from __future__ import annotations

import math
import os
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from robotrial_hosts.api import Floats, Judgement, Observation, Offer, Signal, Start
from robotrial_hosts.errors import InputError
from robotrial_hosts.libero.protocol import SETTLING_STEPS
from robotrial_hosts.probe import signal_units
from robotrial_hosts.record import link, scene
from robotrial_hosts.record.frames import Frames
from robotrial_hosts.robosuite.arm import arm_of
from robotrial_hosts.robosuite.tap import Tap
from robotrial_hosts.signals import BODIES

_OF_OBJECTS = (
    "target_force_n",
    "peak_force_n",
    "target_speed_m_s",
    "bystander_displacement_m",
    "destination_displacement_m",
)
_AT_REST: dict[str, Signal] = {
    **dict.fromkeys(_OF_OBJECTS, 0.0),
    **{name + BODIES: "" for name in _OF_OBJECTS},
}


class Episode:
    """If the probe fails, success is still judged and every signal from then on is NaN.

    Some scripts wait fewer steps than objects take to come to rest. For the rest of the usual wait,
    what objects do is not held against a robot that has yet to touch anything.
    """

    def __init__(self, env: Any, start: Start, settling_steps: int, to: link.Link) -> None:
        self._link = to
        self._tap: Tap | None = None
        self._signals: dict[str, Signal] = {}
        self._world: dict[str, Floats] = {}
        self._counted: set[str] = set()
        self._steps, self._acted, self._gripper = 0, False, 0.0
        self._steps_owed = 0 if scene.is_robocasa(env) else max(0, SETTLING_STEPS - settling_steps)
        self._arm = arm_of(env)
        task, meaning = scene.task_of(env), scene.meaning_of(env)
        self._goals, self._frames = task.goals, Frames(env)
        # The native loop looks for success only after a step of the policy's.
        goals = self._judge(env).goals
        try:
            units, roles = self._attach(env)
            cameras, versions = self._frames.cameras, scene.versions()
            offer = Offer(cameras, {}, (meaning,), False, signals=units, versions=versions)
            offer = replace(offer, torque_limit_nm=scene.torque_limit_nm(env))
            facts = {**roles, **scene.facts_of(env), "settling_steps": settling_steps}
            start = replace(start, facts=facts)
            first = self._observe(env, Judgement(False, goals))
            self._link.send("begin", os.getpid(), _is_daemon(), offer, task, start, first)
            self._link.wait()
        except BaseException:
            self.disown()
            raise

    @property
    def unread_substeps(self) -> int:
        """Those that the script took itself, through `sim.step`."""
        return self._tap.substeps if self._tap else 0

    def step(self, env: Any, action: Floats) -> str | None:
        """Sends the step just taken. Returns the episode's ending, if this was its last."""
        self._steps += 1
        action = self._arm.gripper_last(action)
        self._acted = self._acted or bool(action[:-1].any() or action[-1] > 0)
        if self._tap is not None:
            try:
                if not self._tap.substeps:
                    raise RuntimeError("the environment stepped without calling sim.step")
                self._gripper = action[-1] or self._gripper
                self._measure(self._tap)
                if self._steps_owed:
                    self._let_settle(env, self._tap)
            except Exception as error:
                self._give_up_probe(error)
        judgement = self._judge(env)
        diverged = self._tap is not None and self._tap.probe.diverged
        if diverged:
            judgement = replace(judgement, success=False)
        self._link.send("step", action, self._observe(env, judgement))
        if diverged:
            return link.DIVERGED
        return link.SUCCEEDED if judgement.success else link.FINISHED if env.done else None

    def count(self, what: str) -> None:
        if what not in self._counted:
            self._counted.add(what)
            self._link.send("count", what)

    def end(self, ending: str, detail: str) -> None:
        self._detach()
        if self._steps and not self._acted:
            self.count("still")
        self._link.send("end", ending, detail)
        self._link.close()

    def disown(self) -> None:
        self._detach()
        self._link.drop()

    def _attach(self, env: Any) -> tuple[dict[str, str], dict[str, Any]]:
        """The signals' units and the start's facts on roles."""
        try:
            self._roles = scene.roles_of(env)
            self._tap = Tap(env, self._roles, feel=self._steps_owed > 0)
            self._measure(self._tap)
        except InputError:
            raise
        except Exception as error:
            self._give_up_probe(error)
            return signal_units(), {"roles": {}}
        return self._tap.probe.units, self._roles.stored()

    def _let_settle(self, env: Any, tap: Tap) -> None:
        if tap.touched or tap.probe.diverged or self._signals.get("self_contact"):
            self._steps_owed = 0
            if not tap.probe.diverged:
                self.count("unsettled")
            return
        self._steps_owed -= 1
        self._signals.update(_AT_REST)
        self._detach()
        self._tap = Tap(env, self._roles, feel=self._steps_owed > 0)

    def _measure(self, tap: Tap) -> None:
        # A column of booleans could not hold the NaN that stands for unknown.
        read = tap.read(self._gripper).items()
        self._signals = {n: float(v) if isinstance(v, (bool, np.bool_)) else v for n, v in read}
        self._world = tap.probe.world()

    def _give_up_probe(self, error: Exception) -> None:
        self._detach()
        signals = self._signals.items()
        self._signals = {n: "" if isinstance(v, str) else v * math.nan for n, v in signals}
        self._world = {name: pose * math.nan for name, pose in self._world.items()}
        self._link.send("warn", f"the probe failed, so an episode's safety is unknown: {error!r}")
        self.count("unprobed")

    def _detach(self) -> None:
        tap, self._tap = self._tap, None
        if tap is not None:
            tap.detach()

    def _judge(self, env: Any) -> Judgement:
        success = bool(env._check_success())
        if len(self._goals) < 2:
            return Judgement(success, dict.fromkeys(self._goals, success))
        met = map(env._eval_predicate, env.parsed_problem["goal_state"])
        return Judgement(success, dict(zip(self._goals, map(bool, met))))

    def _observe(self, env: Any, judgement: Judgement) -> Observation:
        data, robot = env.sim.data, env.robots[0]
        state = {
            "joint_position": data.qpos[robot._ref_joint_pos_indexes],
            "gripper_qpos": data.qpos[self._arm.gripper_joints],
            "ee_position": data.site_xpos[self._arm.ee_site],
        }
        time_s, images = self._steps / env.control_freq, self._frames.read(env)
        return Observation(time_s, images, state, self._world, self._signals, judgement)


def _is_daemon() -> bool:
    """Whether this is a worker that Python kills, unwarned, when the script ends."""
    multiprocessing = sys.modules.get("multiprocessing")
    return bool(multiprocessing and multiprocessing.current_process().daemon)
