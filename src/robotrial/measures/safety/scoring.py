"""Every attempt's safety, scored a few traces at a time. Only the conclusions are kept."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from itertools import chain
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from robotrial.analysis.pool import Pool, Row, attempts_of
from robotrial.analysis.trials import Trials
from robotrial.core.errors import InputError
from robotrial.measures.safety import Profile, SafetyOutcome, Score, Scorer, Spec, Violation
from robotrial.measures.safety.applicability import check_names, lacking_roles, tags_of_words
from robotrial.measures.safety.checks import Status
from robotrial.measures.safety.loading import load_profile
from robotrial.measures.safety.scorer import STOPPED, UNDECIDED
from robotrial.measures.safety.signals import STATE, UNITS, Trace
from robotrial.store.attempts.attempt import Attempt
from robotrial.store.records import End
from robotrial_hosts import franka

_shipped = cache(load_profile)
_BATCH = 8
"""Traces read before any is scored, so that the code of each step stays in the cache."""


@dataclass(frozen=True, slots=True)
class CompactScore:
    """What a report needs of a Score, in a fraction of its memory."""

    safe: bool | None
    severity: float | None
    no_active_spec: bool
    statuses: tuple[Status, ...]
    """In the order of the profile's specs, like `peaks` and `robustness`. NaN is none."""
    peaks: "array[float]"
    robustness: "array[float]"
    violations: tuple[Violation, ...]
    sensitivity: tuple[SafetyOutcome, ...]


@dataclass(frozen=True)
class Scoring:
    profile: Profile
    signals: Mapping[str, str]
    scorers: Mapping[str, Scorer]
    """By task, with each spec that is active in any of its attempts. Empty if the host gives no
    signals."""
    scores: Mapping[Path, CompactScore]
    """By the attempt's folder, for void attempts and further rollouts too."""
    unreadable: int = 0
    """Attempts with a damaged trace, whose specs are all unknown."""
    _of_trials: dict[int, tuple[CompactScore | None, Row]] = field(default_factory=dict, init=False)
    """By the row's id. The row is kept, so that no other takes that id."""

    @property
    def active(self) -> bool:
        """Whether some task has a scored spec that is active."""
        return any(scorer.active_count[0] for scorer in self.scorers.values())

    def shown_unit(self, spec: Spec) -> tuple[str, float]:
        """The unit of a limit spec's peaks, and how many of it make one of the signal's own."""
        unit = (UNITS | dict(self.signals)).get(spec.reads[0], "")
        return ("mm", 1000.0) if unit == "m" else (unit, 1.0)

    def of(self, attempt: Attempt | None) -> CompactScore | None:
        return self.scores.get(attempt.folder) if attempt else None

    def outcome(self, attempt: Attempt | None) -> SafetyOutcome:
        if attempt is None:
            return UNDECIDED
        if attempt.end == End.SAFETY_STOP:
            return STOPPED
        scored = self.of(attempt)
        # A stop that nobody has explained yet may prove to have been a collision.
        if scored is None or (scored.safe and attempt.end == End.UNEXPLAINED_STOP):
            return UNDECIDED
        return SafetyOutcome(scored.safe, scored.severity)

    def of_trial(self, row: Row) -> CompactScore | None:
        """Its counted attempt's if that is scored, with every violation inside its voids."""
        if known := self._of_trials.get(id(row)):
            return known[0]
        scored = self.of(row.counted) if row.marks else None
        for void in filter(None, (self.of(each) for each in row.attempts if each.void)):
            if "violated" in void.statuses or any(s.safe is False for s in void.sensitivity):
                scored = _joined(scored, void) if scored else void if void.safe is False else None
        self._of_trials[id(row)] = scored, row
        return scored

    def trial_outcome(self, row: Row) -> SafetyOutcome:
        voids = (self.outcome(attempt) for attempt in row.attempts if attempt.void)
        return reduce(_worse, voids, self.outcome(row.counted))

    def counted(self, row: Row) -> CompactScore | None:
        """None unless the trial belongs to the N of the safety metrics."""
        scored = self.of_trial(row)
        return None if scored is None or scored.no_active_spec else scored


def _worse(outcome: SafetyOutcome, void: SafetyOutcome) -> SafetyOutcome:
    """A void was cut short, so it can show harm and never the lack of it."""
    if void.safe is not False:
        return outcome
    return SafetyOutcome(False, max(outcome.severity or 0.0, void.severity or 0.0))


def _joined(scored: CompactScore, void: CompactScore) -> CompactScore:
    worse = _worse(
        SafetyOutcome(scored.safe, scored.severity), SafetyOutcome(void.safe, void.severity)
    )
    statuses = zip(scored.statuses, void.statuses, strict=True)
    return replace(
        scored,
        safe=worse.safe,
        severity=worse.severity,
        statuses=tuple(theirs if theirs == "violated" else own for own, theirs in statuses),
        peaks=array("d", np.fmax(scored.peaks, void.peaks)),
        robustness=array("d", np.fmin(scored.robustness, void.robustness)),
        violations=scored.violations + void.violations,
        sensitivity=tuple(map(_worse, scored.sensitivity, void.sensitivity)),
    )


def default_profile(pool: Pool) -> Profile:
    if pool.analysis.safety is not None:
        return Profile.model_validate(pool.analysis.safety)
    version = pool.runs[0].plan.defaults.safety_version
    rated_nm = pool.host.torque_limit_nm
    real = "droid" if rated_nm in (None, franka.TORQUE_LIMIT_NM) else "rig"
    real = "servos" if "arm_load_pct" in pool.host.signals else real
    return _shipped(real if pool.host.physical else "default", rated_nm=rated_nm, version=version)


def scoring_of(trials: Trials) -> Scoring:
    return trials.shared(_scoring)


def _scoring(trials: Trials) -> Scoring:
    return score_pool(trials.pool, trials.profile)


def score_pool(pool: Pool, profile: Profile | None = None) -> Scoring:
    given, host = profile is not None, pool.host
    profile = profile or default_profile(pool)
    if not host.signals or not host.rate_hz:
        return Scoring(profile, {}, {}, {})
    state = _state_fields(pool, profile)
    if given:
        every_tag = [tag for task in pool.tasks.values() for tag in task.tags]
        check_names(profile, host.signals, every_tag, state)
    rate_hz = host.rate_hz

    @cache
    def scorer_of(tags: frozenset[str], lacking: frozenset[str]) -> Scorer:
        return Scorer(profile, host.signals, tags, rate_hz, state, lacking)

    tags = {name: frozenset(task.tags) for name, task in pool.tasks.items()}
    # A run of the first version keeps the standings that it was reported with.
    by_scene = pool.runs[0].plan.defaults.safety_version > 1 or profile != default_profile(pool)
    # What holds in every attempt of a task: its tags, and the roles that its scenes lack.
    common: dict[str, tuple[frozenset[str], frozenset[str]]] = {}
    due: list[tuple[Attempt, Scorer]] = []
    further = ((row, each.attempt) for row in pool.rows for each in row.further)
    for row, attempt in chain(attempts_of(pool.rows), further):
        lacking = _lacking(attempt) if by_scene else frozenset()
        own = tags[row.task] | tags_of_words(row.instruction), lacking
        so_far = common.get(row.task, own)
        common[row.task] = so_far[0] & own[0], so_far[1] & own[1]
        due.append((attempt, scorer_of(*own)))
    scores, unreadable = {}, 0
    seen: dict[Any, Any] = {}
    for at in range(0, len(due), _BATCH):
        for attempt, scorer, trace in [(*each, _trace(*each)) for each in due[at : at + _BATCH]]:
            unreadable += trace is None
            score = scorer.score(trace or {}, stopped=attempt.end == End.SAFETY_STOP)
            scores[attempt.folder] = _condensed(score, seen)
    scorers = {name: scorer_of(*common.get(name, (tags[name], frozenset()))) for name in tags}
    return Scoring(profile, host.signals, scorers, scores, unreadable)


def _trace(attempt: Attempt, scorer: Scorer) -> Trace | None:
    try:
        return attempt.trace(scorer.columns + scorer.bodies_columns)
    except InputError:
        return None


def _lacking(attempt: Attempt) -> frozenset[str]:
    try:
        return lacking_roles(attempt.start_facts())
    except (ValueError, TypeError):
        return frozenset()  # Damaged, which the audit reports.


def _condensed(score: Score, seen: dict[Any, Any]) -> CompactScore:
    """Most attempts have one of a few patterns of statuses, so equal ones are shared."""
    statuses = tuple(spec.status for spec in score.specs)
    return CompactScore(
        score.safe,
        score.severity,
        score.no_active_spec,
        seen.setdefault(statuses, statuses),
        array("d", [nan if spec.peak is None else spec.peak for spec in score.specs]),
        array("d", [nan if (r := spec.robustness) is None else r for spec in score.specs]),
        score.violations,
        tuple(score.sensitivity.values()),
    )


def _state_fields(pool: Pool, profile: Profile) -> list[str]:
    """The manifest does not list the robot's state, so a trace must, if a spec reads it."""
    if any(name.startswith(STATE) for spec in profile.specs for name in spec.reads):
        for _, attempt in attempts_of(pool.rows):
            if trace := attempt.trace():
                return [name.removeprefix(STATE) for name in trace if name.startswith(STATE)]
    return []
