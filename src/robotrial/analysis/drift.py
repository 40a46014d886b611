"""What changed as the study went on: the light, and each policy's success."""

from dataclasses import dataclass
from datetime import datetime

from robotrial.analysis.inference import SUCCESS, Inference
from robotrial.analysis.pool import Pool, Row, attempts_of, grouped
from robotrial.statistics import Estimate
from robotrial.store.attempts import light
from robotrial.store.attempts.attempt import Attempt


@dataclass(frozen=True, slots=True)
class Moment:
    """The start of one attempt."""

    at: datetime
    policy: str
    success: bool | None
    """None unless it counts and is scored."""
    brightness: float | None
    light_change: float | None
    """Relative to the reference, if it is large enough to warn of."""


@dataclass(frozen=True)
class Drift:
    moments: tuple[Moment, ...]
    """In order of time. Empty if no time is known."""
    halves: dict[str, tuple[Estimate, Estimate]]
    """Each policy's success in the earlier and the later half of its scenes of every task."""

    @property
    def light_changes(self) -> list[float]:
        return [each.light_change for each in self.moments if each.light_change is not None]


def drift(pool: Pool, inference: Inference) -> Drift:
    timed = _in_order(pool)
    references: dict[object, float] = {}
    moments = []
    for at, row, attempt in timed:
        change, brightness = None, attempt.opening.brightness
        if brightness is not None:
            # One lab has one light. A simulator's scenes may each have their own.
            place = None if pool.host.physical else (row.task, row.scene)
            change = light.drift(references.setdefault(place, brightness), brightness)
        success = row.success if attempt is row.counted else None
        moments.append(Moment(at, row.policy, success, brightness, change))
    scored = [row for _, row, attempt in timed if row.marks and attempt is row.counted]
    by_policy = grouped(scored, lambda row: row.policy)
    halves = {
        name: _halves(by_policy[name], inference) for name in pool.policies if name in by_policy
    }
    return Drift(tuple(moments), halves)


def _in_order(pool: Pool) -> list[tuple[datetime, Row, Attempt]]:
    """By time, but a run's attempts keep their numbers' order even if its clock was set back.
    An import's numbers follow its plan, and say nothing of time."""
    imports = {each.number for each in pool.sources if each.run.plan.host.type == "imported"}
    latest: dict[int, datetime] = {}
    timed = []
    for row, attempt in sorted(attempts_of(pool.rows), key=lambda each: each[1].number):
        if at := attempt.opening.started_at:
            latest[row.run] = at if row.run in imports else max(at, latest.get(row.run, at))
            timed.append((latest[row.run], (at, row, attempt)))
    return [each for _, each in sorted(timed, key=lambda each: each[0])]


def _halves(rows: list[Row], inference: Inference) -> tuple[Estimate, Estimate]:
    """Split within tasks, so that a hard task run last does not pass for drift."""
    earlier: list[Row] = []
    later: list[Row] = []
    for part in grouped(rows, lambda row: row.stratum).values():
        scenes = list(grouped(part, lambda row: row.unit or row.trial.id).values())
        middle = (len(scenes) + 1) // 2
        earlier += (row for scene in scenes[:middle] for row in scene)
        later += (row for scene in scenes[middle:] for row in scene)
    return inference.estimate(earlier, SUCCESS), inference.estimate(later, SUCCESS)
