"""When things happen after Start, so that no script's start-up shows whose turn it is."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from robotrial.manual.keys import ScriptSettings
from robotrial.study.plan import PlanSettings

_JITTER = 0.15
"""Of the longest start-up: a random wait that hides how steady each script's own is."""
_SPARE, _SPARE_S = 0.1, 2.0
"""Of the longest start-up, and on top: how much slower than ever before a script may be."""


@dataclass(frozen=True)
class Timetable:
    """In seconds from Start. Only `launch_s` depends on the policy."""

    launch_s: float = 0.0
    """A quick script starts later, so that every policy begins to drive as late."""
    earliest_s: float = 0.0
    """Until then some script would not have started, so no word that the robot moves is taken."""
    latest_s: float = math.inf
    """From then the limit runs, though the operator has not said that the robot moves."""


def timetable(plan: PlanSettings, timed_s: Mapping[str, Sequence[float]], policy: str) -> Timetable:
    usual_s, slower_s = {}, 0.0
    for name, each in plan.policies.items():
        times_s = sorted(timed_s[name])
        # The longest is a first load from the disk, or one that the operator marked late.
        usual_s[name] = median(times_s[:-1] or [ScriptSettings.of(each).startup_s or 0.0])
        slower_s = max(slower_s, max(times_s, default=0.0) - usual_s[name])
    moves_s = max(usual_s.values()) * (1 + _JITTER * random.SystemRandom().random())
    return Timetable(
        launch_s=moves_s - usual_s[policy],
        earliest_s=moves_s - min(usual_s.values()),
        latest_s=moves_s * (1 + _SPARE) + slower_s + _SPARE_S,
    )
