"""How a feature takes part in running a study."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robotrial.core.errors import InputError
from robotrial.core.registry import parts

if TYPE_CHECKING:
    from pydantic import JsonValue

    from robotrial.core.policy import Policy
    from robotrial.running.loop.attempt import Runner
    from robotrial.running.operator import ConsoleKind, Operator
    from robotrial.running.scheduling.serving import Work
    from robotrial.running.scheduling.worker import Worker
    from robotrial.running.setup import Setup, StudySetup
    from robotrial.store.attempts.attempt import Attempt
    from robotrial.store.records import Manifest
    from robotrial.store.writer import Writer
    from robotrial.study.plan import Plan, Trial
    from robotrial.study.privacy.identity import Identity
    from robotrial.study.study import Study
    from robotrial_hosts.api import Offer

MAX_WORKERS = 1000


@dataclass(frozen=True)
class RunRequest:
    """What a user gave to `run`. With a scheduler, `workers` is the most that are taken."""

    source: Path | Mapping[str, Any]
    out: Path
    local: Path | None = None
    objects: Mapping[str, Policy] | None = None
    console: ConsoleKind | None = None
    port: int = 0
    author: str | None = None
    workers: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        count = self.workers
        if count is not None and not (isinstance(count, Integral) and 1 <= count <= MAX_WORKERS):
            raise InputError(f"workers must be from 1 to {MAX_WORKERS:,}, not {count!r}")
        if not isinstance(self.scheduler, str | None):
            raise InputError("scheduler must be an address, such as a cluster's scheduler_address")

    @property
    def serving(self) -> bool:
        """Whether the study's own servers start here. A cluster's workers start theirs."""
        return self.scheduler is None


@dataclass(frozen=True)
class Prepared:
    """A plan, with all that it takes to start or resume its run. Nothing has moved."""

    setup: Setup
    plan: Plan
    identity: Identity
    rerun_of: str | None = None
    local: Mapping[str, JsonValue] = field(default_factory=dict)
    """This and `rerun_of` are for the manifest."""
    cautions: Callable[[Manifest], Iterable[str]] = lambda manifest: ()


class RunningPart:
    """Subclass this in a module `running.py` of a folder in `registry.FEATURES`, and override
    what the feature needs. Every part is asked in every study, so each method first looks whether
    its feature is in use, and imports anything slow only then. They are called in this order.

    Most designs need none: what they put in the plan is run like any other trial.
    """

    def open(self, request: RunRequest) -> AbstractContextManager[Prepared] | None:
        """If `request.source` is no study but something of this feature's, what to run."""
        return None

    def spelt(self, study: Study, offer: Offer) -> Study:
        """With the host's own spelling of the names that it gives."""
        return study

    def complete(self, setup: StudySetup, plan: Plan) -> Plan:
        """The plan with anything that can be settled only once the host is open."""
        return plan

    def check(self, setup: Setup, plan: Plan) -> None:
        """Raises `InputError` if this host or these policies cannot carry the plan out."""

    def why_one_worker(self, plan: Plan) -> str | None:
        """If the plan can run only in this process, the reason, for the user."""
        return None

    def check_run(self, setup: StudySetup, plan: Plan, request: RunRequest) -> None:
        """As `check`, for what only `run` must refuse, or what takes long to find out."""

    def before_freezing(
        self,
        setup: StudySetup,
        plan: Plan,
        request: RunRequest,
        operator: Callable[[], AbstractContextManager[Operator]],
    ) -> StudySetup:
        """Work that comes before any trial. `plan` is what would be frozen now, and is made again
        if another setup is returned. Raise `Quit` to begin no run."""
        return setup

    def around(self, plan: Plan, operator: Operator, work: Work[Attempt]) -> Work[Attempt]:
        """What carries each job out in place of `work`, if this process is the only worker."""
        return work

    def follow_up(
        self, setup: Setup, writer: Writer, worker: Worker
    ) -> Callable[[Trial, Attempt], None] | None:
        """What to call after each attempt is judged, and on resuming for each that counts. It may
        make further rollouts on `worker`. A part that has one must ask for one worker, and say
        what is still to do with a `store.run.Unfinished`."""
        return None

    def before_trials(self, setup: Setup, plan: Plan, runner: Runner) -> None:
        """Once in each invocation that has trials left, if this process is the only worker."""

    def duties(self, plan: Plan, trial: Trial) -> Iterable[str]:
        """Lines that the operator reads before and during the trial."""
        return ()

    def previews(self, study: Study) -> Iterable[tuple[str, bytes]]:
        """The names and contents of further files, for `robotrial preview` alone."""
        return ()


def running_parts() -> list[RunningPart]:
    return [part() for part in parts("running", RunningPart)]
