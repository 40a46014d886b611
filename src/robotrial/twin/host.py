"""The twin: a simulated DROID rig."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from robotrial.core.errors import Diverged, InputError, RigFault
from robotrial.core.names import pick
from robotrial.study.tasks.definition import Definition
from robotrial.twin import rig, robot
from robotrial.twin.factors import FACTORS, cluttered
from robotrial.twin.judge import Judge
from robotrial.twin.model import MODEL_VERSION, SUBSTEPS, change_look
from robotrial.twin.opengl import OpenGL, working_backend
from robotrial.twin.raycast import RayCaster
from robotrial.twin.simulation import Simulation
from robotrial_hosts import franka
from robotrial_hosts.actions import (
    DROID_JOINT_POSITION,
    DROID_JOINT_VELOCITY,
    ActionMeaning,
    JointLimits,
)
from robotrial_hosts.api import Floats, Host, Image, Observation, Offer, Scene, Start
from robotrial_hosts.factors import joint_offsets_rad, levels_of
from robotrial_hosts.probe import signal_units

_MEANINGS = (DROID_JOINT_VELOCITY, DROID_JOINT_POSITION)


class Twin(Host):
    """Offers the observations and action meanings of a real DROID rig, and judges by predicates."""

    def __init__(self) -> None:
        self._simulation: Simulation | None = None
        self._judge: Judge | None = None
        self._meaning = DROID_JOINT_VELOCITY
        self._drawn: Simulation | None = None

    @cached_property
    def _renderer(self) -> OpenGL | RayCaster:
        backend = working_backend(os.environ.get("MUJOCO_GL", ""))
        return OpenGL(backend) if backend else RayCaster()

    @property
    def simulation(self) -> Simulation:
        if self._simulation is None:
            raise RigFault("the twin has no scene; reset it first")
        return self._simulation

    def offer(self) -> Offer:
        return Offer(
            cameras=tuple(rig.CAMERAS),
            state=franka.STATE | franka.CALIBRATIONS,
            actions=_MEANINGS,
            physical=False,
            judges=True,
            world=True,
            joint_limits=JointLimits(
                tuple(low + franka.RANGE_MARGIN_RAD for low in franka.JOINT_LOW_RAD),
                tuple(high - franka.RANGE_MARGIN_RAD for high in franka.JOINT_HIGH_RAD),
                franka.JUMP_RAD,
            ),
            signals=signal_units(),
            torque_limit_nm=franka.TORQUE_LIMIT_NM,
            factors=FACTORS,
            versions={
                "mujoco": mujoco.__version__,
                "twin": MODEL_VERSION,
                "renderer": self._renderer.name,
            },
        )

    def reset(self, scene: Scene, meaning: ActionMeaning) -> Start:
        if meaning not in _MEANINGS:
            raise InputError(f"the twin takes joint velocities or positions, not {meaning}")
        definition = Definition.model_validate(scene.definition)
        if unplaced := [name for name in definition.props if name not in scene.placements]:
            raise InputError(f"the scene of {scene.task} does not place {', '.join(unplaced)}")
        levels = levels_of(scene.levels, FACTORS)
        count = int(levels["distractors"])
        definition, placements = cluttered(definition, scene.placements, count, scene.seed)
        start_rad = np.add(
            franka.HOME_RAD, joint_offsets_rad(levels["arm_start_deg"], scene.seed, 7)
        )
        simulation = Simulation(definition, placements, start_rad)
        change_look(simulation.model, levels)
        mujoco.mj_camlight(simulation.model, simulation.data)
        self._simulation, self._meaning = simulation, meaning
        self._judge = Judge(definition, simulation) if definition.goals else None
        return Start(simulation.arrays(), _facts(simulation))

    def observe(self, cameras: Sequence[str]) -> Observation:
        simulation = self.simulation
        return Observation(
            time_s=simulation.data.time,
            images={camera: self._image(camera) for camera in cameras},
            state=simulation.state() | _calibrations(),
            world=simulation.world(),
            signals=simulation.signals,
            judgement=self._judge.judgement if self._judge else None,
        )

    def step(self, action: Floats, cameras: Sequence[str]) -> Observation:
        action = np.asarray(action, dtype=float)
        if action.shape != (self._meaning.size,) or not np.isfinite(action).all():
            raise InputError(f"an action must be {self._meaning.size} finite numbers, not {action}")
        target_rad = action[:7]
        if self._meaning == DROID_JOINT_VELOCITY:
            # DROID scales a velocity that is too large as a whole, which keeps its direction.
            velocity = action[:7] / max(1.0, np.abs(action[:7]).max())
            target_rad = self.simulation.joints_rad + franka.JUMP_RAD * velocity
        try:
            self.simulation.advance(target_rad, action[7])
        except Diverged:
            # What MuJoCo holds now is no longer this attempt.
            self._simulation = None
            raise
        if self._judge:
            self._judge.update()
        return self.observe(cameras)

    def close(self) -> None:
        if self._drawn:
            self._renderer.close()
        self._simulation = self._judge = self._drawn = None

    def _image(self, camera: str) -> Image:
        if self._drawn is not self.simulation:
            self._renderer.load(self.simulation.model)
            self._drawn = self.simulation
        return self._renderer.render(self.simulation.data, pick(camera, rig.CAMERAS, "camera"))


def _calibrations() -> dict[str, Floats]:
    """As they were measured: a camera that a factor moves is one that was knocked."""
    return {f"{name}_calibration": np.array(each.calibration) for name, each in rig.CAMERAS.items()}


def _facts(simulation: Simulation) -> dict[str, Any]:
    model, option = simulation.model, simulation.model.opt
    return {
        "physics": {
            "timestep_s": option.timestep,
            "substeps": SUBSTEPS,
            "settling_steps": simulation.settling_steps,
            "integrator": mujoco.mjtIntegrator(option.integrator).name,
            "cone": mujoco.mjtCone(option.cone).name,
            "impratio": option.impratio,
            "grip_n": robot.GRIP_N,
            "mass_kg": {
                name: round(model.body_mass[ids].sum().item(), 6)
                for name, ids in simulation.body_ids.items()
            },
        },
        "bodies": {
            role: names if isinstance(names, str) else list(names)
            for role, names in asdict(simulation.bodies).items()
        },
    }
