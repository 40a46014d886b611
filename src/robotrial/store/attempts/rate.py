"""The rate of a policy's commands, by the host's own clock in the traces."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from robotrial.store.attempts.attempt import Attempt

TOLERANCE = 0.05


@dataclass(frozen=True)
class Rate:
    nominal_hz: float
    achieved_hz: float
    """The steps of all the attempts, over the time that they took."""
    longest_step_s: float

    @property
    def off(self) -> bool:
        return abs(self.achieved_hz / self.nominal_hz - 1) > TOLERANCE

    @classmethod
    def of(cls, attempts: Iterable[Attempt], nominal_hz: float) -> "Rate | None":
        """Of a real rig, from each first action on: the wait for that one slows no motion."""
        periods = [np.empty(0)]
        for attempt in attempts:
            # With no query, something other than our loop commanded the robot.
            if (result := attempt.result) and result.queries and result.steps:
                time_s = attempt.trace(["time_s"]).get("time_s", np.empty(0))
                periods.append(np.diff(time_s[1 : result.steps + 1]))
        periods_s = np.concatenate(periods)
        if not (total_s := float(periods_s.sum())) > 0:
            return None
        return cls(nominal_hz, len(periods_s) / total_s, float(periods_s.max()))
