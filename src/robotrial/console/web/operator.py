"""The operator's side of a study, asked through the board that the page draws."""

from collections.abc import Callable
from typing import TypeVar

from robotrial.console import phrases, scoresheet
from robotrial.console.web import screens
from robotrial.console.web.answers import Answer, Doubtful
from robotrial.console.web.board import Board, Screen
from robotrial.core.errors import InputError
from robotrial.programs.teaching.corrector import CorrectionRequest, Corrector, SavedSkill
from robotrial.running.operator import (
    Clearance,
    Placing,
    Progress,
    Retake,
    Scored,
    ScoreRequest,
)
from robotrial_hosts.api import Observation

T = TypeVar("T")
_LOOK_PERIOD_S = 0.15


class WebOperator(Corrector):
    def __init__(self, board: Board, address: str) -> None:
        self.address = address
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

        then = Screen("waiting", {"action": clearance.action})
        with self._board.asking(screens.clear(clearance), read, then) as prompt:
            prompt.result()

    def place(self, placing: Placing, look: Callable[[], Observation]) -> None:
        board = self._board
        board.live.follow(placing.camera)
        board.light_warning = None
        with board.asking(
            screens.place(placing), lambda a: _expect(a, "confirm"), screens.rollout(placing)
        ) as prompt:
            while not prompt.answered.is_set():
                board.live.show(look().images)
                board.light_warning = phrases.light_warning(placing.brightness, board.live.image)
                prompt.answered.wait(_LOOK_PERIOD_S)
            prompt.result()
        self._last_started = placing.code

    def watch(self, step: int, observation: Observation) -> bool:
        self._board.step = step
        self._board.live.show(observation.images)
        return self._board.stop_asked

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
        self._ask(screens.skill(skill), lambda a: _expect(a, "confirm"))

    def _ask(self, screen: Screen, read: Callable[[Answer], T]) -> T:
        with self._board.asking(screen, read) as prompt:
            return prompt.result()


def _expect(answer: Answer, *acts: str) -> str:
    if answer.act not in acts:
        raise InputError(f"This question takes {' or '.join(acts)}, not {answer.act}.")
    return answer.act
