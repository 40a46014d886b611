"""The probe, attached to a built robosuite environment."""

from __future__ import annotations

from types import MethodType
from typing import Any, Callable

import mujoco
import numpy as np

from robotrial_hosts.api import Floats, Signal
from robotrial_hosts.errors import Diverged
from robotrial_hosts.probe import Probe, Roles
from robotrial_hosts.robosuite.arm import arm_of

_UNSATURATED = ("OSC_POSE", "OSC_POSITION", "JOINT_POSITION")
"""The controllers that keep their demand as it was before the actuators' limits."""
_SUBSTEPS = ("step", "step2")
"""The methods that end a substep. robosuite 1.5 splits one in two, around its controllers."""


class Tap:
    """Samples a probe after each of the environment's physics substeps, until detached.

    Displacement counts from the moment of attaching. A reset may replace the simulation, so
    detach before one and attach anew after it. With `feel`, `touched` says whether the robot has
    met anything else since, in any substep.
    """

    def __init__(self, env: Any, roles: Roles, feel: bool = False) -> None:
        # The environment is not kept, so a recorded script frees it when it would have.
        self._sim = env.sim
        sim, controller = env.sim, arm_of(env).controller
        joints = len(controller.joint_index) if controller.name in _UNSATURATED else 0
        self.probe = probe = Probe(sim.model._model, sim.data._data, roles, joints)
        self._closing = False
        self.substeps = 0
        """How many have been taken since the last reading."""
        self.touched = False
        model, data = sim.model._model, sim.data._data
        ours = model.body_rootid[model.geom_bodyid] == model.body(roles.robot).rootid[0]
        self._error: Exception | None = None
        self._replaced = {name: vars(sim).get(name) for name in _SUBSTEPS if hasattr(sim, name)}

        def sampling(name: str, substep: Callable[..., None]) -> Callable[..., None]:
            def sampled(stepped: Any, *args: Any, **kwargs: Any) -> None:
                if stepped is not sim:
                    getattr(type(stepped), name)(stepped, *args, **kwargs)
                    return
                substep(*args, **kwargs)
                self.substeps += 1
                try:
                    probe.sample(controller.torques if joints else None)
                    if feel and (ours[data.contact.geom1] != ours[data.contact.geom2]).any():
                        self.touched = True
                except Exception as error:
                    self._error = error

            return sampled

        for name in self._replaced:
            # As a method, it follows a deep copy of the simulation and does not step the original.
            setattr(sim, name, MethodType(sampling(name, getattr(sim, name)), sim))

    def step(self, env: Any, action: Floats, gripper: float) -> tuple[Any, bool, dict[str, Signal]]:
        """Steps the environment, and gives its observation, its `done` and the signals."""
        try:
            observed, _, done, _ = env.step(action)
        except (mujoco.FatalError, np.linalg.LinAlgError) as error:
            raise Diverged(f"the physics blew up: {error}") from error
        signals = self.read(gripper)
        if self.probe.diverged:
            raise Diverged("the physics blew up: MuJoCo found the state unstable")
        return observed, done, signals

    def read(self, gripper: float = 0.0) -> dict[str, Signal]:
        """The signals of the step just taken, in which the gripper was sent `gripper`.

        A failure to sample is raised here, so that it never cuts a step short.
        """
        if self._error is not None:
            raise self._error
        # robosuite goes by the sign alone, and a zero leaves the fingers' target where it is.
        if gripper != 0:
            self._closing = bool(gripper > 0)
        self.substeps = 0
        return self.probe.read(self._closing)

    def detach(self) -> None:
        for name, replaced in self._replaced.items():
            vars(self._sim).pop(name, None)
            if replaced is not None:
                setattr(self._sim, name, replaced)
