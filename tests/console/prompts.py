"""Prompts for a scripted caller to put to a console, and the thread that it calls from."""

import threading
import time
from concurrent.futures import Future

import numpy as np

from robotrial.programs.teaching.corrector import CorrectionRequest
from robotrial.programs.transcript import Call as ToolCall
from robotrial.programs.transcript import Transcript
from robotrial.running.operator import Clearance, Placing, ScoreRequest
from robotrial.store.records import End
from robotrial.study.plan import PlannedScene
from robotrial.study.tasks.definition import Definition, TaskObject
from robotrial.study.tasks.task import Task, Wording
from robotrial_hosts.api import Observation

PATIENCE_S = 60
HOME = Clearance("Send the arm home", "Check that its way is clear.")
FAULT = Clearance("Send the arm home", "Check that its way is clear.", "the wrist camera is lost")

PLACEMENTS = {"plate": (0.5, 0.2, 0.0), "banana": (0.4, -0.2, 0.5236), "apple": (0.6, -0.05, 1.0)}
_OBJECTS = [
    TaskObject(name=name, prop=name, x_m=(x, x), y_m=(y, y), yaw_deg=(0, 0))
    for name, (x, y, _) in PLACEMENTS.items()
]
TASK = Task(
    name="kitchen/fruit",
    wordings=(Wording(text="put the fruit on the plate"),),
    max_steps=900,
    goals=("banana on plate", "apple on plate"),
    rubric=(
        ("reach banana", "grasp banana", "release banana"),
        ("reach apple", "grasp apple", "release apple"),
    ),
    any_order=True,
    definition=Definition(objects=tuple(_OBJECTS)).model_dump(mode="json"),
)
BARE_TASK = Task(name="wave", wordings=(Wording(text="wave"),), max_steps=50)


def placing(**changes):
    usual = {
        "code": "K7QD",
        "task": TASK,
        "scene": PlannedScene(task=TASK.name, index=3, seed=1, placements=PLACEMENTS),
        "instruction": "put the fruit on the plate",
        "policy": None,
        "camera": "scene",
        "ghost": None,
        "brightness": None,
    }
    return Placing(**usual | changes)


def scoring(**changes):
    usual = {
        "code": "K7QD",
        "task": TASK,
        "instruction": "put the fruit on the plate",
        "policy": None,
        "end": End.STEP_LIMIT,
        "video": None,
        "can_succeed": True,
        "can_retake": True,
    }
    return ScoreRequest(**usual | changes)


def correcting(calls=2, **changes):
    moves = [
        ToolCall(step=step, line=2, tool="move_by", arguments={"offset": [0, 0, 0.1234567]})
        for step in range(calls - 1)
    ]
    transcript = Transcript(
        program='print("<b>hi</b>")\nmove_by([0, 0, 0.1234567])\ngrasp_pose("pear")\n',
        calls=(*moves, ToolCall(step=90, line=3, tool="grasp_pose", error="no pear is in view")),
        printed="<b>hi</b>\x1b[2J\n",
        error="line 3: RuntimeError: no pear is in view",
        corrections=("Look first.",),
    )
    usual = {
        "code": "K7QD-1",
        "task": TASK,
        "instruction": "put the fruit on the plate",
        "policy": None,
        "participant": "P2",
        "end": End.POLICY_FAULT,
        "video": None,
        "transcript": transcript,
        "left": 4,
        "budget": 5,
        "blinded": True,
    }
    return CorrectionRequest(**usual | changes)


def grey(level=100, size=(72, 128)):
    images = {
        "wrist": np.zeros((*size, 3), np.uint8),
        "scene": np.full((*size, 3), level, np.uint8),
    }
    return Observation(0.0, images, {})


def roll_out(operator, about=None):
    """Places, then steps until stopped. Returns the number of steps taken."""
    operator.place(about or placing(), grey)
    for step in range(100 * PATIENCE_S):
        if operator.watch(step, grey()):
            return step
        time.sleep(0.01)
    raise AssertionError("the rollout was never stopped")


class Call(Future):
    """A blocking call on a thread of its own, which a failed test may leave behind."""

    def __init__(self, function, *arguments):
        super().__init__()

        def work():
            try:
                self.set_result(function(*arguments))
            except BaseException as error:
                self.set_exception(error)

        threading.Thread(target=work, daemon=True).start()

    def result(self, timeout=PATIENCE_S):
        return super().result(timeout)


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.03)
    return value
