"""What the JSON files of a run folder hold. See docs/reference/run-folder.md."""

import getpass
import platform
from datetime import datetime
from enum import StrEnum
from operator import not_
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    Field,
    JsonValue,
    PlainSerializer,
    ValidationInfo,
)

from robotrial.documents.model import Frozen
from robotrial.study.plan import Plan, Trial, digest
from robotrial.study.privacy.withheld import withhold, withhold_text
from robotrial.study.tasks.task import Task

FORMAT = 2


def now() -> datetime:
    """Local time with its offset, so that the time of day in the lab is kept."""
    return datetime.now().astimezone()


def alias() -> str:
    """Stands for someone who gave no name. A login name would be published with the run."""
    return f"user-{digest(getpass.getuser(), platform.node())[:6]}"


def _public(plan: Plan, info: ValidationInfo) -> Plan:
    """An import's checkpoints lose their paths here. A study's plan did as it was frozen."""
    if info.mode == "json" or not plan.imported:
        return plan
    policies = {
        name: policy.model_copy(update={"checkpoint": withhold(policy.checkpoint)})
        for name, policy in plan.policies.items()
    }
    return plan.model_copy(update={"policies": policies})


def _coherent(plan: Plan) -> Plan:
    """A trial of a task that the plan lacks would drop out of a report unseen."""
    policies = {trial.policy for trial in plan.trials}.union(*plan.analysis.compare or ())
    tasks = {trial.task for trial in plan.trials} | {scene.task for scene in plan.scenes}
    if unknown := (policies - plan.policies.keys()) | (tasks - plan.tasks.keys()):
        raise ValueError(f"it names a policy or task that it does not hold: {min(unknown)[:80]!r}")
    return plan


_Words = Annotated[str, PlainSerializer(withhold_text, str, "json")]
"""Written without local paths or addresses, and `_Facts` without secrets either."""
_Facts = Annotated[dict[str, JsonValue], PlainSerializer(lambda v: withhold(v), dict, "json")]


class End(StrEnum):
    """Why an attempt ended."""

    SUCCESS = "success"
    ATTAINED = "attained"
    """One of a fixture's goals held, which need not be the one that was asked for."""
    STEP_LIMIT = "step_limit"
    EPISODE_END = "episode_end"
    """The environment ended its episode before the step limit, with no success."""
    FINISHED = "finished"
    """A program ran to its end, and the host saw no success."""
    NOT_STARTED = "not_started"
    """A script ended before it was ready. The operator scores or retakes it."""
    STOPPED = "stopped"
    IMPORTED = "imported"
    POLICY_FAULT = "policy_fault"
    NUMERICAL = "numerical"
    SAFETY_STOP = "safety_stop"
    UNEXPLAINED_STOP = "unexplained_stop"
    OUTAGE = "outage"
    RIG_FAULT = "rig_fault"
    INTERRUPTED = "interrupted"
    KILLED = "killed"
    RETAKE = "retake"


ATTAINING = frozenset({End.SUCCESS, End.ATTAINED})
FAILURES = frozenset({End.POLICY_FAULT, End.NUMERICAL, End.SAFETY_STOP})
"""These count as failures whatever a verdict says, and cannot be retaken."""
VOIDS = frozenset({End.OUTAGE, End.RIG_FAULT, End.INTERRUPTED, End.KILLED, End.RETAKE})
LEAVES_A_FAULT = frozenset({End.RIG_FAULT, End.SAFETY_STOP, End.UNEXPLAINED_STOP, End.KILLED})
"""After these, even in a later invocation, a person must be told before the arm moves."""


class HostFacts(Frozen):
    physical: bool
    rate_hz: float | None = None
    cameras: tuple[str, ...] = ()
    signals: dict[str, str] = {}
    """The unit of each signal."""
    versions: dict[str, str] = {}
    actions: dict[str, dict[str, JsonValue]] | None = None
    """Each action with the limits that the guard enforced, by its words. Format 1 has none."""
    torque_limit_nm: tuple[float, ...] | None = None
    """Each joint's rating, if the robot has any. Format 1 has None, and scored all as Frankas."""
    names: dict[str, tuple[str, ...]] = Field(default={}, exclude_if=not_)
    """The robot's own for the values of `action` and of its state fields, if it has any."""

    def as_stored_by(self, other: "HostFacts") -> "HostFacts":
        """Without what an earlier format did not keep, so that the two can be compared."""
        lacking = (key for key in ("actions", "torque_limit_nm") if getattr(other, key) is None)
        names = self.names if other.names else {}
        return self.model_copy(update={**dict.fromkeys(lacking), "names": names})


class PolicyFacts(Frozen):
    rows: int | None = None
    """How many rows of a chunk are executed at most, if that is known before connecting."""
    source_sha256: str | None = None
    """Of the text of a user's own class and of its base classes."""


class Amendment(Frozen):
    at: AwareDatetime
    changes: tuple[str, ...]
    after_results: bool
    """Whether results could be seen before it was made."""
    scenes_before: int
    trials_before: int
    manifest_before: str | None = None
    """The SHA-256 of the manifest that this replaced."""


class Manifest(Frozen):
    format: int = FORMAT
    id: str
    """Random. Copies of one run share it, so that they are never pooled."""
    rerun_of: str | None = None
    """The id of the run whose frozen plan this one repeats. The two are compared, never pooled."""
    created_at: AwareDatetime
    host: HostFacts
    policies: dict[str, PolicyFacts] = {}
    local: dict[str, JsonValue] = {}
    """The options that a rerun had in place of the plan's, such as its cameras' serials."""
    fingerprints: dict[str, str] = {}
    """Of each withheld setting, or the files that it names, by its place. Format 1 has none."""
    public: tuple[str, ...] = ()
    """In a bundle, what `--public` named."""
    named: bool = False
    """Whether a recording was given its policy's name, which is otherwise its folder's."""
    amendments: tuple[Amendment, ...] = ()
    plan: Annotated[Plan, AfterValidator(_coherent), AfterValidator(_public)]


class Opening(Frozen):
    """Written before the attempt's first action."""

    trial: str
    manifest: str | None = None
    """The SHA-256 of the manifest as it then stood: the run, its settings and its sources."""
    started_at: AwareDatetime | None = None
    instruction: str | None = None
    """The host's own words for this episode, where they stood in for the task's wording."""
    scene_hash: str | None = None
    """Of the realised start in simulation, and of the planned placement on a real rig."""
    start_columns: dict[str, tuple[str, int]] = {}
    """The trace's columns whose row 0 is part of a start array: which array, and from where."""
    action: str | None = None
    """The meaning of its actions, in words."""
    brightness: float | None = None
    """Of the first camera's start image, 0 to 255."""
    extra: _Facts = {}
    """Further columns of an imported table. A bundle withholds the text in them."""
    count_of: int | None = None
    """If it stands for one rollout of an imported count such as 7/10, that count's trials."""


class Result(Frozen):
    """Written last. An attempt without one is running, or was killed."""

    end: End
    detail: _Words = ""
    steps: int | None = None
    """Up to the rollout's end. The trace also has a row for the start, and `held_steps` more."""
    held_steps: int = 0
    """Of retention."""
    duration_s: float | None = None
    queries: int = 0
    latency_median_s: float | None = None
    latency_max_s: float | None = None
    clipped_steps: int = 0
    frozen_chunks: int | None = None
    """Of the `queries`, the replies of several rows that were all equal. None if not counted."""
    server_error: bool = False
    """Whether its policy's fault was an error from a server that still answered its warm-up."""
    dropped_frames: int = 0
    unfinished_action: tuple[float, ...] | None = None
    """What was sent in a step that the host never completed."""
    sum_reward: float | None = None
    """Over `steps`, as `max_reward` is. None if the host gave no reward."""
    max_reward: float | None = None
    sha256: dict[str, str] = {}


class Marks(Frozen):
    """The scores of one attempt."""

    success: bool
    """Of a fixture's trial, whether the requested goal was attained. Of a control, always false."""
    goal_recall: float | None = None
    progression: float | None = None
    goals: tuple[str, ...] | None = None
    """The goal conditions met."""
    stages: tuple[str, ...] | None = None
    """The rubric stages completed."""
    failure_mode: str | None = None
    retained: bool | None = None
    """Whether what was attained held through retention. None if that was not tried."""
    note: _Words = ""


def rival_marks(trial: Trial, task: Task, goals: tuple[str, ...], retained: bool | None) -> Marks:
    """The scores of a trial whose task has rival goals, from those that it attained."""
    asked = task.asked(trial.condition)
    return Marks(success=asked in goals, goals=goals, retained=retained if goals else None)


class Verdict(Frozen):
    by: Literal["host", "fault", "operator", "second_rater", "import"]
    """A second rater's verdict measures agreement, and never counts."""
    author: str
    at: AwareDatetime
    reason: _Words = ""
    after_unblinding: bool = False
    immediate: bool = Field(default=False, exclude_if=lambda immediate: not immediate)
    """Whether it corrects the verdict just saved, before any other attempt has begun."""
    marks: Marks


class Ruling(Frozen):
    """An operator's word on how an attempt ended: a retake, or the cause of a stop."""

    end: Literal[End.RETAKE, End.SAFETY_STOP, End.RIG_FAULT]
    author: str
    at: AwareDatetime
    reason: _Words
    after_unblinding: bool = False


class Listed(Frozen):
    """An attempt of a large import, as a line of attempts.jsonl in place of a folder."""

    name: Annotated[str, Field(pattern=r"^[0-9]{1,9}-[A-Z0-9]+$")]
    opening: Opening
    result: Result
    verdicts: tuple[Verdict, ...] = ()

    def model_dump_json(self, **options: Any) -> str:
        return super().model_dump_json(exclude_defaults=True, **options)
