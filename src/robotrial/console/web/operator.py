"""The operator's side of a study, asked through the board that the page draws."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from robotrial.console import phrases, scoresheet
from robotrial.console.web import screens
from robotrial.console.web.answers import Answer, Doubtful
from robotrial.console.web.board import WAITING, Board, Screen
from robotrial.core.errors import InputError
from robotrial.programs.teaching.corrector import CorrectionRequest, Corrector, SavedSkill
from robotrial.running.operator import (
    WAIT_POLL_S,
    Clearance,
    Ending,
    Placing,
    Progress,
    Retake,
    Scored,
    ScoreRequest,
    Wait,
)
from robotrial_hosts.api import Observation

T = TypeVar("T")
_LOOK_PERIOD_S = 0.15
_OFFER_S, _SCRIPTED_OFFER_S = 120, 10
"""A report that nobody has opened is offered so long, with a terminal and without."""
_PAGE_GONE_S, _READER_GONE_S = 10, 600
"""Since the page last looked, before the report is opened and after, when its tab may doze."""


class WebOperator(Corrector):
    def __init__(self, board: Board, address: str) -> None:
        self.address = address
        self.ending: Ending | None = None
        self._board = board
        self._last_started: str | None = None

    def progress(self, progress: Progress) -> None:
        self._board.progress = progress

    def notify(self, message: str) -> None:
        self._board.notify(message)

    def clear(self, clearance: Clearance) -> None:
        def read(answer: Answer) -> None:
            _expect(answer, "confirm")
            if clearance.fault is not None and not phrases.clears_fault(answer.text):
                raise InputError(f"Type {phrases.FAULT_WORD} once the robot may move again.")

        self._ask(screens.clear(clearance), read, Screen("waiting", {"action": clearance.action}))

    def place(self, placing: Placing, look: Callable[[], Observation]) -> None:
        def watch() -> None:
            board.live.show(look().images)
            board.light_warning = phrases.light_warning(placing.brightness, board.live.image)

        board = self._board
        board.live.follow(placing.camera)
        board.light_warning = None
        self._ask(screens.place(placing), _confirmed, screens.rollout(placing), watch)
        self._last_started, self.saved = placing.code, None

    def watch(self, step: int, observation: Observation) -> bool:
        self._board.step = step
        self._board.live.show(observation.images)
        return self._board.stop_asked

    def sees_motion(self) -> bool:
        return self._board.take_motion()

    def wait_for(self, wait: Wait) -> bool:
        def read(answer: Answer) -> bool:
            _expect(answer, "confirm")
            if answer.text.casefold() != wait.word:
                raise InputError(f"Type {wait.word} to do so." if wait.word else "Wait.")
            return True

        screen = Screen("danger", {"warning": wait.warning, "word": wait.word})
        with self._board.asking(screen, read) as prompt:
            while not prompt.answered.wait(WAIT_POLL_S):
                if wait.over():
                    return False
            return prompt.result()

    def explain_stop(self, request: ScoreRequest, detail: str) -> tuple[bool, str] | None:
        def read(answer: Answer) -> tuple[bool, str] | None:
            if _expect(answer, "explain", "later") == "later":
                return None
            if answer.unsafe is None:
                raise InputError("Choose yes or no first.")
            return answer.unsafe, answer.text

        return self._ask(screens.explain(request, detail), read)

    def score(self, request: ScoreRequest) -> Scored | Retake | None:
        def read(answer: Answer) -> Scored | Retake | None:
            if _expect(answer, "score", "retake", "later") == "later":
                if request.earlier and request.draft:
                    request.draft.unlink(missing_ok=True)
                return None
            if answer.act == "retake":
                return scoresheet.retake(request, answer.text)
            if answer.sheet is None:
                wanted = "the goals attained" if request.task.rivals else "success or failure"
                raise InputError(f"Choose {wanted} first.")
            result = scoresheet.scored(request, answer.sheet)
            if not answer.insist and (doubts := scoresheet.doubts(request.task, answer.sheet)):
                raise Doubtful(doubts)
            return result

        retake_asked = self._board.retake_asked and request.code == self._last_started
        self._last_started = None
        return self._ask(screens.score(request, retake_asked), read)

    def retry(self, problem: str) -> bool:
        return self._ask(
            screens.retry(problem), lambda a: _expect(a, "confirm", "later") == "confirm"
        )

    def correct(self, request: CorrectionRequest) -> str | None:
        def read(answer: Answer) -> str | None:
            if _expect(answer, "correct", "give_up") == "give_up":
                return None
            if not answer.text:
                raise InputError("Type a correction first.")
            return answer.text

        return self._ask(screens.correct(request), read)

    def show_skill(self, skill: SavedSkill) -> None:
        self._ask(screens.skill(skill), _confirmed)

    def review(self, last: bool) -> None:
        self._ask(screens.review(last), _confirmed)

    def end(self, ending: Ending) -> None:
        """A page on http:// may not open a file, so the report is served for as long as wanted."""
        board, self.ending, self.saved = self._board, ending, None
        if ending.report is None or board.unseen_s() > _PAGE_GONE_S:
            return
        print("The console shows the report until you close it there, or press Ctrl-C.", flush=True)
        board.report, board.progress = ending.report, None
        until_s = time.monotonic() + (_OFFER_S if sys.stdout.isatty() else _SCRIPTED_OFFER_S)
        offer = screens.over(ending, served=True)
        with suppress(KeyboardInterrupt), board.asking(offer, _confirmed) as prompt:
            while not prompt.answered.wait(_LOOK_PERIOD_S):
                unwanted = time.monotonic() > until_s or board.unseen_s() > _PAGE_GONE_S
                if board.unseen_s() > _READER_GONE_S if board.report_opened else unwanted:
                    break

    def _ask(
        self,
        screen: Screen,
        read: Callable[[Answer], T],
        then: Screen = WAITING,
        meanwhile: Callable[[], None] | None = None,
    ) -> T:
        while True:
            screen = replace(screen, saved=screens.saved(self.saved) if self.saved else None)
            with self._board.asking(screen, read, then) as prompt:
                while meanwhile and not prompt.answered.is_set():
                    meanwhile()
                    prompt.answered.wait(_LOOK_PERIOD_S)
                prompt.answered.wait()
                if not prompt.change_asked:
                    return prompt.result()
            self.correct_saved()


def _confirmed(answer: Answer) -> None:
    _expect(answer, "confirm")


def _expect(answer: Answer, *acts: str) -> str:
    if answer.act not in acts:
        raise InputError(f"This question takes {' or '.join(acts)}, not {answer.act}.")
    return answer.act
