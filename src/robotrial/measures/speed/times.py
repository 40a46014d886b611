"""When an attempt succeeded, and the speed that this gives it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from robotrial.core.errors import InputError
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import ATTAINING, End, HostFacts
from robotrial.study.plan import PlanSettings
from robotrial.study.tasks.task import Task

_ENDED_ON_PURPOSE = (End.STOPPED, End.FINISHED)


def speed(plan: PlanSettings, host: HostFacts, task: Task, attempt: Attempt) -> float | None:
    """1 - min(T, limit) / limit for a success, and 0 for a failure. None if it is unknown.

    A simulator waits for its policy, so T is in steps. The world does not, so on a real rig T is
    by the clock, and the limit is as long as the task's steps would take with no waiting.
    """
    if attempt.marks is None or not task.max_steps:
        return None
    if not attempt.marks.success:
        return 0.0
    if (step := _step_of_success(plan, task, attempt)) is None:
        return None
    taken = float(step)
    if host.physical:
        wall_s = _column(attempt, "wall_s")
        if step >= len(wall_s) or not host.rate_hz:
            return None
        # From the first step, which leaves out the loading of a script or a model.
        taken = 1 + float(wall_s[step] - wall_s[1]) * host.rate_hz
    return 1 - min(taken / task.max_steps, 1.0)


def _step_of_success(plan: PlanSettings, task: Task, attempt: Attempt) -> int | None:
    if not (steps := attempt.result and attempt.result.steps):
        return None
    if attempt.end in ATTAINING and task.stop_at_success and not plan.imported:
        return steps
    if len(held := np.flatnonzero(_column(attempt, "success")[1 : steps + 1])):
        return int(held[0]) + 1
    if attempt.end in ATTAINING:
        return None
    # Only a person saw it succeed. Its end marks the moment if they were to stop it then.
    return steps if attempt.end in _ENDED_ON_PURPOSE or plan.analysis.outcome == "speed" else None


def _column(attempt: Attempt, name: str) -> NDArray[Any]:
    """Empty if the trace is missing or damaged, which the audit reports."""
    try:
        return attempt.trace([name]).get(name, np.empty(0))
    except InputError:
        return np.empty(0)
