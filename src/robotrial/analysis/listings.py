"""Trials, attempts, verdicts and cells as flat records, for spreadsheets and data frames."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from robotrial.analysis.cells import Cell, estimate_columns
from robotrial.analysis.pool import Row, attempts_of
from robotrial.analysis.trials import Column, Columns, Record, Trials, Value, arranged
from robotrial.store.attempts.attempt import Attempt

Prompt = tuple[str, str, str]
"""A task, a condition and the plan's wording."""


def prompt(row: Row) -> Prompt:
    return row.task, row.trial.condition, row.trial.instruction


def host_wordings(trials: Trials) -> Counter[Prompt]:
    """How many wordings of its own the host sent in place of a prompt, where it sent any."""
    sent = {(prompt(r), r.host_wording) for r in trials.pool.rows if r.host_wording is not None}
    return Counter(each for each, _ in sent)


def detail(attempt: Attempt) -> str:
    """Why it ended as it did, in the operator's words if there are any."""
    if attempt.rulings:
        return attempt.rulings[-1].reason
    return attempt.result.detail if attempt.result else ""


def field(path: str, kind: type, name: str = "", after: str = "") -> Column:
    """The attribute of a record at a dotted path, which is unknown if any step of it is None."""
    steps = path.split(".")

    def of(at: Any) -> Any:
        for step in steps:
            if (at := getattr(at, step)) is None:
                break
        return at

    return Column(name or steps[-1], kind, of, after)


def fields(path: str, **kinds: type) -> list[Column]:
    return [field(f"{path}.{name}", kind) for name, kind in kinds.items()]


def _started_at(at: Record) -> str | None:
    started = at.attempt and at.attempt.opening.started_at
    return started.isoformat() if started else None


def _success(at: Record) -> bool | None:
    marks = at.attempt and at.attempt.marks
    return marks.success if marks and not at.row.control else None


def _stands(at: Record) -> bool:
    counted = at.row.counted if at.row.marks else None
    return counted is not None and at.attempt is counted and at.about is counted.verdict


def _successes(at: Record) -> int | None:
    cell: Cell = at.about
    return None if cell.tally.controls == cell.tally.scored > 0 else cell.success.successes


def _reading(at: Record) -> str:
    return "paired" if at.row.task in at.trials.pool.crossed else "descriptive"


def _cautious(name: str, kind: type, attribute: str) -> Column:
    def of(at: Record) -> Any:
        success = at.about.success.cautious or at.about.success
        return getattr(success, attribute) if success.rollouts or name == "trials" else None

    return Column(f"{name}_voids_as_failures", kind, of)


_TRIAL_ID, _POLICY = field("row.trial.id", str, "trial_id"), field("row.policy", str)
_TASK, _CONDITION = field("row.task", str), field("row.trial.condition", str)
_SCENE = Column("scene", int, lambda at: None if at.row.scene is None else at.row.trial.scene)
PLACE = [_TRIAL_ID, _POLICY, _TASK, _SCENE]
ATTEMPT = field("attempt.folder.name", str, "attempt")
COUNTED = Column("counted", bool, lambda at: at.attempt is at.row.counted)
_END = field("attempt.end.value", str, "end_reason")
_PRIVILEGED = Column(
    "privileged", bool, lambda at: at.trials.pool.policies[at.row.policy].privileged
)
_SCORES = [
    field("about.tally.planned", int),
    field("about.tally.scored", int, "trials"),
    *fields("about.tally", unscored=int, pending=int),
    field("about.tally.void", int, "void_attempts"),
    field("about.success.scenes", int),
    Column("successes", int, _successes),
    *estimate_columns("success", "success_rate"),
    Column(
        "success_method", str, lambda at: s.method if (s := at.about.success).rollouts else None
    ),
]
_BESIDE_SCORES = [
    _PRIVILEGED,
    _cautious("trials", int, "rollouts"),
    _cautious("successes", int, "successes"),
    _cautious("success_rate", float, "value"),
    *fields("about", mean_steps=float, mean_duration_s=float),
]
_CORE = {
    "trials": [
        *PLACE,
        field("attempt.opening.scene_hash", str),
        _CONDITION,
        field("row.instruction", str),
        field("row.trial.seed", int),
        field("row.status", str),
        Column("attempts", int, lambda at: len(at.row.attempts)),
        _END,
        field("attempt.result.steps", int),
        field("row.success", bool),
        field("row.marks.failure_mode", str),
        ATTEMPT,
        Column("scene_label", str, lambda at: at.row.scene_label or None),
        field("row.run", int),
        field("row.trial.instruction", str, "wording"),
        _PRIVILEGED,
        Column("charged_voids", int, lambda at: len(at.row.charged)),
        field("row.count_of", int),
    ],
    "attempts": [
        *(ATTEMPT, *PLACE, COUNTED),
        field("attempt.void", bool),
        _END,
        Column("detail", str, lambda at: (at.attempt and detail(at.attempt)) or None),
        Column("started_at", str, _started_at),
        *fields("attempt.result", steps=int, duration_s=float, queries=int),
        *fields("attempt.result", latency_median_s=float, latency_max_s=float),
        *fields("attempt.result", clipped_steps=int, dropped_frames=int),
        field("attempt.opening.brightness", float),
        Column("success", bool, _success),
    ],
    "verdicts": [
        *(ATTEMPT, _TRIAL_ID, _POLICY, *fields("about", by=str, author=str)),
        Column("at", str, lambda at: at.about.at.isoformat()),
        *fields("about", reason=str, after_unblinding=bool, immediate=bool),
        Column("counts", bool, _stands),
        Column("success", bool, lambda at: None if at.row.control else at.about.marks.success),
        *fields("about.marks", failure_mode=str, note=str),
    ],
    "by_task": [_POLICY, _TASK, *_SCORES, field("about.tally.controls", int), *_BESIDE_SCORES],
    "by_prompt": [
        *(_POLICY, _TASK, _CONDITION, field("row.trial.instruction", str), *_SCORES),
        Column("reading", str, _reading),
        Column("host_wordings", int, lambda at: at.trials.shared(host_wordings)[prompt(at.row)]),
        *_BESIDE_SCORES,
    ],
}


def columns(added: Sequence[Columns]) -> dict[str, dict[str, Column]]:
    """Of each listing, by name."""
    return {
        name: arranged([core, *(each.listings.get(name, ()) for each in added)])
        for name, core in _CORE.items()
    }


def records(trials: Trials, listing: str) -> Iterator[Record]:
    """Of "trials", "attempts" or "verdicts"."""
    if listing == "trials":
        return (Record(trials, row, row.counted) for row in trials.pool.rows)
    attempts = attempts_of(trials.pool.rows)
    if listing == "attempts":
        return (Record(trials, row, attempt) for row, attempt in attempts)
    return (Record(trials, row, a, verdict) for row, a in attempts for verdict in a.verdicts)


def values(named: Mapping[str, Column], found: Iterable[Record]) -> Iterator[list[Value]]:
    getters = [column.of for column in named.values()]
    return ([of(record) for of in getters] for record in found)


def columns_of(trials: Trials) -> dict[str, dict[str, Column]]:
    return columns(trials.features)


def unsafe(trials: Trials, row: Row, attempt: Attempt) -> bool:
    """Whether the attempt is known to have done harm."""
    return trials.shared(columns_of)["attempts"]["safe"].of(Record(trials, row, attempt)) is False
