"""The keys of a study of paired requests, and what makes a task a fixture."""

from typing import TYPE_CHECKING, Annotated, Literal, cast, get_args

from pydantic import Field

from robotrial.documents.model import AnyCase, Frozen, OneOrMore
from robotrial.study.keys import (
    AnalysisEntryKeys,
    AnalysisKeys,
    PlanKeys,
    Steps,
    StudyKeys,
    TaskKeys,
    TrialKeys,
)

if TYPE_CHECKING:
    from robotrial.study.plan import Trial
    from robotrial.study.tasks.task import Task

REQUESTS = ("request_a", "request_b")
CONTROLS = ("blank", "shuffled")
"""With REQUESTS, the conditions of a fixture's trials. A control asks for neither goal."""

PrimaryTest = Literal["swap", "blank", "shuffled"]
"""The swap contrast, or the gain over a control."""
PRIMARY_TESTS: tuple[PrimaryTest, ...] = get_args(PrimaryTest)


class Pair(Frozen):
    """What makes a task a fixture: one scene with two goals, A and B, and a request for each.

    The task's two `goals` and two `wordings` are those goals and requests, in that order.
    """

    scenes_of: str
    """Fixtures with the same name here have the same scenes."""
    targets: tuple[str, str]
    """The objects that the goals are about, as a request would name them."""
    present: tuple[str, ...] = ()
    """The scene's other objects, likewise."""
    family: str
    """The stratum of the analysis."""
    origin: Literal["benchmark", "own"] = "own"
    """Whether it was taken unchanged from a benchmark."""
    alternate: tuple[str, str] | None = None
    """Two objects that trade regions in every other scene, so that neither owns a side."""

    @staticmethod
    def of(task: "Task") -> "Pair | None":
        return PairedTask.of(task).pair


class Donor(Frozen):
    """The fixture whose request a shuffled trial gets, and how that bears on this scene."""

    task: str
    scene: int
    same_text: bool
    """As one of this fixture's own requests."""
    names_target: bool
    """Of goal A or B."""
    names_present: bool
    """Another object in the scene."""

    @staticmethod
    def of(trial: "Trial") -> "Donor | None":
        return PairedTrial.of(trial).donor

    @property
    def overlaps(self) -> bool:
        return self.same_text or self.names_target


class PairedFile(StudyKeys):
    design: Annotated[Literal["standard", "paired_requests"], AnyCase] = "standard"
    """`standard`, or `paired_requests` to test whether the words chose the goal."""
    horizons: Annotated[tuple[Steps, ...], OneOrMore, Field(max_length=20)] = ()
    """With paired requests, the steps by which attainment is reported. The last is the fixtures'
    step limit unless `max_steps` is set. By default, the step limit is the only horizon."""

    @property
    def pairs_requests(self) -> bool:
        return self.design == "paired_requests"


class PairedAnalysisEntry(AnalysisEntryKeys):
    claims: Annotated[
        tuple[Annotated[PrimaryTest, AnyCase], ...], OneOrMore, Field(min_length=1)
    ] = PRIMARY_TESTS
    """With paired requests, the primary tests: of the swap contrast, and of each gain."""


class PairedPlan(PlanKeys):
    design: Literal["standard", "paired_requests"] = "standard"


class PairedAnalysis(AnalysisKeys):
    horizons: tuple[int, ...] = ()
    """The steps by which a fixture's goals are judged. None declared means its step limit."""
    claims: tuple[PrimaryTest, ...] = PRIMARY_TESTS
    """For each policy, at the last horizon."""


class PairedTask(TaskKeys):
    pair: Pair | None = None

    @property
    def scenes_of(self) -> str:
        return self.pair.scenes_of if self.pair else cast("Task", self).name

    @property
    def rivals(self) -> tuple[str, ...]:
        return cast("Task", self).goals if self.pair else ()

    @property
    def requests(self) -> tuple[str, ...]:
        return REQUESTS if self.pair else ()


class PairedTrial(TrialKeys):
    donor: Donor | None = None
