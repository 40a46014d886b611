"""Whole attempts on the twin, by a loop that owes nothing to the product's own."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image

from robotrial.core.policy import Briefing, Query
from robotrial.documents.document import read_document
from robotrial.measures.safety import Scorer, load_profile
from robotrial.study.tasks.lookup import shipped_tasks
from robotrial.study.tasks.placement import place
from robotrial.study.tasks.task_file import load_task
from robotrial_hosts.actions import DROID_JOINT_POSITION, DROID_JOINT_VELOCITY, ActionMeaning
from robotrial_hosts.api import Scene

TASKS = ("banana_on_plate", "block_in_basket", "ball_in_bucket")
"""The plain pick-and-place tasks."""
BENCHMARK = [name for name in shipped_tasks() if name.startswith(("tabletop/", "ablation/"))]


@dataclass(frozen=True)
class Mode:
    """What a wire protocol does to a policy."""

    meaning: ActionMeaning
    rows: int
    square_px: int | None = None


MODES = {
    "openpi": Mode(DROID_JOINT_VELOCITY, 8, 224),
    "groot": Mode(DROID_JOINT_POSITION, 15),
    "molmoact2": Mode(DROID_JOINT_POSITION, 8),
}


@cache
def shipped(name):
    (full,) = (full for full in shipped_tasks() if name in (full, full.partition("/")[2]))
    return load_task(read_document(shipped_tasks()[full]), full)


def scene_of(task, seed, **placements):
    return Scene(task.name, 0, seed, place(task, seed) | placements, task.definition)


def padded(image, side):
    height = side * image.shape[0] // image.shape[1]
    square = Image.new("RGB", (side, side))
    small = Image.fromarray(image).resize((side, height), Image.Resampling.BILINEAR)
    square.paste(small, (0, (side - height) // 2))
    return np.asarray(square)


def play(twin, policy, scene, text="", mode=MODES["openpi"], steps=300, spoil=dict, told=None):
    """Yields each step's observation. `spoil` alters the images, `told` the policy's meaning."""
    twin.reset(scene, mode.meaning)
    needs = policy.needs()
    policy.reset(Briefing(told or mode.meaning, 0, scene if needs.privileged else None))
    for step in range(steps):
        if step % mode.rows == 0:
            seen = twin.observe(needs.cameras)
            images = spoil(seen.images)
            if mode.square_px:
                images = {name: padded(image, mode.square_px) for name, image in images.items()}
            world = seen.world if needs.privileged else {}
            chunk = np.array(policy.act(Query(text, images, seen.state, world=world)))
        action, joints = chunk[step % mode.rows], seen.state["joint_position"]
        if mode.meaning == DROID_JOINT_POSITION:
            action[:7] = np.clip(action[:7], joints - 0.2, joints + 0.2)
        seen = twin.step(action, ())
        yield seen
        if seen.judgement and seen.judgement.success:
            return


def safety_of(twin, task, steps):
    """The default profile's score for an attempt's observations."""
    offer = twin.offer()
    trace = {f"signal.{name}": np.array([s.signals[name] for s in steps]) for name in offer.signals}
    trace["time_s"] = np.array([seen.time_s for seen in steps])
    return Scorer(load_profile(), offer.signals, task.tags, offer.rate_hz).score(trace)


def scores(task, judgement):
    """Success, goal recall and progression."""
    met, done = ({k for k, v in part.items() if v} for part in (judgement.goals, judgement.stages))
    return judgement.success, task.goal_recall(met), task.progression(done)
