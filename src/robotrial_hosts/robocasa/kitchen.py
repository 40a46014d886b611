"""One scene of one RoboCasa task, built and under the probe."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Iterator
from unittest import mock

import numpy as np
from robocasa.models.fixtures import counter
from robocasa.utils.env_utils import create_env
from robosuite.utils.binding_utils import MjSim

from robotrial_hosts.api import Floats, Judgement, Start
from robotrial_hosts.robocasa import protocol
from robotrial_hosts.robocasa.roles import roles_of
from robotrial_hosts.robosuite.cameras import Cameras
from robotrial_hosts.robosuite.start import start_of
from robotrial_hosts.robosuite.tap import Tap
from robotrial_hosts.simulator import physics_of


class Kitchen:
    """The first episode of a new stock environment with this seed.

    A stock environment carries fixtures and timers over from one episode to the next, and builds
    its whole model again at every reset, so there is nothing to gain by keeping one.
    """

    def __init__(self, task: str, split: str, seed: int) -> None:
        np.random.seed(seed)
        self.env = env = create_env(task, split=split, seed=seed)
        env.use_camera_obs = env.has_offscreen_renderer = False
        with _as_if_rendering(), _counters_in_order():
            observed = env.reset()
        self.cameras = Cameras(env, protocol.CAMERAS, protocol.IMAGE_PIXELS, mirrored=False)
        self.cameras.catch_up()
        self.image = self.cameras.image
        roles = roles_of(env)
        self._tap = Tap(env, roles)
        self.state, self.signals = protocol.state(observed), self._tap.read()
        # The native loop looks for success only after a step of the policy's.
        self.judgement = Judgement(False)
        facts = {"physics": physics_of(env.sim.model), **roles.stored(), **protocol.facts(env)}
        self.start = Start(start_of(env).arrays, facts)

    def step(self, row: Floats) -> None:
        action = protocol.native_action(row, self.env.robots[0].composite_controller)
        gripper = 1.0 if protocol.closes(row) else -1.0
        observed, _, self.signals = self._tap.step(self.env, action, gripper)
        self.state = protocol.state(observed)
        self.judgement = Judgement(bool(self.env._check_success()))

    def world(self) -> dict[str, Floats]:
        return self._tap.probe.world()

    def close(self) -> None:
        self._tap.detach()
        self.cameras.close()
        self.env.close()


@contextmanager
def _as_if_rendering() -> Iterator[None]:
    """The stock renderer runs `forward` as it starts, and the solver's warm start remembers."""
    stock = MjSim.from_xml_string

    def from_xml_string(xml: str) -> Any:
        sim = stock(xml)
        sim.forward()
        return sim

    with mock.patch.object(MjSim, "from_xml_string", from_xml_string):
        yield


def _counters_in_order() -> Any:
    """A counter draws a region from a `set` of XML elements, whose order is their addresses'."""
    return mock.patch.object(counter, "set", dict.fromkeys, create=True)
