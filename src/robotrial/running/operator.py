"""What a study asks of the person who runs it. Nothing here carries a policy's name if blinded."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from robotrial.core.errors import RobotrialError
from robotrial.programs.transcript import Transcript
from robotrial.store.records import End, Marks
from robotrial.study.plan import PlannedScene
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Observation


class Quit(RobotrialError):
    """Raised by any prompt when the operator ends the sitting. The run can be resumed."""


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    seconds_left: float | None


@dataclass(frozen=True)
class Clearance:
    """A request to do something that may move the robot."""

    action: str
    """What will happen, as a short imperative such as 'Send the arm home'."""
    detail: str
    fault: str | None = None
    """The fault that stopped the rig, if one did. Then a habitual key must not confirm."""


@dataclass(frozen=True)
class Placing:
    """The attempt that is about to start."""

    code: str
    task: Task
    scene: PlannedScene
    instruction: str
    policy: str | None
    """None if blinded."""
    camera: str | None
    """The camera that the ghost and the brightness come from."""
    ghost: Path | None
    """The first start image of this scene, if it has been attempted before."""
    brightness: float | None
    """That of the run's first start image, to compare the live one with."""
    retention: bool = False
    """Whether the operator will be asked if what was attained stayed so."""
    participant: str | None = None
    """Whose turn it is, in a study of corrections."""
    purpose: str | None = None
    """What the rollout is for, in words, unless it is a scored trial's."""


@dataclass(frozen=True)
class ScoreRequest:
    """An attempt to be judged."""

    code: str
    task: Task
    instruction: str
    policy: str | None
    """None if blinded."""
    end: End | None
    """None for a second rater."""
    video: Path | None
    can_succeed: bool
    """False after a fault that counts as a failure: only partial progress is asked for."""
    can_retake: bool
    earlier: Marks | None = None
    """The verdict that this one would supersede. Then the answer needs a reason."""
    retention: bool = False
    """Whether to ask if what was attained stayed so."""
    brief: bool = False
    """Whether only the outcome is wanted, as of practice. Then the task comes without a rubric."""


@dataclass(frozen=True)
class Correcting:
    """A program's failed rollout, to be corrected in a few words."""

    code: str
    task: Task
    instruction: str
    policy: str | None
    """None if its name is hidden."""
    participant: str | None
    """None in practice."""
    end: End
    video: Path | None
    transcript: Transcript
    left: int
    """How many more rollouts the budget allows."""
    budget: int
    blinded: bool = False
    """Whether the run is blinded, or will be once practice is over."""


@dataclass(frozen=True)
class SavedSkill:
    path: Path
    text: str


@dataclass(frozen=True)
class Scored:
    marks: Marks
    """Of a fixture, only the goals attained, retention and the note are read."""
    reason: str = ""


@dataclass(frozen=True)
class Retake:
    reason: str


class Operator(ABC):
    """Prompts block, on the thread that drives the host, and Ctrl-C interrupts them."""

    @abstractmethod
    def progress(self, progress: Progress) -> None: ...

    @abstractmethod
    def notify(self, message: str) -> None:
        """Something to know, which needs no answer: an outage, a void, drifting light."""

    @abstractmethod
    def clear(self, clearance: Clearance) -> None:
        """Returns only once a person has agreed to this very request."""

    @abstractmethod
    def place(self, placing: Placing, look: Callable[[], Observation]) -> None:
        """Returns when the rollout is to start. `look` gives the live view, and may raise a
        `HostError`; call it from this thread only."""

    @abstractmethod
    def watch(self, step: int, observation: Observation) -> bool:
        """Called before each action, so it must return at once. True stops the rollout."""

    @abstractmethod
    def explain_stop(self, request: ScoreRequest, detail: str) -> tuple[bool, str] | None:
        """Whether a collision, limit or reflex stopped the arm, and a note. None to say later."""

    @abstractmethod
    def score(self, request: ScoreRequest) -> Scored | Retake | None:
        """None leaves the attempt as it is, to be scored later."""

    @abstractmethod
    def retry(self, problem: str) -> bool:
        """A server is still away. True tries again; False leaves its trials pending."""

    def correct(self, correcting: Correcting) -> str | None:
        """The correction, never blank. None gives the task or the trial up."""
        raise Quit("nobody is there to give a correction")

    def show_skill(self, skill: SavedSkill) -> None:
        """The library is read again afterwards, so a person may edit the file first."""
        self.notify(f"Saved the skill {skill.path.name}.")
