"""A script that reads the mark's place from the state."""

import numpy as np

import robotrial
from robotrial_slider.host import MOVE, STEP_M


class Approach(robotrial.Policy):
    def __init__(self, back_steps=0):
        self.back_steps, self.steps = back_steps, 0

    def needs(self):
        return robotrial.Needs(actions=(MOVE,), state=("position_m", "mark_m"), rows=1)

    def reset(self, briefing):
        self.steps = 0

    def act(self, query):
        self.steps += 1
        if self.steps <= self.back_steps:
            return [[-STEP_M]]
        return [np.clip(query.state["mark_m"] - query.state["position_m"], -STEP_M, STEP_M)]
