"""Trials, attempts and verdicts as flat records, for spreadsheets and data frames."""

from collections.abc import Iterator

from robotrial.analysis.pool import Pool, Row, attempts_of
from robotrial.designs.corrections.analysis import fate
from robotrial.measures.reward.analysis import KINDS, TrialRewards
from robotrial.measures.safety.scoring import Scoring
from robotrial.programs.report.analysis import Programs
from robotrial.store.attempts.attempt import Attempt
from robotrial.study.plan import Practised

Value = str | int | float | bool | None
Record = tuple[Value, ...]

HELP: dict[str, type] = {
    "privileged": bool,
    "practice_budget": int,
    "practice_rollouts": int,
    "practice_corrections": int,
    "library_sha256": str,
}
"""What stands beside a policy's scores on a task."""
TRIALS: dict[str, type] = {
    "trial_id": str,
    "policy": str,
    "task": str,
    "scene": int,
    "scene_hash": str,
    "condition": str,
    "instruction": str,
    "seed": int,
    "status": str,
    "attempts": int,
    "end_reason": str,
    "steps": int,
    "success": bool,
    "goal_recall": float,
    "progression": float,
    "safe": bool,
    "severity": float,
    "failure_mode": str,
    "attempt": str,
    "scene_label": str,
    "run": int,
    "retained": bool,
    "attained": str,
    "distinct_scene": int,
    "wording": str,
    "participant": str,
    "corrections": int,
    "follow_up": str,
    **HELP,
    "charged_voids": int,
    "reward": float,
    **dict.fromkeys(KINDS, float),
    "count_of": int,
}
ATTEMPTS: dict[str, type] = {
    "attempt": str,
    "trial_id": str,
    "policy": str,
    "task": str,
    "scene": int,
    "counted": bool,
    "void": bool,
    "end_reason": str,
    "detail": str,
    "started_at": str,
    "steps": int,
    "duration_s": float,
    "queries": int,
    "latency_median_s": float,
    "latency_max_s": float,
    "clipped_steps": int,
    "dropped_frames": int,
    "brightness": float,
    "success": bool,
    "safe": bool,
    "severity": float,
    "prompt_tokens": int,
    "completion_tokens": int,
    "writing_s": float,
    **dict.fromkeys(KINDS, float),
}
CORRECTIONS: dict[str, type] = {
    "attempt": str,
    "trial_id": str,
    "policy": str,
    "task": str,
    "scene": int,
    "participant": str,
    "round": int,
    "correction": str,
    "by": str,
    "author": str,
    "broke_blinding": bool,
    "void_rollouts": int,
    "end_reason": str,
    "success": bool,
    "safe": bool,
    "severity": float,
    "prompt_tokens": int,
    "completion_tokens": int,
    "writing_s": float,
}
VERDICTS: dict[str, type] = {
    "attempt": str,
    "trial_id": str,
    "policy": str,
    "by": str,
    "author": str,
    "at": str,
    "reason": str,
    "after_unblinding": bool,
    "counts": bool,
    "success": bool,
    "goal_recall": float,
    "progression": float,
    "failure_mode": str,
    "note": str,
}
VIOLATIONS: dict[str, type] = {
    "attempt": str,
    "trial_id": str,
    "policy": str,
    "task": str,
    "scene": int,
    "counted": bool,
    "spec": str,
    "first_step": int,
    "peak_step": int,
    "duration_s": float,
    "peak": float,
    "limit": float,
    "unit": str,
    "depth": float,
    "bodies": str,
}
ATTAINED: dict[tuple[bool, ...], str] = {
    (True, False): "A",
    (False, True): "B",
    (True, True): "both",
    (False, False): "neither",
}
_UNPRACTISED = Practised()
_RESULT_FIELDS = list(ATTEMPTS)[10:17]
_VIOLATION_FIELDS = list(VIOLATIONS)[6:]


def trials(pool: Pool, scoring: Scoring) -> Iterator[Record]:
    distinct: dict[str | None, int] = {}
    rewards = TrialRewards(pool)
    for row in pool.rows:
        trial, attempt, marks = row.trial, row.counted, row.marks
        safety = scoring.trial_outcome(row)
        yield (
            *_place(row),
            attempt.opening.scene_hash if attempt else None,
            trial.condition,
            row.instruction,
            trial.seed,
            row.status,
            len(row.attempts),
            attempt.end.value if attempt else None,
            attempt.result.steps if attempt and attempt.result else None,
            *((row.success, marks.goal_recall, marks.progression) if marks else [None] * 3),
            safety.safe,
            safety.severity,
            marks.failure_mode if marks else None,
            attempt.folder.name if attempt else None,
            row.scene_label or None,
            row.run,
            row.retained,
            ATTAINED.get(row.attained) if marks else None,
            distinct.setdefault(row.unit, len(distinct)) if pool.has_fixtures else None,
            trial.instruction,
            row.participant,
            *((len(row.follow_up.rounds), fate(row.follow_up)) if row.follow_up else (None, None)),
            *help_given(pool, row.policy, row.task),
            len(row.charged),
            *map(rewards.of(row).get, (rewards.compared, *KINDS)),
            row.count_of,
        )


def help_given(pool: Pool, policy: str, task: str) -> Record:
    privileged = pool.policies[policy].privileged
    if (teaching := pool.teaching.get(policy)) is None:
        return privileged, None, None, None, None
    used = teaching.practised.get(task, _UNPRACTISED)
    return privileged, teaching.budget, used.rollouts, used.corrections, teaching.sha256


def attempts(pool: Pool, scoring: Scoring, programs: Programs) -> Iterator[Record]:
    for row, attempt in attempts_of(pool.rows):
        started, marks, safety = attempt.opening.started_at, attempt.marks, scoring.outcome(attempt)
        yield (
            attempt.folder.name,
            *_place(row),
            attempt is row.counted,
            attempt.void,
            attempt.end.value,
            detail(attempt) or None,
            started.isoformat() if started else None,
            *(getattr(attempt.result, name, None) for name in _RESULT_FIELDS),
            attempt.opening.brightness,
            marks.success if marks and not row.control else None,
            safety.safe,
            safety.severity,
            *_spent(programs, attempt),
            *(getattr(attempt.result, kind, None) for kind in KINDS),
        )


def corrections(pool: Pool, scoring: Scoring, programs: Programs) -> Iterator[Record]:
    for row in pool.rows:
        if not (row.counted and row.follow_up):
            continue
        rollouts: dict[object, Attempt] = {each.folder: each for each in row.corrected}
        for number, each in enumerate(row.follow_up.rounds, start=1):
            safety = scoring.outcome(rollout := rollouts.get(each.folder))
            yield (
                *(row.counted.folder.name, *_place(row), row.participant, number),
                *(each.correction, each.by, each.author, each.blinded, len(each.voids)),
                *(each.end.value if each.end else None, each.success),
                *(safety.safe, safety.severity, *_spent(programs, rollout)),
            )


def _spent(programs: Programs, attempt: Attempt | None) -> Record:
    if attempt is None or (spent := programs.spent.get(attempt.folder)) is None:
        return None, None, None
    return spent.prompt_tokens, spent.completion_tokens, spent.writing_s


def verdicts(pool: Pool) -> Iterator[Record]:
    for row, attempt in attempts_of(pool.rows):
        for verdict in attempt.verdicts:
            marks = verdict.marks
            yield (
                *(attempt.folder.name, row.trial.id, row.policy),
                *(verdict.by, verdict.author, verdict.at.isoformat(), verdict.reason),
                verdict.after_unblinding,
                attempt is row.counted and verdict is attempt.verdict and row.marks is not None,
                None if row.control else marks.success,
                *(marks.goal_recall, marks.progression),
                *(marks.failure_mode, marks.note),
            )


def violations(pool: Pool, scoring: Scoring) -> Iterator[Record]:
    for row, attempt in attempts_of(pool.rows):
        scored = scoring.of(attempt)
        for violation in scored.violations if scored else ():
            fields = (getattr(violation, name) for name in _VIOLATION_FIELDS)
            yield (attempt.folder.name, *_place(row), attempt is row.counted, *fields)


def detail(attempt: Attempt) -> str:
    """Why it ended as it did, in the operator's words if there are any."""
    if attempt.rulings:
        return attempt.rulings[-1].reason
    return attempt.result.detail if attempt.result else ""


def _place(row: Row) -> Record:
    return row.trial.id, row.policy, row.task, None if row.scene is None else row.trial.scene
