"""A design from outside the core: one folder, and one line of registration.

The core's models take designs' keys as they are imported, so each case has a process of its own.
"""

import json
import subprocess
import sys
from collections import Counter

import pytest
from pydantic import BaseModel

from robotrial.study.keys import TrialKeys, with_keys

FILES = {
    "lamps/__init__.py": "",
    "lamps/keys.py": """
from robotrial.study.keys import PlanKeys, StudyKeys

class LampFile(StudyKeys):
    lamps: tuple[float, ...] = ()

class LampPlan(PlanKeys):
    lamps: tuple[float, ...] = ()
""",
    "lamps/plan.py": """
from lamps.keys import LampFile, LampPlan
from robotrial.study.design import Design, Level

class Lamps(Design):
    def freeze(self, study, plan):
        return LampPlan(lamps=LampFile.of(study.file).lamps).into(plan)

    def levels(self, plan, task, scene, instruction):
        return [
            Level(f"lamp_{x}", f"{instruction}, in the dark", {"lamp": x})
            if x < 1 else Level("", instruction)
            for x in LampPlan.of(plan).lamps
        ]
""",
    "room.py": """
import numpy as np
from robotrial_hosts.actions import DROID_JOINT_POSITION, JointLimits
from robotrial_hosts.api import Host, Judgement, NativeTask, Observation, Offer, Start
from robotrial_hosts.franka import HOME_RAD

class Room(Host):
    def offer(self):
        state = {"joint_position": 7, "gripper_position": 1}
        limits = JointLimits((-4.0,) * 7, (4.0,) * 7, 0.2)
        actions = (DROID_JOINT_POSITION,)
        return Offer((), state, actions, False, joint_limits=limits, judges=True)

    def native_tasks(self):
        return [NativeTask("read", "read the page", 2)]

    def reset(self, scene, meaning):
        self.lamp, self.steps = scene.levels.get("lamp", 1.0), 0
        return Start({"lamp": np.array([self.lamp])})

    def observe(self, cameras):
        state = {"joint_position": np.array(HOME_RAD), "gripper_position": np.zeros(1)}
        seen = Judgement(self.steps > 0 and self.lamp > 0.5)
        return Observation(self.steps / 15, {}, state, judgement=seen)

    def step(self, action, cameras):
        self.steps += 1
        return self.observe(cameras)
""",
}
REGISTERED = """
import json, sys
from robotrial.core import registry
registry.FEATURES += ("lamps",)
"""


@pytest.fixture
def with_lamps(tmp_path):
    """Runs a script, and gives its last line as JSON."""
    (tmp_path / "lamps").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def run(script):
        command = [sys.executable, "-c", REGISTERED + script]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run


def test_a_level_reaches_a_host_in_its_own_process_and_is_audited(with_lamps):
    found = with_lamps("""
import robotrial
from pathlib import Path
from robotrial.audit.audit import audit_run
from robotrial.audit.settings import plan_problems
from robotrial.store.run import read_run

host = {"type": "room:Room", "python": sys.executable}
keys = {"lamps": [1, 0.25], "command_hold": [1, 2], "scenes": 2, "video": False}
study = {"host": host, "policies": {"a": {"builtin": "idle"}}} | keys
assert robotrial.run(study, "run").complete
run = read_run(Path("run"))
dimmed = [t.model_copy(update={"levels": t.levels and {"lamp": 0.3}}) for t in run.plan.trials]
try:
    robotrial.run(study | {"lamps": [1, 0.5]}, "run")
except robotrial.InputError as error:
    refusal = str(error)
print(json.dumps({
    "trials": [(o.trial.condition, o.trial.instruction, o.marks.success) for o in run.outcomes()],
    "passed": not audit_run(Path("run")).failures,
    "tampered": list(plan_problems(run.plan.model_copy(update={"trials": dimmed}))),
    "refusal": refusal,
}))
""")
    assert Counter(map(tuple, found["trials"])) == {
        ("hold_1", "read the page", True): 2,
        ("hold_2", "read the page", True): 2,
        ("hold_1 + lamp_0.25", "read the page, in the dark", False): 2,
        ("hold_2 + lamp_0.25", "read the page, in the dark", False): 2,
    }
    assert found["passed"] and len(found["tampered"]) == 2
    assert "lamps: [1.0, 0.25] -> [1.0, 0.5]" in found["refusal"]


def test_its_levels_cross_with_others_and_its_plain_level_keeps_the_ids(with_lamps):
    found = with_lamps("""
from robotrial import InputError
from robotrial.study.plan import PlannedPolicy
from robotrial.study.schedule import freeze
from robotrial.study.study import read_study
from robotrial.study.tasks.lookup import find_tasks

def planned(task, **keys):
    study = read_study({"host": "twin", "tasks": task, "scenes": 2} | keys)
    policies = {"a": PlannedPolicy(kind="scripted", source="idle")}
    plan = freeze(study, policies, find_tasks(study, ()), attended=False)
    return {t.id: (t.condition, t.instruction, plan.tasks[t.task].asked(t.condition))
            for t in plan.trials}

try:
    planned("apple_in_pan", lamsp=[1])
except InputError as error:
    typo = str(error)
print(json.dumps({
    "typo": typo,
    "wordings": [planned("apple_in_pan"), planned("apple_in_pan", lamps=[1, 0])],
    "requests": [planned("choice", design="paired_requests", lamps=x) for x in ([], [1, 0])],
}))
""")
    assert "did you mean 'lamps'?" in found["typo"]
    for plain, crossed in (found["wordings"], found["requests"]):
        assert len(plain) > 2 and {key: crossed.pop(key) for key in plain} == plain
        assert sorted(crossed.values()) == sorted(
            [f"{name} + lamp_0.0", f"{text}, in the dark", goal]
            for name, text, goal in plain.values()
        )


def test_a_key_cannot_be_declared_twice():
    class Clashing(BaseModel):
        hold: int

    with pytest.raises(TypeError, match="the key 'hold' twice"):
        with_keys(TrialKeys)(Clashing)
