"""The interface of a measure that a user or another package adds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

Scale = Literal["binary", "share", "number"]


@dataclass(frozen=True)
class AttemptView:
    """What a measure sees of an attempt. It does not say whose the attempt is.

    Attributes:
        trace: The columns of its trace, as read-only arrays of `steps` + 1 rows: row 0 is the
            start, and row k has action k and the host as that action left it. The steps for which
            the arm holds still after a success are left out.
        steps: How many steps it took, at least 1.
        max_steps: Its task's step limit.
        rate_hz: The host's steps a second, if it has a rate.
        success: The verdict that stands. False for a fault or a void.
        end: Why it ended, as in the column `end_reason`.
        task: Its task's name.
    """

    trace: Mapping[str, NDArray[Any]]
    steps: int
    max_steps: int
    rate_hz: float | None
    success: bool
    end: str
    task: str


class Measure(ABC):
    """One more outcome of each trial, worked out from stored evidence whenever a report is made.

    ::

        class Effort(robotrial.Measure):
            name = "effort"
            title = "Effort"
            scale = "number"
            bounds = (0, math.inf)
            higher_is_better = False

            def value(self, attempt):
                return float(abs(attempt.trace["sent_action"][1:]).sum())

    A study asks for it with `analysis: {measures: [effort]}`, by its entry point in the group
    `robotrial.measures` or as `module:Class`. It then has a column in trials.csv and by_task.csv,
    estimates and corrected comparisons in summary.json, and a section of the report. Later
    reports find an entry point by themselves, but import a `module:Class` only if they are given
    `--measure module:Class`. Without the measure, a report says so and goes on.

    A trial that ends in a fault or a safety stop counts as the worst end of the scale or, where
    that end is unbounded, as the worst value that any policy had on its task, or its own if
    that is worse. A difference is claimed only if it also holds when its leader's voids are
    counted in that way.

    A failure that ends before its step limit, as by an operator's stop, is charged the most by
    which the rest of any longer rollout of its task worsened the value, up to the worst value on
    that task. To find that, `value` is also given the beginnings of those rollouts, as if they had
    been stopped there. A difference is claimed only if it also holds when only its leader is
    charged, so that no policy wins by another's charge.

    Attributes:
        name: Of its column and its keys: lower-case letters, digits and underscores.
        title: Heads its tables. By default it is made from the name.
        scale: "binary" for true or false, "share" for 0 to 1, or "number".
        bounds: The least and the most that a number can be. If either is infinite, the range is
            taken from the data, and an interval or a test needs 10 scenes. Finite ones may be at
            most 10 million apart.
        unit: Of a number, such as "m".
        higher_is_better: False for a cost or a harm.
    """

    name: str
    title: str = ""
    scale: Scale
    bounds: tuple[float, float] = (-math.inf, math.inf)
    unit: str = ""
    higher_is_better: bool = True

    @abstractmethod
    def value(self, attempt: AttemptView) -> float | None:
        """Its value for one attempt, or None if that cannot be known.

        An unknown is left out and counted, and is never taken for zero. So give a failure a value
        too, or a policy will be judged on its successes alone.
        """
