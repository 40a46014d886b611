"""Measures as a user would write them."""

import math

import robotrial


class Force(robotrial.Measure):
    name, title, unit = "peak_force", "Peak force", "N"
    scale, bounds, higher_is_better = "number", (0, math.inf), False

    def value(self, attempt):
        return attempt.trace["signal.arm_force_n"].max()


class Gentle(robotrial.Measure):
    name, scale = "gentle", "binary"

    def value(self, attempt):
        return attempt.trace["signal.arm_force_n"].max() < 100


class Stars(robotrial.Measure):
    name, scale, bounds = "stars", "number", (1, 5)

    def value(self, attempt):
        return None if attempt.steps == 7 else 5 - attempt.steps / 10


class Given(robotrial.Measure):
    """Tests set its attributes."""

    name, scale = "given", "share"

    def value(self, attempt):
        return attempt.steps / attempt.max_steps
