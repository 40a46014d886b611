"""A design's part in planning, and the one rule by which designs' levels are crossed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from robotrial.core.registry import parts
from robotrial.study.keys import CROSSED, TrialKeys
from robotrial.study.plan import STANDARD, Defaults, Plan, PlanSettings, Trial

if TYPE_CHECKING:
    from robotrial.documents.document import Document
    from robotrial.study.settings import StudyFile
    from robotrial.study.study import Study
    from robotrial.study.tasks.task import Task
    from robotrial_hosts.api import NativeTask


class Level(NamedTuple):
    """One of the ways in which a design has every policy meet a scene."""

    name: str
    """Its part of the trial's condition. The trial's id hashes this and the instruction, so they
    must tell the levels apart. A level with no name leaves the condition and the id as they are."""
    instruction: str
    for_host: Mapping[str, Any] = {}
    """JSON data that `Host.reset` finds in `Scene.levels`."""
    keys: Mapping[str, Any] = {}
    """Values for the keys that the design declares in its `TrialKeys`, and for `Trial.aside`."""

    def is_of(self, trial: Trial) -> bool:
        """Whether the trial stores these values, and the default of every other design's key."""
        return (trial.levels or {}) == self.for_host and all(
            getattr(trial, key) == self.keys.get(key, default) for key, default in _trial_keys()
        )


class Design:
    """What a feature does while a study is planned. Each method does nothing unless overridden.

    To add a design, make a folder under `designs/` and name it in `core.registry.FEATURES`. Its
    `keys.py` declares its keys (see `study/keys.py`), and its `plan.py` defines a subclass:

        class Lamps(Design):
            def freeze(self, study, plan):
                return LampPlan(lamps=LampFile.of(study.file).lamps).into(plan)

            def levels(self, plan, task, scene, instruction):
                lamps = LampPlan.of(plan).lamps
                return [Level(f"lamp_{x}", instruction, for_host={"lamp": x}) for x in lamps]

    Every design is asked about every study, in the order of registration, so it looks at its own
    keys to see whether it is in use. It refuses bad input with `document.error`.
    """

    public: tuple[str, ...] = ()
    """Further names that a study may list under `public`."""

    def implied(self, document: Document) -> Document:
        """With any key that its users may leave out, and that the file is not valid without."""
        return document

    def read(self, document: Document, file: StudyFile) -> StudyFile:
        """Refuses keys that do not go together, and fills in what its own keys imply."""
        return file

    def check_new(self, study: Study) -> None:
        """Refuses what a run may not begin with, and one that has begun may keep."""

    def defaults(self, study: Study, defaults: Defaults) -> Defaults:
        """With its `DefaultsKeys` as this release settles them for a new run."""
        return defaults

    def tasks_in(
        self,
        document: Document,
        name: str,
        natives: Mapping[str, NativeTask],
        earlier: Mapping[str, Task],
    ) -> list[Task]:
        """Those of a file under `tasks`, if the file is of this design's own kind."""
        return []

    def adapted(self, study: Study, task: Task, native: NativeTask | None) -> Task:
        """The task as this study runs it. `native` is what the host says, if it is the host's."""
        return task

    def freeze(self, study: Study, plan: PlanSettings) -> PlanSettings:
        """With its `PlanKeys` and `AnalysisKeys`. The plan's tasks and policies are known."""
        return plan

    def outcomes(self, plan: PlanSettings) -> Mapping[str, str]:
        """Its measures that `analysis.outcome` may name, each with why it cannot decide this
        study, or with nothing if it can."""
        return {}

    def laid_out(self, task: Task, scene: int) -> Task:
        """The task by which this scene's objects are placed."""
        return task

    def levels(
        self, plan: PlanSettings, task: Task, scene: int, instruction: str
    ) -> Sequence[Level]:
        """`instruction` is as earlier designs left it. The levels must follow from the arguments
        alone, since an audit works them out again. An instance is asked about one plan only."""
        return ()

    def comes_last(self, plan: PlanSettings, scene: int) -> bool:
        """Whether each task's scene of this number is held back until all others have run."""
        return False

    def ordered(self, plan: Plan, trials: Sequence[Trial]) -> Sequence[Trial]:
        """The trials that an amendment adds to `plan`, in the order in which they are to run."""
        return trials

    def in_ids(self, plan: PlanSettings) -> tuple[object, ...]:
        """JSON data that every trial's id hashes. A new design gives none where it is not in
        use, or the ids of stored runs would change."""
        return ()

    def problems(self, plan: Plan) -> Iterable[str]:
        """What `freeze` would have refused in a stored plan, for an audit and before a rerun."""
        return ()

    def conflicts(self, before: dict[str, Any], after: dict[str, Any]) -> Iterable[str]:
        """Given a run's settings and those that it is resumed with, as JSON data, it may take a
        part out of both and word the change itself. Any difference that is left is refused."""
        return ()

    def needs_people(self, plan: Plan) -> bool:
        """Whether trials wait for people, so that more workers would not speed them."""
        return False

    def unit(self, plan: Plan) -> tuple[str, Callable[[Trial], Hashable]] | None:
        """If the analysis will take several planned scenes as one: its noun, and each trial's."""
        return None

    def lacks_range(self, plan: Plan) -> bool:
        """Whether the deciding outcome is one of its own whose range the data must show."""
        return False

    def on_schedule(self, plan: Plan) -> Iterable[str]:
        """Sentences that `robotrial plan` prints above the schedule."""
        return ()

    def on_power(self, plan: Plan) -> Iterable[str]:
        """Sentences that it prints above the power."""
        return ()


@cache
def designs() -> tuple[Design, ...]:
    return tuple(each() for each in parts("plan", Design))


class Crossing:
    """Every level of each design with every level of the others, for one plan."""

    def __init__(self, plan: PlanSettings) -> None:
        self._plan = plan
        self._designs = [
            kind() for kind in parts("plan", Design) if kind.levels is not Design.levels
        ]

    def of(self, task: Task, scene: int) -> list[Level]:
        """Each one's name is a trial's whole condition."""
        crossed = [Level(STANDARD, task.wordings[0].text if task.wordings else "")]
        for design in self._designs:
            earlier, crossed = crossed, []
            for first in earlier:
                levels = design.levels(self._plan, task, scene, first.instruction)
                crossed += [_both(first, level) for level in levels] if levels else [first]
        return crossed


def _both(first: Level, second: Level) -> Level:
    names = [name for name in (first.name, second.name) if name not in ("", STANDARD)]
    return Level(
        CROSSED.join(names) or STANDARD,
        second.instruction,
        {**first.for_host, **second.for_host},
        {**first.keys, **second.keys},
    )


@cache
def _trial_keys() -> list[tuple[str, Any]]:
    fields = (field for each in parts("keys", TrialKeys) for field in each.model_fields.items())
    own = ((key, field.get_default(call_default_factory=True)) for key, field in fields)
    return [("aside", False), *own]
