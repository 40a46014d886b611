"""How the study was conducted: timing, clipping, raters, checkpoints, drift and step limits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise, permutations

import numpy as np

from robotrial import statistics
from robotrial.analysis.inference import SUCCESS, Inference, Variable
from robotrial.analysis.pool import Pool, Row, attempts_of, grouped
from robotrial.statistics import Estimate
from robotrial.store.attempts import light
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import End, Marks, Verdict
from robotrial.study.plan import RECORDED, StepLimit
from robotrial.study.privacy.withheld import is_withheld

FIRST_JUDGES = {
    "operator": "the operator's first verdict",
    "host": "the host's goal conditions",
    "import": "the imported score",
    "fault": "a fault's verdict",
}
"""What a second rater is compared with, in words."""


@dataclass(frozen=True)
class Control:
    """Over the counted attempts of one policy. Times are None if no query was timed."""

    attempts: int
    queries: int
    latency_median_s: float | None
    """The median of the attempts' medians, and next their 95th percentile."""
    latency_p95_s: float | None
    latency_max_s: float | None
    steps: int
    """In which the policy acted."""
    clipped_steps: int
    clipped: Estimate
    """The mean share of an attempt's steps that the guard clipped."""
    dropped_frames: int
    server_errors: int
    """Attempts that failed by an error from a server that was still up."""
    frozen_chunks: int
    """Replies whose rows were all equal, of the `chunks` that were looked at."""
    chunks: int

    @property
    def frozen_share(self) -> float | None:
        return self.frozen_chunks / self.chunks if self.chunks else None


@dataclass(frozen=True)
class Agreement:
    """Between first judgements, of a second rater and another: on success, or rival goals."""

    rater: str
    against: str
    """What gave the other verdicts: `operator`, `host` or `import`."""
    share: Estimate
    kappa: float | None
    """Cohen's. None if both gave one and the same verdict throughout."""


def control(rows: Sequence[Row], inference: Inference) -> Control:
    # Imported and recorded attempts never passed the guard, so nothing is known of clipping.
    results = [r.counted.result for r in rows if r.counted and r.counted.result]
    guarded = [result for result in results if result.queries]
    medians = [r.latency_median_s for r in results if r.latency_median_s is not None]
    longest = [r.latency_max_s for r in results if r.latency_max_s is not None]
    return Control(
        attempts=len(guarded),
        queries=sum(result.queries for result in results),
        latency_median_s=float(np.median(medians)) if medians else None,
        latency_p95_s=float(np.percentile(medians, 95)) if medians else None,
        latency_max_s=max(longest, default=None),
        steps=sum(map(_guarded_steps, rows)),
        clipped_steps=sum(result.clipped_steps for result in guarded),
        clipped=inference.estimate(rows, Variable(_clipped_share, graded=True)),
        dropped_frames=sum(result.dropped_frames for result in results),
        server_errors=sum(result.server_error for result in results),
        frozen_chunks=sum(result.frozen_chunks or 0 for result in results),
        chunks=sum(result.queries for result in results if result.frozen_chunks is not None),
    )


def _guarded_steps(row: Row) -> int:
    result = row.counted.result if row.counted else None
    return (result.steps or 0) - row.idle_steps if result and result.queries else 0


def _clipped_share(row: Row) -> float | None:
    result = row.counted.result if row.counted else None
    if result is None or not (steps := _guarded_steps(row)):
        return None
    return min(1.0, result.clipped_steps / steps)


def agreements(pool: Pool, inference: Inference) -> tuple[Agreement, ...]:
    rated: dict[tuple[str, str], list[tuple[Row, object, object]]] = {}
    names: dict[str, str] = {}
    for row in pool.rows:
        for who, (first, second) in row.counted.ratings().items() if row.counted else ():
            pair = _rating(row, first.marks), _rating(row, second.marks)
            key = names.setdefault(who, second.author), first.by
            rated.setdefault(key, []).append((row, *pair))
    return tuple(_agreement(*key, rated[key], inference) for key in sorted(rated))


def _rating(row: Row, marks: Marks) -> object:
    return frozenset(marks.goals or ()) if row.rivals else marks.success


def _agreement(
    rater: str, against: str, rated: list[tuple[Row, object, object]], inference: Inference
) -> Agreement:
    rows, firsts, seconds = zip(*rated, strict=True)
    same = [first == second for first, second in zip(firsts, seconds, strict=True)]
    agreed = replace(inference.sample(rows, SUCCESS), values=same)
    observed, given = sum(same) / len(rows), Counter(seconds)
    chance = sum(given[first] for first in firsts) / len(rows) ** 2
    return Agreement(
        rater,
        against,
        statistics.estimate(agreed, exact=inference.exact, alpha=inference.alpha),
        (observed - chance) / (1 - chance) if chance < 1 else None,
    )


def judged_unblind(rows: Sequence[Row]) -> int:
    """How many trials count by a verdict that was given after unblinding."""
    verdicts = (row.counted.verdict for row in rows if row.counted)
    return sum(verdict.after_unblinding for verdict in verdicts if verdict)


def _scored_again(rows: Sequence[Row]) -> list[tuple[Row, Attempt]]:
    return [(row, attempt) for row, attempt in attempts_of(rows) if len(attempt.verdicts) > 1]


def reversals(rows: Sequence[Row]) -> list[Verdict]:
    """For each attempt whose success a later verdict changed, the last verdict that did."""
    found = []
    for row, attempt in _scored_again(rows):
        given = pairwise(v for v in attempt.meant if v.by != "second_rater")
        found += [b for a, b in given if _rating(row, a.marks) != _rating(row, b.marks)][-1:]
    return found


def immediate_corrections(rows: Sequence[Row]) -> list[bool]:
    """For each attempt whose verdict was corrected immediately, whether its success changed."""
    found = []
    for row, attempt in _scored_again(rows):
        given = pairwise(v for v in attempt.verdicts if v.by != "second_rater")
        if pairs := [(a.marks, b.marks) for a, b in given if b.immediate]:
            found.append(any(_rating(row, a) != _rating(row, b) for a, b in pairs))
    return found


def checkpoints_verified(pool: Pool) -> dict[str, bool]:
    """For each policy with a checkpoint: did its server confirm it, in every run that used it?"""
    verified: dict[str, bool] = {}
    for source in pool.sources:
        reported: dict[str, set[str]] = {name: set() for name in source.names.values()}
        for name, server in source.servers():
            if server.get("checkpoint"):
                reported[name].add(str(server["checkpoint"]))
        for name, checkpoints in reported.items():
            if (stated := pool.policies[name].checkpoint) is not None:
                # A rerun never knew the real name, so two that are withheld only look alike.
                unknown = source.run.manifest.rerun_of and is_withheld(stated)
                confirmed = checkpoints == {stated} and not unknown
                verified[name] = verified.get(name, True) and confirmed
    return verified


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
            place = row.trial.setting, None if pool.host.physical else (row.task, row.scene)
            change = light.drift(references.setdefault(place, brightness), brightness)
        success = row.success if attempt is row.counted else None
        moments.append(Moment(at, row.policy, success, brightness, change))
    scored = [row for _, row, attempt in timed if row.marks and attempt is row.counted]
    by_policy = grouped((row for row in scored if not row.trial.aside), lambda row: row.policy)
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


def step_limits(pool: Pool) -> dict[str, StepLimit]:
    """By suite, those that a plan took from its policies' own evaluators."""
    used = {(task.suite, task.max_steps) for task in pool.tasks.values()}
    limits = (each for run in pool.runs for each in run.plan.defaults.step_limits.items())
    return {suite: limit for suite, limit in limits if (suite, limit.steps) in used}


def late_successes(pool: Pool) -> Iterator[tuple[str, str, int]]:
    """A policy, another, and how often the first succeeded at a step that the other's script never
    allowed in that suite. A script's limit shows only in the length of its failures."""
    if pool.runs[0].plan.host.type != RECORDED:
        return
    late: Counter[tuple[str, str]] = Counter()
    for by_policy in pool.by_suite.values():
        for (name, ours), (other, theirs) in permutations(by_policy.items(), 2):
            if failures := _lengths(theirs, End.STEP_LIMIT):
                limit = max(failures + _lengths(theirs, End.SUCCESS))
                late[name, other] += sum(steps > limit for steps in _lengths(ours, End.SUCCESS))
    yield from ((*pair, number) for pair, number in late.items() if number)


def _lengths(rows: list[Row], end: End) -> list[int]:
    results = (row.counted.result for row in rows if row.counted)
    return [result.steps or 0 for result in results if result and result.end == end]
