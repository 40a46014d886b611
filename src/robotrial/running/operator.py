"""What a study asks of the person who runs it. Nothing here carries a policy's name if blinded."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from robotrial.core.errors import RobotrialError
from robotrial.store.records import End, Marks
from robotrial.study.plan import PlannedScene
from robotrial.study.tasks.task import Task
from robotrial_hosts.api import Observation

ConsoleKind = Literal["web", "terminal"]
WAIT_POLL_S = 0.05


class Quit(RobotrialError):
    """Raised by any prompt when the operator ends the invocation. The run can be resumed."""


class Rescored(Quit):
    """Raised by a prompt during which the last verdict was corrected. What it asked for
    may no longer be wanted, so the scheduler looks at the run afresh."""


@dataclass(frozen=True)
class Progress:
    done: int
    total: int
    seconds_left: float | None
    unscored: int = 0
    """Those of `done` that the operator left for later."""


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
    policy: str | None = None
    """None if blinded."""
    camera: str | None = None
    """The camera that the ghost and the brightness come from."""
    ghost: Path | None = None
    """The first start image of this scene, if it has been attempted before."""
    brightness: float | None = None
    """That of the run's first start image, to compare the live one with."""
    retention: bool = False
    """Whether the operator will be asked if what was attained stayed so."""
    by_hand: bool = False
    """Whether the operator arranges the scene with no map to follow."""
    duties: tuple[str, ...] = ()
    """Lines from the study's features, such as what a rollout is for if it is not scored."""
    purpose: str = ""
    """The title of a motion that is no attempt at the task, so that nothing is arranged for it."""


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
    """The verdict that this one would supersede. """
    retention: bool = False
    """Whether to ask if what was attained stayed so."""
    brief: bool = False
    """Whether only the outcome is wanted, as of practice. Then the task comes without a rubric."""
    immediate: bool = False
    """Whether `earlier` has only just been saved."""
    views: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """The height and width of each camera in the video, from left to right, if they are known."""
    draft: Path | None = None
    """Where a console may keep a half-filled form, for the next time that this is asked."""

    @property
    def needs_reason(self) -> bool:
        return self.earlier is not None and not self.immediate


@dataclass(frozen=True)
class Scored:
    marks: Marks
    """Of a task with rival goals, only the goals attained, retention and the note are read."""
    reason: str = ""


@dataclass(frozen=True)
class Retake:
    reason: str


@dataclass(frozen=True)
class Saved:
    """The verdict that was saved last, while it may still be corrected."""

    request: ScoreRequest
    """The question to ask again. Its `earlier` is the verdict."""
    correct: Callable[[Scored], None]


@dataclass(frozen=True)
class Ending:
    """What a command has to say last."""

    left: tuple[tuple[str, str], ...]
    """What is still to do, each with the command that does it, if one does."""
    report: Path | None
    """None if this person must not see the results yet."""


@dataclass(frozen=True)
class Wait:
    """A danger that passes by itself, such as a script that is still ending."""

    warning: str
    over: Callable[[], bool]
    word: str | None = None
    """A verb that the operator may type to put an end to it."""


class Operator(ABC):
    """Prompts block, on the thread that drives the host, and Ctrl-C interrupts them."""

    saved: Saved | None = None
    """Each prompt shows it and offers to correct it, until a rollout starts."""

    def correct_saved(self) -> None:
        """A console calls this when asked to, and then puts its own prompt again."""
        saved, self.saved = self.saved, None
        assert saved
        verdict = self.score(saved.request)
        self.saved = saved
        if isinstance(verdict, Scored):
            saved.correct(verdict)

    def review(self, last: bool) -> None:  # noqa: B027
        """A prompt for `saved` alone, before the end or anything else that may break the blind."""

    def end(self, ending: Ending) -> None:  # noqa: B027
        """For a console that is elsewhere than the command's own output."""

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

    def sees_motion(self) -> bool:
        """Asks the operator to say when the robot begins to move, and is called beside `watch`
        until then. It returns at once, with True once for each time that they have said so."""
        return True

    @abstractmethod
    def explain_stop(self, request: ScoreRequest, detail: str) -> tuple[bool, str] | None:
        """Whether a collision, limit or reflex stopped the arm, and a note. None to say later."""

    @abstractmethod
    def score(self, request: ScoreRequest) -> Scored | Retake | None:
        """None leaves the attempt as it is, to be scored later."""

    @abstractmethod
    def retry(self, problem: str) -> bool:
        """A server is still away. True tries again; False leaves its trials pending."""

    def wait_for(self, wait: Wait) -> bool:
        """Warns until it is over. Returns True at once if the operator types its word."""
        self.notify(wait.warning)
        while not wait.over():
            time.sleep(WAIT_POLL_S)
        return False

    def summon(self) -> AbstractContextManager["Operator"] | None:
        """Of what stands in for an operator: a person for one prompt, if any is there."""
        return None


class Nobody(Operator):
    """It agrees to every motion, so it may drive a real rig only when a person has said yes."""

    def progress(self, progress: Progress) -> None:
        pass

    def clear(self, clearance: Clearance) -> None:
        pass

    def place(self, placing: Placing, look: Callable[[], Observation]) -> None:
        pass

    def watch(self, step: int, observation: Observation) -> bool:
        return False

    def explain_stop(self, request: ScoreRequest, detail: str) -> None:
        return None

    def score(self, request: ScoreRequest) -> None:
        return None

    def retry(self, problem: str) -> bool:
        return False
