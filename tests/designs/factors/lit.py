"""A host with factors, and policies whose outcomes under them can be worked out by hand."""

import json
from dataclasses import replace

import numpy as np

import robotrial
from robotrial.analysis.results import analyse
from robotrial.designs.factors.report import FactorsReport
from robotrial.reporting.summary import as_json, summary
from tests.fakes import Dial, Turner, dial_study


class Lit(Dial):
    """`light` dims the scene camera alone. `dud` does nothing, and `leaky` is not only visual."""

    levels = {}
    lamp = "on"

    def offer(self):
        factors = {
            "light": robotrial.Factor("the light", 1, 0, 2, visual=True),
            "weight_kg": robotrial.Factor("a load", 0, 0, 5, "kg"),
            "dud": robotrial.Factor("nothing", 0, 0, 1, visual=True),
            "leaky": robotrial.Factor("the look", 0, 0, 1, visual=True),
        }
        return replace(super().offer(), factors={} if self.physical else factors)

    def native_tasks(self):
        variant = {"variant": {"of": "dial/left", "factor": "pro", "level": "dark"}}
        own = robotrial.NativeTask("dark/left", "turn it", 20, ("turned",), definition=variant)
        return [*super().native_tasks(), own]

    def reset(self, scene, meaning):
        self.levels = dict(scene.levels) | ({"light": 0} if scene.task == "dark/left" else {})
        start = super().reset(scene, meaning)
        load = self.levels.get("weight_kg", 0) + self.levels.get("leaky", 0)
        return replace(start, arrays=start.arrays and {**start.arrays, "load": np.array([load])})

    def observe(self, cameras):
        light = self.levels.get("light", 1) * (0.3 if self.levels.get("lamp") == "off" else 1)
        shades = {"scene": int(120 * light) + self.steps, "wrist": 120 + self.steps}
        images = {name: np.full((32, 48, 3), shades[name], np.uint8) for name in cameras}
        return replace(super().observe(cameras), images=images)


class Bare(Lit):
    def native_tasks(self):
        return []


class Paying(Lit):
    """Its reward is how far the joint has turned."""

    def offer(self):
        return replace(super().offer(), rewards=True)

    def observe(self, cameras):
        return replace(super().observe(cameras), reward=float(self.joints[0]))


class Turned(robotrial.Measure):
    name, title, scale, higher_is_better = "turned", "Turning", "number", False

    def value(self, attempt):
        return 0.2 * float(attempt.trace["raw_action"][1:, 0].sum())


class Looker(Turner):
    """Turns while its camera's image is bright, and the faster the brighter."""

    def __init__(self, camera="scene", **needs):
        super().__init__(cameras=(camera,), **needs)
        self.camera = camera

    def act(self, query):
        shade = query.images[self.camera].mean()
        self.speed = shade / 150 if shade > 60 else 0
        return super().act(query)


class Panicky(Looker):
    """Keeps still while it can see, and otherwise drives its arm into the table."""

    def act(self, query):
        return np.tile([0, not query.images["scene"].any(), 0, 0, 0, 0, 0, 0], (4, 1)).astype(float)


def study(factors=None, physical=False, **changes):
    host = {"type": "tests.designs.factors.lit:Lit", "physical": physical}
    keys = {"host": host, "video": False} | ({"factors": factors} if factors else {})
    return dial_study(**keys | changes)


def reported(*runs):
    """summary.json, and the sentences on factors."""
    results = analyse(runs)
    part = results.of(FactorsReport)
    said = [*part.findings(), *part.cautions()] if part.present else []
    return json.loads(as_json(summary(results))), "\n".join(said)
