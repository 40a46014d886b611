"""Fixtures and retention in both consoles."""

from contextlib import closing

import pytest

from robotrial import InputError
from robotrial.console import phrases
from robotrial.console.opening import open_console
from robotrial.console.scoresheet import Sheet, scored
from robotrial.designs.paired_requests.keys import Pair
from robotrial.store.records import Marks
from robotrial.study.tasks.task import Wording
from tests.console.pages import confirm, press, reach, sees
from tests.console.prompts import BARE_TASK, TASK, Call, placing, roll_out, scoring
from tests.console.terminals import Terminal
from tests.console.test_terminal import console_on
from tests.outside import browser_page

A, B = TASK.goals
FIXTURE = TASK.model_copy(
    update={
        "wordings": (Wording(text="banana"), Wording(text="apple")),
        "rubric": (),
        "pair": Pair(scenes_of="fruit", targets=("banana", "apple"), family="all"),
    }
)
BLANK = {"task": FIXTURE, "instruction": "", "retention": True}
EARLIER = Marks(success=False, goals=(B,), retained=False)
NO_WORDS = "Blank instruction: the policy is given no words"
ANSWERS = [
    (BLANK, "ai", Marks(success=False, goals=(A,), retained=True)),
    (BLANK, "bu", Marks(success=False, goals=(B,), retained=False)),
    (BLANK, "2x", Marks(success=False, goals=(A, B))),
    (BLANK, "n", Marks(success=False, goals=())),
    (BLANK | {"retention": False}, "a", Marks(success=False, goals=(A,))),
    (BLANK | {"can_succeed": False}, "an", Marks(success=False, goals=())),
    ({"task": BARE_TASK, "retention": True}, "yu", Marks(success=True, retained=False)),
]


def test_the_terminal_says_when_to_stop_and_asks_which_goals_and_whether_they_stayed():
    with closing(Terminal()) as terminal, console_on(terminal.device, terminal.device) as operator:
        call = Call(roll_out, operator, placing(**BLANK))
        for text in (NO_WORDS, "either goal holds", f"A: {A}", f"B: {B}", "touch nothing"):
            terminal.expect(text)
        terminal.answer("[Enter]", "\n")
        terminal.answer("Running", " ")
        call.result()
        for about, keys, marks in ANSWERS:
            call = Call(operator.score, scoring(**about))
            terminal.answer("[n]", keys + "\n")
            assert call.result().marks == marks
            terminal.expect("[b] back")


def test_the_page_says_when_to_stop_and_asks_which_goals_and_whether_they_stayed(monkeypatch):
    def ask(**about):
        reach(page, "waiting", "rollout")
        call = Call(operator.score, scoring(**about))
        reach(page, "score")
        return call

    monkeypatch.setattr(phrases, "QUIET_S", 0)
    with browser_page() as page, open_console("web", "kitchen") as operator:
        page.goto(operator.address)
        call = Call(roll_out, operator, placing(**BLANK))
        sees(page, NO_WORDS)
        confirm(page, "place")
        reach(page, "rollout")
        for text in ("either goal holds", f"A: {A}", f"B: {B}"):
            sees(page, text)
        press(page, "Space")
        call.result()
        for about, keys, marks in ANSWERS:
            call = ask(**about)
            press(page, *keys, "Enter")
            assert call.result().marks == marks

        call = ask(**BLANK)
        press(page, "Enter")
        sees(page, "Choose the goals attained first")
        press(page, "a", "Enter")
        sees(page, "Say whether it stayed so")
        press(page, "i", "n", "Enter")
        assert call.result().marks == Marks(success=False, goals=())

        call = ask(**BLANK, earlier=EARLIER)
        sees(page, "Earlier verdict: goal B, not retained")
        press(page, "w", "k", "Enter", "Enter")
        assert call.result().marks == EARLIER


def test_no_goal_counts_after_a_failure():
    with pytest.raises(InputError, match="Mark neither goal"):
        scored(scoring(task=FIXTURE, can_succeed=False), Sheet(success=False, goals=(A,)))
