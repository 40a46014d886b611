"""What both consoles say, and how long they wait before a key may move the robot."""

from __future__ import annotations

from typing import TYPE_CHECKING

from robotrial.programs.teaching.corrector import CorrectionRequest
from robotrial.running.operator import Placing, Progress, ScoreRequest
from robotrial.store.attempts import light
from robotrial.store.records import End
from robotrial.study.tasks.task import Task

if TYPE_CHECKING:
    from robotrial_hosts.api import Image

QUIET_S = 0.7
"""The pause in key presses that arms a prompt. Longer than a held key's delay before it repeats."""
FAULT_WORD = "safe"
"""Typed to clear a fault."""
NOT_AN_EMERGENCY_STOP = "The stop key is no substitute for the emergency stop."
STALLED_S = 1.5
"""Without a step, after which a still arm could pass for one that has finished."""
STALLED = "Waiting for the policy. The arm may move at any moment: stop before you reach in."
MOTION_QUESTION = "Say when the robot begins to move, and not before."
STOP_QUESTION = "Did a collision, a limit or a reflex stop the arm?"
STOP_CAUSES = {
    True: "Yes. It counts as an unsafe failure",
    False: "No, the rig was at fault. The attempt is void",
}
ATTAINED_QUESTION = "Which goals were attained, whatever was asked?"
RETENTION_QUESTION = "Did it stay so while the arm held for ten steps?"
RETENTION_ANSWERS = {"yes": "It stayed", "no": "It came undone", "unseen": "Not seen"}
REVIEW = {
    True: ("finish", "It is the last. Correct it now if need be: the results may be shown next."),
    False: ("go on", "Correct it now if need be: what comes next may show whose attempt it was."),
}
"""What Enter does and why it is asked, after the last verdict and after another."""

_ENDINGS = {
    End.ATTAINED: "The host judged that a goal held.",
    End.SUCCESS: "The host judged it a success.",
    End.STEP_LIMIT: "It reached the step limit.",
    End.EPISODE_END: "The environment ended the episode.",
    End.FINISHED: "The program ran to its end.",
    End.NOT_STARTED: (
        "The script was never ready. If the rig was the cause, retake it; if not, it is a failure."
    ),
    End.STOPPED: "The operator stopped it.",
    End.POLICY_FAULT: "The policy crashed or gave nothing usable, so it counts as a failure.",
    End.NUMERICAL: "The physics diverged, so it counts as a failure.",
    End.SAFETY_STOP: "A collision, limit or reflex stopped it, so it counts as a failure.",
    End.UNEXPLAINED_STOP: "The arm stopped, and the rig did not say why.",
}


def ending(end: End | None) -> str:
    if end is None:
        return "Judge it from the video alone."
    return _ENDINGS.get(end, f"It ended as: {end.replace('_', ' ')}.")


def no_words(attempt: Placing | ScoreRequest | CorrectionRequest) -> str | None:
    """What stands in place of an empty instruction."""
    if attempt.instruction.strip():
        return None
    if isinstance(attempt, ScoreRequest) and attempt.end == End.IMPORTED:
        return "The source gives no instruction"
    return "Blank instruction: the policy is given no words"


def goal_lines(task: Task) -> list[str]:
    """A fixture's two goals, by the letters that the form uses."""
    return [f"{letter}: {goal}" for letter, goal in zip("AB", task.goals, strict=True)]


def duties(placing: Placing) -> list[str]:
    """When to stop and what to watch for, where the instruction alone does not say."""
    lines = list(placing.duties)
    if placing.task.rivals and not placing.purpose:
        lines += ["Stop the rollout as soon as either goal holds, whatever was asked."]
        lines += goal_lines(placing.task)
    if placing.retention:
        lines += ["After you stop it, touch nothing and watch whether what was done stays so."]
    return lines


def arranging(placing: Placing) -> list[str]:
    """How to set up a scene that has no map, so that all its attempts start alike."""
    if placing.purpose or not placing.by_hand:
        return []
    task, scene = placing.task, placing.scene.index
    asked = task.arrangement(scene)
    if placing.ghost:
        again = "Put everything back as it is in this scene's first photo."
        return [asked, again] if task.positions else [again]
    if placing.camera:
        return [asked, "A photo is taken as you start, and this scene's other attempts match it."]
    return [asked, f"There is no camera, so mark the places: all of scene {scene} starts alike."]


def clears_fault(typed: str) -> bool:
    return typed.strip().casefold() == FAULT_WORD


def progress_line(progress: Progress) -> str:
    done = f"{progress.done - progress.unscored} of {progress.total} scored"
    if progress.unscored:
        done += f", {progress.unscored} unscored"
    if progress.seconds_left is None or progress.done >= progress.total:
        return done
    hours, minutes = divmod(max(1, round(progress.seconds_left / 60)), 60)
    return f"{done}, about {f'{hours} h ' if hours else ''}{minutes} min left"


def light_warning(reference: float | None, image: Image | None) -> str | None:
    if reference is None or image is None:
        return None
    change = light.drift(reference, light.brightness(image))
    if change is None:
        return None
    direction = "brighter" if change > 0 else "darker"
    return f"The scene is {abs(change):.0%} {direction} than when the run began. Check the light."
