"""The operator's side of a study, asked in a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from robotrial.console import phrases, scoresheet
from robotrial.console.terminal.correcting import ask_correction, show_skill
from robotrial.console.terminal.dialogue import ChangeAsked, Dialogue
from robotrial.console.terminal.keyboard import ENTER, ESCAPE, Keyboard
from robotrial.console.terminal.scoring import ask_retake, ask_score
from robotrial.console.terminal.text_map import text_map
from robotrial.programs.teaching.corrector import CorrectionRequest, Corrector, SavedSkill
from robotrial.running.operator import (
    WAIT_POLL_S,
    Clearance,
    Operator,
    Placing,
    Progress,
    Quit,
    Retake,
    Scored,
    ScoreRequest,
    Wait,
)
from robotrial.study.tasks.layout import layout
from robotrial_hosts.api import Observation

P = ParamSpec("P")
T = TypeVar("T")
_LOOK_PERIOD_S = 1.0
_STEPS_PER_TICK = 15


@contextmanager
def terminal_console(title: str | None) -> Iterator[Operator]:
    """Without a title it serves one prompt of an unattended study."""
    talk = Dialogue(Keyboard(sys.stdin.fileno()), sys.stdout)
    with talk.keyboard.single_keys():
        talk.say(title or "", "bold")
        try:
            yield TerminalOperator(talk)
        finally:
            talk.drop_warning()


def _correctable(
    prompt: Callable[Concatenate["TerminalOperator", P], T],
) -> Callable[Concatenate["TerminalOperator", P], T]:
    """The prompt shows the last verdict, and is put again after Z has reopened that."""

    @wraps(prompt)
    def asked(self: "TerminalOperator", /, *args: P.args, **kwargs: P.kwargs) -> T:
        while True:
            saved = self.saved
            self._talk.changeable = saved.request.code if saved else None
            if saved:
                self._talk.say(f"\n{saved.request.code} saved as {scoresheet.in_short(saved)}.")
            with suppress(ChangeAsked):
                return prompt(self, *args, **kwargs)
            self.correct_saved()

    return asked


class TerminalOperator(Corrector):
    def __init__(self, talk: Dialogue) -> None:
        self._talk = talk
        self._started: Placing | None = None
        self._stop_asked = self._retake_asked = False
        self._motion_asked = self._moving = False
        self._step = 0

    def progress(self, progress: Progress) -> None:
        self._talk.say(f"\n{phrases.progress_line(progress)}", "bold")

    def notify(self, message: str) -> None:
        self._talk.say(message, "yellow")

    @_correctable
    def clear(self, clearance: Clearance) -> None:
        talk = self._talk
        if clearance.fault is not None:
            talk.say(f"\nFAULT: {clearance.fault}", "bold red")
        talk.say(f"\n{clearance.action}?", "bold")
        talk.say(clearance.detail)
        talk.keyboard.discard(phrases.QUIET_S)
        if clearance.fault is None:
            talk.choose({ENTER: clearance.action})
            return
        question = f"Type {phrases.FAULT_WORD} once the robot may move, or q to quit"
        if self.saved:
            talk.say(f"Type z to change {self.saved.request.code}'s verdict.")
        while not phrases.clears_fault(typed := talk.ask(question)):
            if typed.lower() == "q":
                raise Quit("the operator ended the session")
            if typed.lower() == "z" and self.saved:
                raise ChangeAsked

    @_correctable
    def place(self, placing: Placing, look: Callable[[], Observation]) -> None:
        talk, choices = self._talk, {ENTER: "start"}
        if placing.purpose:
            talk.say(f'\n{placing.purpose}: "{placing.instruction}"', "bold")
        else:
            self._introduce(placing, f", scene {placing.scene.index}")
            if plan := layout(placing.task, placing.scene):
                talk.say(text_map(plan))
        for line in phrases.arranging(placing):
            talk.say(line, "bold")
        if placing.ghost:
            talk.point_to("Match this scene's first start image", placing.ghost)
        for duty in phrases.duties(placing):
            talk.say(duty, "bold")
        drifting = self._check_light(placing, look(), drifting=False)
        talk.keyboard.discard(phrases.QUIET_S)
        talk.offer(choices)
        while talk.choice(choices, _LOOK_PERIOD_S) is None:
            drifting = self._check_light(placing, look(), drifting)
        self._started, self._stop_asked, self._retake_asked = placing, False, False
        self._motion_asked = self._moving = False
        self.saved = talk.changeable = None
        retake = "" if placing.purpose else "   [r] stop and retake"
        talk.say(f"Running.   [Space] stop{retake}", "bold cyan")
        talk.say(phrases.NOT_AN_EMERGENCY_STOP)
        self._show_step(placing, 0)

    def watch(self, step: int, observation: Observation) -> bool:
        try:
            while not self._stop_asked and (key := self._talk.keyboard.key(0)):
                self._retake_asked = key == "r"
                self._moving |= key == "m"
                self._stop_asked = key in (" ", ESCAPE, "r")
        except Quit:
            # Nobody can stop it any more. The next prompt ends the invocation.
            self._stop_asked = True
        if self._stop_asked:
            self._talk.drop_warning()
        elif self._started and step != self._step:
            self._show_step(self._started, step)
        return self._stop_asked

    def sees_motion(self) -> bool:
        if not self._motion_asked:
            self._talk.say(f"{phrases.MOTION_QUESTION}\n[m] it is moving", "bold cyan")
        moving, self._moving = self._moving, False
        self._motion_asked = not moving
        return moving

    @_correctable
    def explain_stop(self, request: ScoreRequest, detail: str) -> tuple[bool, str] | None:
        talk = self._talk
        self._replay(request)
        talk.say(detail, "bold red")
        talk.say(phrases.STOP_QUESTION, "bold")
        talk.keyboard.discard()
        causes = phrases.STOP_CAUSES
        while (key := talk.choose({"y": causes[True], "n": causes[False], "l": "later"})) != "l":
            talk.say(f"{causes[key == 'y']}.", "bold")
            note = talk.ask("Note (may be empty)")
            if talk.choose_unsaved({ENTER: "save", "b": "back"}) == ENTER:
                return key == "y", note
        return None

    @_correctable
    def score(self, request: ScoreRequest) -> Scored | Retake | None:
        talk = self._talk
        self._replay(request)
        if request.earlier is not None:
            talk.say(f"Earlier verdict: {scoresheet.summary(request.task, request.earlier)}")
        if self._retake_asked and self._started and self._started.code == request.code:
            self._retake_asked = False
            if not request.can_retake:
                talk.say("This attempt cannot be retaken.", "yellow")
                # A reason may be half typed, and its letters must not be taken for answers.
                talk.keyboard.discard(phrases.QUIET_S)
            elif retake := ask_retake(talk, request):
                return retake
        talk.keyboard.discard()
        return ask_score(talk, request)

    @_correctable
    def retry(self, problem: str) -> bool:
        self._talk.say(f"\n{problem}", "bold yellow")
        self._talk.keyboard.discard()
        return self._talk.choose({ENTER: "try again", "l": "leave its trials pending"}) == ENTER

    @_correctable
    def review(self, last: bool) -> None:
        action, warning = phrases.REVIEW[last]
        self._talk.say(warning, "bold")
        self._talk.keyboard.discard(phrases.QUIET_S)
        self._talk.choose({ENTER: action})

    def correct(self, request: CorrectionRequest) -> str | None:
        self._talk.changeable = None
        self._introduce(request)
        return ask_correction(self._talk, request)

    def show_skill(self, skill: SavedSkill) -> None:
        show_skill(self._talk, skill)

    def wait_for(self, wait: Wait) -> bool:
        talk = self._talk
        talk.say(f"\n{wait.warning}", "bold red")
        choices = {wait.word[0]: f"{wait.word} it"} if wait.word else {}
        if choices:
            talk.keyboard.discard()
            talk.offer(choices)
        while not wait.over():
            if not choices:
                time.sleep(WAIT_POLL_S)
            elif talk.choice(choices, WAIT_POLL_S):
                if talk.ask(f"Type {wait.word} to do so").casefold() == wait.word:
                    return True
                talk.offer(choices)
        return False

    def _show_step(self, placing: Placing, step: int) -> None:
        """A wait looks the same whether or not the loop calls `watch` in it, as for a program."""
        self._step = step
        if step % _STEPS_PER_TICK == 0 and not placing.purpose:
            self._talk.tick(f"step {step} of {placing.task.max_steps}")
        self._talk.warn_later(phrases.STALLED, phrases.STALLED_S)

    def _introduce(
        self, attempt: Placing | ScoreRequest | CorrectionRequest, scene: str = ""
    ) -> None:
        policy = f", policy {attempt.policy}" if attempt.policy else ""
        self._talk.say(f"\nAttempt {attempt.code}: {attempt.task.name}{scene}{policy}")
        self._talk.say(phrases.no_words(attempt) or f'"{attempt.instruction}"', "bold")

    def _replay(self, request: ScoreRequest) -> None:
        self._introduce(request)
        self._talk.say(phrases.ending(request.end))
        if request.video:
            self._talk.point_to("Replay", request.video)

    def _check_light(self, placing: Placing, observation: Observation, drifting: bool) -> bool:
        """Speaks only when the answer changes."""
        image = observation.images.get(placing.camera or "")
        warning = phrases.light_warning(placing.brightness, image)
        if warning and not drifting:
            self._talk.say(warning, "bold yellow")
        elif drifting and not warning:
            self._talk.say("The light is back as it was.")
        return warning is not None
