"""A carriage on a rail, which must reach a mark."""

import numpy as np

from robotrial_hosts.actions import ActionGroup, ActionMeaning
from robotrial_hosts.api import Host, Judgement, NativeTask, Observation, Offer, Start

STEP_M = 0.1
MOVE = ActionMeaning.of([ActionGroup("move", "pose_change", (-STEP_M,), (STEP_M,), "m")], 10)
RAIL_M = (-0.5, 1.5)


class Slider(Host):
    def __init__(self):
        self.position_m, self.mark_m, self.steps = 0.0, 1.0, 0

    def offer(self):
        state = {"position_m": 1, "mark_m": 1}
        return Offer(("scene",), state, (MOVE,), physical=False, judges=True)

    def native_tasks(self):
        return [NativeTask("reach_mark", "move to the mark", max_steps=20, max_scenes=16)]

    def reset(self, scene, meaning):
        self.position_m, self.mark_m, self.steps = 0.0, 0.25 + 0.05 * scene.index, 0
        return Start({"mark_m": np.array([self.mark_m])})

    def step(self, action, cameras):
        self.position_m = float(np.clip(self.position_m + action[0], *RAIL_M))
        self.steps += 1
        return self.observe(cameras)

    def observe(self, cameras):
        return Observation(
            self.steps / MOVE.rate_hz,
            {name: self._picture() for name in cameras},
            {"position_m": np.array([self.position_m]), "mark_m": np.array([self.mark_m])},
            judgement=Judgement(success=abs(self.mark_m - self.position_m) < 0.01),
        )

    def _picture(self):
        image, along_m = np.full((64, 128, 3), 230, np.uint8), np.linspace(*RAIL_M, 128)
        image[:, abs(along_m - self.mark_m) < 0.02] = (0, 160, 0)
        image[24:40, abs(along_m - self.position_m) < 0.06] = (0, 0, 200)
        return image
