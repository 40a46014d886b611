"""One VLABench episode, built and stepped as its evaluator does it."""

from __future__ import annotations

import copy
import math
from typing import Any, Mapping, Sequence
from unittest import mock

import mujoco
import numpy as np
from dm_control.rl.control import PhysicsError
from VLABench.envs import load_env
from VLABench.utils.register import register

from robotrial_hosts.api import Floats, Image, Judgement, Signal, Start
from robotrial_hosts.errors import Diverged
from robotrial_hosts.probe import Probe
from robotrial_hosts.simulator import globally_seeded, physics_of
from robotrial_hosts.vlabench import protocol, rules, tracks
from robotrial_hosts.vlabench.arm import Arm
from robotrial_hosts.vlabench.roles import roles_of

_BLOW_UPS = (PhysicsError, mujoco.FatalError, np.linalg.LinAlgError)


class Simulation:
    """`rivals` are a fixture's goals. They replace the episode's, and leave its start alone."""

    def __init__(
        self, task: str, episode: Mapping[str, Any], seed: int, rivals: Sequence[Sequence[str]]
    ) -> None:
        try:
            self.env = env = _settled(task, episode, seed)
        except _BLOW_UPS as error:
            raise Diverged(f"its physics blows up as it settles: {error}") from error
        self._episode, self._is_fixture = episode, bool(rivals)
        own, *places = rules.named(episode)
        words = tracks.KINDS[task].rule.words
        self._goals = {
            words.format(*names): _conditions(env.task, rules.aimed_at(episode, names[0]))
            for _, *names in rivals
        } or {
            rules.CONDITIONS[name]: condition
            for name, condition in zip(episode["conditions"], env.task.conditions.conditions)
        }
        self._arm = Arm(env)
        self._roles = roles_of(env.task, [goal[1] for goal in rivals] or [own], places)
        self._probe = Probe(env.physics.model.ptr, env.physics.data.ptr, self._roles)
        env.physics.step = self._substep
        self._look(closing=False, converged=True)
        if self.judgement.success and not rivals:
            self.close()
            raise Diverged("its goal holds as soon as it has settled")

    def start(self) -> Start:
        model, data = self.env.physics.model.ptr, self.env.physics.data.ptr
        # A fixed shelf or button has no joint.
        arrays = {"qpos": data.qpos, "qvel": data.qvel, "bodies": model.body_pos.ravel()}
        facts: dict[str, Any] = {"physics": physics_of(model), **self._roles.stored()}
        if not self._is_fixture:
            facts["instruction"] = tracks.instruction(self._episode)
        return Start({name: array.copy() for name, array in arrays.items()}, facts)

    def step(self, action: Floats) -> None:
        try:
            controls, converged = self._arm.controls(action)
            self.env.step(controls)
        except _BLOW_UPS as error:
            raise Diverged(f"VLABench's physics blew up: {error}") from error
        self._look(closing=action[-1] < 0.5, converged=converged)
        if self._probe.diverged:
            raise Diverged("VLABench's physics blew up: MuJoCo found the state unstable")

    def image(self, camera: str) -> Image:
        pixels = self.env.render(camera_id=protocol.CAMERAS[camera], **self.env.render_options)
        return np.array(pixels, order="C")

    def world(self) -> dict[str, Floats]:
        return self._world

    def close(self) -> None:
        del self.env.physics.step
        self.env.physics.free()

    def _substep(self) -> None:
        """dm_control's own step. Its second half discards the forces, so the probe goes between."""
        physics = self.env.physics
        with physics.check_invalid_state():
            mujoco.mj_step2(physics.model.ptr, physics.data.ptr)
            self._probe.sample()
            mujoco.mj_step1(physics.model.ptr, physics.data.ptr)

    def _look(self, closing: bool, converged: bool) -> None:
        env = self.env
        self.state, self._world = self._arm.state(), self._probe.world()
        self.signals: dict[str, Signal] = self._probe.read(bool(closing))
        # After the poses are read, since `above` overwrites its object's height with the pan's.
        goals = {words: bool(each.is_met(env.physics)) for words, each in self._goals.items()}
        self.judgement = Judgement((any if self._is_fixture else all)(goals.values()), goals)
        # The two scores are about the episode's own target, which a fixture need not ask for.
        progress = intention = math.nan
        if not self._is_fixture:
            progress = float(env.get_task_progress())
            intention = float(env.get_intention_score(threshold=protocol.INTENTION_M))
        self.signals.update(
            ik_converged=converged, progress_score=progress, intention_score=intention
        )


def _settled(task: str, episode: Mapping[str, Any], seed: int) -> Any:
    """An environment that never ends an episode: dm_control's next step would reset it."""
    config = {"task": copy.deepcopy(episode)}

    def never(*_: Any) -> bool:
        return False

    endless = mock.patch.object(register.load_task(task), "should_terminate_episode", never)
    with globally_seeded(seed), endless:
        env = load_env(task, episode_config=config, random_init=False, eval=False, run_mode="eval")
        env.random_state.seed(seed)
        # Textures that the first reset drew, and its change to the air's drag, need a second.
        env.reset()
    env.task.should_terminate_episode = never
    return env


def _conditions(task: Any, config: Mapping[str, Any]) -> Any:
    """VLABench's own conditions for a config, built without replacing the task's."""
    with mock.patch.dict(task.config["task"], conditions=config), mock.patch.object(
        task, "conditions"
    ):
        task.init_conditions()
        return task.conditions
