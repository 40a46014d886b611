"""One LIBERO task's environment, kept across its trials."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any, Mapping
from unittest import mock

import mujoco
import numpy as np
from libero.libero.envs.env_wrapper import ControlEnv
from robosuite.utils.binding_utils import MjSim
from robosuite.utils.errors import RandomizationError

from robotrial_hosts.api import Floats, Judgement, Signal, Start
from robotrial_hosts.errors import Diverged, InputError, RigFault
from robotrial_hosts.libero import factors, protocol
from robotrial_hosts.libero.problem import Predicate, Problem, in_words
from robotrial_hosts.libero.roles import from_goal, roles_of
from robotrial_hosts.robosuite.cameras import Cameras
from robotrial_hosts.robosuite.tap import Tap
from robotrial_hosts.simulator import physics_of

_PLACEMENT_TRIES = 100


class Simulation:
    """Moves exactly as a newly built stock environment does, whatever ran in it before."""

    state: dict[str, Floats]
    signals: dict[str, Signal]
    judgement: Judgement

    def __init__(self, task_file: str, initial_states: Floats) -> None:
        self._initial_states = initial_states
        self._compiled: tuple[str, Any] = ("", None)
        with self._compiling_once():
            # Without `ignore_done`, robosuite refuses any step past its thousandth.
            self._wrapper = ControlEnv(
                task_file, use_camera_obs=False, has_offscreen_renderer=False, ignore_done=True
            )
        self.env = env = self._wrapper.env
        self._samplers = len(env.object_property_initializers)
        for name in env.observation_names.difference(protocol.STATE_OBSERVABLES):
            env.modify_observable(name, "enabled", False)
        self.cameras = Cameras(env, protocol.CAMERAS, protocol.IMAGE_PIXELS, mirrored=True)
        self.image = self.cameras.image
        self._problem = Problem.read(task_file)
        self._rivals: tuple[Predicate, ...] = ()
        self._roles = roles_of(env)
        self._tap = Tap(env, self._roles)

    def reset(
        self, index: int, seed: int, levels: Mapping[str, Any], rivals: tuple[Predicate, ...] = ()
    ) -> Start:
        """`rivals` are a fixture's goals. They replace the task's, and leave its start alone."""
        self._tap.detach()
        self._aim_at(rivals)
        self._place_fixtures(seed)
        factors.change_look(self.env.sim.model._model, levels)
        self.cameras.resize(int(levels["image_size"]))
        self._wrapper.set_init_state(self._initial_states[index])
        factors.move_arm(self.env, levels["arm_start_deg"], seed)
        self._tap = Tap(self.env, self._roles)
        try:
            for _ in range(protocol.SETTLING_STEPS):
                self.step(np.array(protocol.SETTLING_ACTION))
        except Diverged as error:
            raise RigFault(f"scene {index} did not settle: {error}") from error
        self._tap.detach()
        self._tap = Tap(self.env, self._roles)
        self.signals = self._tap.read()
        # The native loop looks for success only after a step of the policy's.
        self.judgement = Judgement(False, self.judgement.goals)

        model, data = self.env.sim.model, self.env.sim.data
        fixtures = [self.env.obj_body_id[name] for name in self.env.fixtures_dict]
        poses = np.hstack([model.body_pos[fixtures], model.body_quat[fixtures]])
        arrays = {"qpos": data.qpos.copy(), "qvel": data.qvel.copy(), "fixtures": poses.ravel()}
        facts = {"physics": physics_of(model), "roles": self._roles.facts(), "initial_state": index}
        return Start(arrays, facts)

    def step(self, action: Floats) -> None:
        observed, success, self.signals = self._tap.step(self.env, action, action[-1])
        self.state = protocol.state(observed)
        goal = self._rivals or self.env.parsed_problem["goal_state"]
        met = [success] if len(goal) == 1 else list(map(self.env._eval_predicate, goal))
        success = any(met) if self._rivals else success
        self.judgement = Judgement(bool(success), dict(zip(map(in_words, goal), map(bool, met))))

    def world(self) -> dict[str, Floats]:
        return self._tap.probe.world()

    def close(self) -> None:
        self._tap.detach()
        self.cameras.close()
        self._wrapper.close()

    def _aim_at(self, rivals: tuple[Predicate, ...]) -> None:
        if rivals == self._rivals:
            return
        for name in (name for goal in rivals for name in goal[1:]):
            if name not in self.env.object_states_dict:
                raise InputError(f"LIBERO's {self._problem.name} has no {name}; set another goal")
        problem = replace(self._problem, goal=rivals or self._problem.goal)
        self._roles, self._rivals = from_goal(self.env, problem, self._roles), rivals

    def _place_fixtures(self, seed: int) -> None:
        """Reset, which draws the places of cabinets and stoves: no initial state holds those."""
        # Each reset appends its drawers' samplers again, and each sampler draws a random number
        # before the fixtures do. Left to grow, the list makes a start depend on the resets before.
        del self.env.object_property_initializers[self._samplers :]
        self.env.seed(seed)
        with self._compiling_once():
            # The wrapper's own loop retries every error, Ctrl-C included, for ever.
            for _ in range(_PLACEMENT_TRIES):
                try:
                    self.env.reset()
                    return
                except RandomizationError:
                    continue
        raise RigFault(f"LIBERO could not place its objects in {_PLACEMENT_TRIES} tries")

    def _compiling_once(self) -> Any:
        """robosuite compiles the same XML at every reset, which takes seconds."""

        def from_xml_string(xml: str) -> Any:
            if xml != self._compiled[0]:
                self._compiled = xml, mujoco.MjModel.from_xml_string(xml)
            sim = MjSim(copy.copy(self._compiled[1]))
            # The stock renderer does this as it starts, and the solver's warm start remembers.
            sim.forward()
            return sim

        return mock.patch.object(MjSim, "from_xml_string", from_xml_string)
