"""When a policy is asked, and how late it answers: in a study, in its plan, and in one trial."""

import math
from dataclasses import dataclass
from operator import not_
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, cast

from pydantic import Field

from robotrial.documents.model import AnyCase
from robotrial.study.keys import EntryKeys, PolicyKeys

if TYPE_CHECKING:
    from robotrial.study.plan import PlanSettings, Trial

STARVED = "starved"
"""The phase of a simulator's step in which the robot holds, as no action has come."""


class OverlapEntry(EntryKeys):
    goes_with: ClassVar = ("preset", "builtin", "lerobot")

    inference: Annotated[Literal["blocking", "async", "rtc"], AnyCase] = "blocking"
    """With `blocking` the robot waits for each reply. With `async` the next query is sent while it
    moves. `rtc` is `async` with real-time chunking, for a `lerobot` policy that has it."""
    latency_ms: Annotated[float, Field(ge=0, le=60_000)] = 0
    """How long each reply takes in a simulator's time. On a real rig it is a further delay."""


class OverlapPolicy(PolicyKeys):
    inference: Literal["async", "rtc"] | None = Field(default=None, exclude_if=not_)
    latency_ms: float | None = Field(default=None, exclude_if=not_)


@dataclass(frozen=True)
class Timing:
    """False for a trial that blocks and has no set latency, which this feature leaves alone."""

    inference: Literal["async", "rtc"] | None = None
    latency_s: float = 0.0

    @staticmethod
    def of(plan: "PlanSettings | None", trial: "Trial") -> "Timing":
        """A design varies the latency through the trial's level `latency_ms`."""
        if plan is None:
            return Timing()
        own = OverlapPolicy.of(plan.policies[trial.policy])
        level_ms = cast(float, (trial.levels or {}).get("latency_ms", 0))
        return Timing(own.inference, ((own.latency_ms or 0) + level_ms) / 1000)

    def __bool__(self) -> bool:
        return bool(self.inference or self.latency_s)


def whole_steps(seconds: float, rate_hz: float) -> int:
    """Rounded up, though not for the error of the product itself."""
    return math.ceil(seconds * rate_hz - 1e-9)
